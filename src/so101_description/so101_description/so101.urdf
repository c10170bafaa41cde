<?xml version="1.0"?>
<!-- Joint origins, limits, masses and inertias are the figures of TheRobotStudio/SO-ARM100 (Apache-2.0).
     The boxes are ours. Effort is a 12 V servo's rated stall torque; velocity is the guard's cap. -->
<robot name="so101">
  <material name="printed"><color rgba="0.95 0.75 0.15 1"/></material>
  <material name="servo"><color rgba="0.15 0.15 0.17 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="0.0137179 -5.2e-05 0.0334843"/>
      <mass value="0.147"/>
      <inertia ixx="1.1469e-04" iyy="1.3612e-04" izz="1.3036e-04"
               ixy="-4.5979e-07" ixz="4.9715e-06" iyz="9.7527e-08"/>
    </inertial>
    <visual><origin xyz="0.02 0 0.008"/><geometry><box size="0.11 0.09 0.02"/></geometry><material name="printed"/></visual>
    <collision><origin xyz="0.02 0 0.008"/><geometry><box size="0.11 0.09 0.02"/></geometry></collision>
    <visual><origin xyz="0.02 0 0.042"/><geometry><box size="0.075 0.05 0.048"/></geometry><material name="printed"/></visual>
    <collision><origin xyz="0.02 0 0.042"/><geometry><box size="0.075 0.05 0.048"/></geometry></collision>
  </link>

  <joint name="shoulder_pan" type="revolute">
    <parent link="base_link"/>
    <child link="shoulder_link"/>
    <origin xyz="0.0388353 0 0.0624" rpy="3.14159 0 -3.14159"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.91986" upper="1.91986" effort="2.94" velocity="3.5"/>
  </joint>

  <link name="shoulder_link">
    <inertial>
      <origin xyz="-0.0307604 -1.67e-05 -0.0252713"/>
      <mass value="0.100006"/>
      <inertia ixx="8.3759e-05" iyy="8.1040e-05" izz="2.3978e-05"
               ixy="7.5553e-08" ixz="-1.1634e-06" iyz="1.5466e-07"/>
    </inertial>
    <visual><origin xyz="-0.012 0 -0.008"/><geometry><box size="0.06 0.05 0.03"/></geometry><material name="printed"/></visual>
    <collision><origin xyz="-0.012 0 -0.008"/><geometry><box size="0.06 0.05 0.03"/></geometry></collision>
    <visual><origin xyz="-0.0304 0 -0.042"/><geometry><box size="0.025 0.036 0.046"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="-0.0304 0 -0.042"/><geometry><box size="0.025 0.036 0.046"/></geometry></collision>
  </link>

  <joint name="shoulder_lift" type="revolute">
    <parent link="shoulder_link"/>
    <child link="upper_arm_link"/>
    <origin xyz="-0.0303992 -0.0182778 -0.0542" rpy="-1.5708 -1.5708 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.74533" upper="1.74533" effort="2.94" velocity="3.5"/>
  </joint>

  <link name="upper_arm_link">
    <inertial>
      <origin xyz="-0.0898471 -0.0083822 0.0184089"/>
      <mass value="0.103"/>
      <inertia ixx="4.0800e-05" iyy="1.4732e-04" izz="1.4249e-04"
               ixy="-1.9782e-05" ixz="-4.0302e-08" iyz="8.9733e-09"/>
    </inertial>
    <visual><origin xyz="-0.055 0 0.018"/><geometry><box size="0.135 0.022 0.055"/></geometry><material name="printed"/></visual>
    <collision><origin xyz="-0.055 0 0.018"/><geometry><box size="0.135 0.022 0.055"/></geometry></collision>
    <visual><origin xyz="-0.1126 -0.016 0.018"/><geometry><box size="0.025 0.046 0.036"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="-0.1126 -0.016 0.018"/><geometry><box size="0.025 0.046 0.036"/></geometry></collision>
  </link>

  <joint name="elbow_flex" type="revolute">
    <parent link="upper_arm_link"/>
    <child link="lower_arm_link"/>
    <origin xyz="-0.11257 -0.028 0" rpy="0 0 1.5708"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.69" upper="1.69" effort="2.94" velocity="3.5"/>
  </joint>

  <link name="lower_arm_link">
    <inertial>
      <origin xyz="-0.0980701 0.0032438 0.0182831"/>
      <mass value="0.104"/>
      <inertia ixx="2.8744e-05" iyy="1.5984e-04" izz="1.4529e-04"
               ixy="7.4115e-06" ixz="1.2641e-06" iyz="-4.9019e-08"/>
    </inertial>
    <visual><origin xyz="-0.045 0.002 0.018"/><geometry><box size="0.115 0.022 0.055"/></geometry><material name="printed"/></visual>
    <collision><origin xyz="-0.045 0.002 0.018"/><geometry><box size="0.115 0.022 0.055"/></geometry></collision>
    <visual><origin xyz="-0.1225 0.0052 0.018"/><geometry><box size="0.046 0.025 0.036"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="-0.1225 0.0052 0.018"/><geometry><box size="0.046 0.025 0.036"/></geometry></collision>
  </link>

  <joint name="wrist_flex" type="revolute">
    <parent link="lower_arm_link"/>
    <child link="wrist_link"/>
    <origin xyz="-0.1349 0.0052 0" rpy="0 0 -1.5708"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.65806" upper="1.65806" effort="2.94" velocity="3.5"/>
  </joint>

  <link name="wrist_link">
    <inertial>
      <origin xyz="-0.0001033 -0.0386143 0.0281156"/>
      <mass value="0.079"/>
      <inertia ixx="3.6826e-05" iyy="2.5391e-05" izz="2.1000e-05"
               ixy="1.7893e-08" ixz="-5.2813e-08" iyz="3.6412e-06"/>
    </inertial>
    <visual><origin xyz="0 -0.008 0.018"/><geometry><box size="0.024 0.04 0.055"/></geometry><material name="printed"/></visual>
    <collision><origin xyz="0 -0.008 0.018"/><geometry><box size="0.024 0.04 0.055"/></geometry></collision>
    <visual><origin xyz="0 -0.043 0.028"/><geometry><box size="0.025 0.036 0.046"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0 -0.043 0.028"/><geometry><box size="0.025 0.036 0.046"/></geometry></collision>
  </link>

  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_link"/>
    <child link="gripper_link"/>
    <origin xyz="0 -0.0611 0.0181" rpy="1.5708 0.0486795 3.14159"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.74385" upper="2.84121" effort="2.94" velocity="3.5"/>
  </joint>

  <link name="gripper_link">
    <inertial>
      <origin xyz="0.0002136 0.0002451 -0.025187"/>
      <mass value="0.087"/>
      <inertia ixx="2.7509e-05" iyy="4.3366e-05" izz="3.4506e-05"
               ixy="-3.3524e-07" ixz="-5.7352e-06" iyz="-5.1785e-08"/>
    </inertial>
    <visual><origin xyz="0.008 0 -0.02"/><geometry><box size="0.056 0.04 0.036"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.008 0 -0.02"/><geometry><box size="0.056 0.04 0.036"/></geometry></collision>
    <visual><origin xyz="-0.0139 0 -0.069"/><geometry><box size="0.012 0.02 0.064"/></geometry><material name="printed"/></visual>
    <collision><origin xyz="-0.0139 0 -0.069"/><geometry><box size="0.012 0.02 0.064"/></geometry></collision>
  </link>

  <joint name="gripper" type="revolute">
    <parent link="gripper_link"/>
    <child link="moving_jaw_so101_v1_link"/>
    <origin xyz="0.0202 0.0188 -0.0234" rpy="1.5708 -1e-07 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-0.174533" upper="1.74533" effort="2.94" velocity="3.5"/>
  </joint>

  <link name="moving_jaw_so101_v1_link">
    <inertial>
      <origin xyz="-0.001575 -0.0300244 0.0192755"/>
      <mass value="0.012"/>
      <inertia ixx="6.6143e-06" iyy="1.8903e-06" izz="5.2874e-06"
               ixy="-3.1981e-07" ixz="-5.9072e-09" iyz="-1.0994e-07"/>
    </inertial>
    <visual><origin xyz="-0.006 -0.035 0.019"/><geometry><box size="0.012 0.09 0.02"/></geometry><material name="printed"/></visual>
    <collision><origin xyz="-0.006 -0.035 0.019"/><geometry><box size="0.012 0.09 0.02"/></geometry></collision>
  </link>

  <joint name="gripper_frame_joint" type="fixed">
    <parent link="gripper_link"/>
    <child link="gripper_frame_link"/>
    <origin xyz="-0.0079 -0.0002181 -0.0981274" rpy="0 3.14159 0"/>
  </joint>

  <link name="gripper_frame_link"/>
</robot>
