# For MoveIt's move_group, in the arm's namespace.
moveit_controller_manager: moveit_simple_controller_manager/MoveItSimpleControllerManager

moveit_simple_controller_manager:
  controller_names: [arm_controller, gripper_controller]
  arm_controller:
    type: FollowJointTrajectory
    action_ns: follow_joint_trajectory
    default: true
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
  gripper_controller:
    type: ParallelGripperCommand # GripperCommand, if launched with gripper_action:=GripperCommand
    action_ns: gripper_cmd
    default: true
    joints: [gripper]

trajectory_execution:
  allowed_start_tolerance: 0.05 # rad; the gripper has no controller, and rests a little off its target
  allowed_execution_duration_scaling: 1.1
  allowed_goal_duration_margin: 2.5 # s; longer than constraints.goal_time, so that the arm's own verdict comes first
