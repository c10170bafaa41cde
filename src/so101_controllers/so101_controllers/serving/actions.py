"""The FollowJointTrajectory and gripper action servers. Importing this needs control_msgs."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from control_msgs import action
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectoryPoint

from so101_controllers.serving import judging
from so101_controllers.serving.judging import GripperJudge, Tolerances, TrajectoryJudge, Verdict
from so101_controllers.serving.session import Session
from so101_controllers.serving.trajectories import stream_arguments
from so101_description import GRIPPER, JOINTS, So101Error
from so101_description.ros.messages import seconds, to_stamp
from so101_description.ros.node import So101Node

GRIPPER_ACTIONS = ("ParallelGripperCommand", "GripperCommand")
_WATCH_PERIOD = 0.02  # s
_RESULTS_KEPT = 60  # s

Judge = TrajectoryJudge | GripperJudge


@dataclass(eq=False)
class _Goal:
    handle: Any
    judge: Judge
    result: Callable[[Verdict], Any]
    done: Future = field(default_factory=Future)


class Actions:
    """Goals for different joints run side by side. A new goal aborts those that share a joint with it."""

    def __init__(self, node: So101Node, session: Session, refuse: Callable[[str, So101Error], None]) -> None:
        self._session, self._refuse, self._log = session, refuse, node.get_logger()
        self._open: list[_Goal] = []
        self._futures: dict[bytes, Future] = {}
        self._defaults = _default_tolerances(node)
        self._watch_timer = node.every(_WATCH_PERIOD, self._watch)
        self._watch_timer.cancel()

        self._serve(node, action.FollowJointTrajectory, "arm_controller/follow_joint_trajectory", self._plan, _result)
        # One name can have only one type. Older releases of control_msgs lack the first.
        wanted = node.setting(
            "gripper_action", "auto", f"One of {GRIPPER_ACTIONS}, or auto: the first that is installed"
        )
        kinds = [
            getattr(action, name)
            for name in (GRIPPER_ACTIONS if wanted == "auto" else [wanted])
            if hasattr(action, name)
        ]
        if kinds:
            result = partial(self._gripper_result, kinds[0])
            self._serve(node, kinds[0], "gripper_controller/gripper_cmd", self._grip, result)
        else:
            self._log.warning(f"no gripper action: this control_msgs lacks the type ({wanted})")

    def abort_all(self, reason: str) -> None:
        for goal in list(self._open):
            self._end(goal, Verdict(judging.INVALID_GOAL, reason))

    def _serve(
        self, node: So101Node, kind: Any, name: str, begin: Callable[[Any], Judge], result: Callable[[Verdict], Any]
    ) -> None:
        begun: list[Judge] = []  # only beginning a motion tells whether its goal is valid

        def on_goal(request: Any) -> GoalResponse:
            try:
                begun[:] = [begin(request)]
            except So101Error as error:
                self._refuse(name, error)
                return GoalResponse.REJECT
            return GoalResponse.ACCEPT

        ActionServer(
            node,
            kind,
            name,
            self._outcome,
            goal_callback=on_goal,
            handle_accepted_callback=lambda handle: self._admit(_Goal(handle, begun.pop(), result)),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=_RESULTS_KEPT,
        )

    def _plan(self, request: Any) -> Judge:
        if getattr(request, "multi_dof_trajectory", None) and request.multi_dof_trajectory.points:
            raise So101Error("this arm has no multi-DOF joints")
        tolerances = self._defaults.overridden(
            [(each.name, each.position) for each in request.path_tolerance],
            [(each.name, each.position) for each in request.goal_tolerance],
            seconds(request.goal_time_tolerance),
        )
        with self._session.commanding(now := time.monotonic()) as stream:
            return TrajectoryJudge(stream.follow(**stream_arguments(now, request.trajectory)), tolerances)

    def _grip(self, request: Any) -> Judge:
        names = list(getattr(request.command, "name", [])) or [JOINTS[GRIPPER]]
        if names != [JOINTS[GRIPPER]]:
            raise So101Error(f"it may name only the joint '{JOINTS[GRIPPER]}'")
        with self._session.commanding(now := time.monotonic()) as stream:
            motion = stream.follow(now, [now], [np.atleast_1d(request.command.position)], joints=names)
            return GripperJudge(motion, self._defaults)

    def _admit(self, new: _Goal) -> None:
        taken = set(new.judge.motion.joints)
        for old in list(self._open):
            if taken & (joints := set(old.judge.motion.joints)):
                if left := joints - taken:
                    self._session.stream.stop(time.monotonic(), [JOINTS[joint] for joint in left])
                self._end(old, Verdict(judging.INVALID_GOAL, "replaced by a newer goal"))
        self._open.append(new)
        self._futures[bytes(new.handle.goal_id.uuid)] = new.done
        self._watch_timer.reset()
        new.handle.execute()

    async def _outcome(self, handle: Any) -> Any:
        return await self._futures.pop(bytes(handle.goal_id.uuid))

    def _watch(self) -> None:
        now, seen, stream = time.monotonic(), self._session.seen, self._session.stream
        if trouble := self._session.trouble(now):
            stream.stop(now, at=seen.last_good)
            self.abort_all(trouble)
        desired = stream.state(seen.time)
        for goal in list(self._open):
            motion = goal.judge.motion
            names = [JOINTS[joint] for joint in motion.joints]
            if goal.handle.is_cancel_requested:
                stream.stop(now, names)
                self._end(goal, Verdict(judging.SUCCESSFUL, "cancelled"))
            elif verdict := goal.judge.verdict(seen.time, seen.q, desired[0]):
                if verdict.code != judging.SUCCESSFUL and stream.follows(motion):
                    stream.stop(now, names, at=seen.last_good)
                self._end(goal, verdict)
            elif isinstance(goal.judge, TrajectoryJudge):
                goal.handle.publish_feedback(self._feedback(goal.handle.request.trajectory.joint_names, desired))
        if not self._open:
            self._watch_timer.cancel()

    def _end(self, goal: _Goal, verdict: Verdict) -> None:
        self._open.remove(goal)
        if goal.handle.is_cancel_requested:
            goal.handle.canceled()
        elif verdict.code == judging.SUCCESSFUL:
            goal.handle.succeed()
        else:
            self._log.warning(f"goal aborted: {verdict.text}")
            goal.handle.abort()
        goal.done.set_result(goal.result(verdict))

    def _feedback(self, names: list[str], desired: np.ndarray) -> Any:
        seen, order = self._session.seen, [JOINTS.index(name) for name in names]
        feedback = action.FollowJointTrajectory.Feedback(joint_names=names)
        feedback.header.stamp = to_stamp(seen.time)
        actual = np.array([seen.q, seen.speed])
        for name, state in (("desired", desired[:2]), ("actual", actual), ("error", desired[:2] - actual)):
            positions, velocities = state[:, order].tolist()
            setattr(feedback, name, JointTrajectoryPoint(positions=positions, velocities=velocities))
        return feedback

    def _gripper_result(self, kind: Any, verdict: Verdict) -> Any:
        result = kind.Result(stalled=verdict.stalled, reached_goal=verdict == judging.REACHED)
        angle = float(self._session.seen.last_good[GRIPPER])
        if hasattr(result, "state"):
            result.state.name, result.state.position = [JOINTS[GRIPPER]], [angle]
        else:
            result.position = angle
        return result


def _result(verdict: Verdict) -> Any:
    return action.FollowJointTrajectory.Result(error_code=verdict.code, error_string=verdict.text)


def _default_tolerances(node: So101Node) -> Tolerances:
    """Under joint_trajectory_controller's names. Its defaults check nothing, so any move would succeed."""
    path = [node.setting(f"constraints.{joint}.trajectory", 0.0, "rad; 0 is unchecked") for joint in JOINTS]
    goal = [
        node.setting(f"constraints.{joint}.goal", default, "rad; 0 is unchecked")
        for joint, default in zip(JOINTS, judging.GOAL_TOLERANCES, strict=True)
    ]
    goal_time = node.setting("constraints.goal_time", judging.GOAL_TIME, "s for settling; 0 waits forever")
    return Tolerances(np.array(path), np.array(goal), goal_time)
