"""The one guard between every controller and the servos. It has no bus and no clock of its own."""

import numpy as np

from so101_description import GRIPPER, JOINTS, ArmInfo, Array, So101Error
from so101_description.dynamics import TORQUE, path_terms
from so101_driver import guard_rules
from so101_driver.faults import Fault

# Leads at P=16, rad. Each 0.1 rad is 26 % duty.
SUSTAINED_LEAD = 0.22
STALL_LEAD = 0.21
GRIP_LEAD = 0.07  # 20 % duty: under the 25 % at which LeRobot sets the gripper's overload trip
STIFFNESS = 20.0  # N·m/rad at P=16; the stiff end of the range, so that gravity is never over-compensated
COASTING_TIME = 0.01  # s: a hold aims this far ahead of a moving joint, so as not to pull it back


def _gravity(q: Array) -> Array:
    still = np.zeros((1, 6))
    return path_terms(np.array([q]), still, still)[0, TORQUE]


class Guard:
    """Passes a goal unchanged unless it is not finite, past a limit, too far ahead, or makes the joint too fast."""

    def __init__(self, info: ArmInfo, rate_hz: float) -> None:
        self.fault: Fault | None = None
        self._held: Array | None = None
        self._longest_step = 3 / rate_hz  # s; a pause of the host is not time spent watching the joint
        self._joints = joints = np.zeros(6, guard_rules.JOINT_STATE)
        joints["lower"], joints["upper"], joints["max_speed"] = info.lower, info.upper, info.max_speed
        joints["softness"] = softness = 16 / np.array(info.settings.p)
        joints["max_lead"] = max_lead = info.settings.max_lead
        joints["sustained_lead"] = np.minimum(SUSTAINED_LEAD * softness, max_lead)
        joints["stall_lead"] = np.minimum(STALL_LEAD * softness, 0.95 * max_lead)
        joints["stall_lead"][GRIPPER] = min(GRIP_LEAD * softness[GRIPPER], max_lead[GRIPPER])

        # Compile now, before there is torque.
        middle = (joints["lower"] + joints["upper"]) / 2
        _gravity(middle)
        self.reset(middle)
        self.apply(0.0, middle, middle)
        self.reset(middle)

    def reset(self, q: Array, goal: Array | None = None) -> None:
        """Clear any fault and start at rest at `q`. `goal` is the one already in force, if the arm is holding."""
        if not np.isfinite(q).all():
            raise So101Error(f"the guard needs a reading of every joint to start from, and got {q}")
        joints = self._joints
        joints["position"], joints["written"] = q, q if goal is None else goal
        joints["load_lead"] = joints["written"] - q
        joints["floor"], joints["ceiling"] = np.minimum(joints["lower"], q), np.maximum(joints["upper"], q)
        joints["allowed_up"] = joints["allowed_down"] = joints["max_lead"]
        joints["seen_at"], joints["approaching"], joints["surge"] = -np.inf, -1.0, 1.0
        joints["speed"] = joints["stall_time"] = joints["stall_sign"] = 0.0
        self.fault = self._held = None

    def apply(self, t: float, q: Array, goal: Array) -> Array:
        """The goal to write, given the reading `q` (NaN where lost) of time `t`. After a fault, always a hold."""
        self.observe(t, q)
        if self.fault is None:
            if self._held is not None:
                self._held = None
                self._joints["approaching"] = -1.0
            written = np.empty(6)
            if guard_rules.limit(self._joints, _six(goal, "goal"), written):
                return written
            names = tuple(name for name, value in zip(JOINTS, goal, strict=True) if not np.isfinite(value))
            self.fault = Fault("invalid_goal", names, "the controller sent a goal that is not a finite number")
        return self.hold()

    def observe(self, t: float, q: Array) -> None:
        """Take in a reading. `apply` does so itself; a tick without a goal calls this."""
        blocked = guard_rules.observe(self._joints, float(t), _six(q, "reading"), self._longest_step)
        if blocked >= 0:
            self.back_off((JOINTS[blocked],))

    def back_off(self, joints: tuple[str, ...]) -> None:
        """Stop pushing with blocked joints, and latch the fault."""
        for name in joints:
            self.relax(JOINTS.index(name))
        self.fault = self.fault or Fault(
            "blocked", joints, "it pushed and did not move. Clear its way, or lighten its load"
        )

    def hold(self) -> Array:
        """The goal that stops the arm where it is: the lead that bore load stays, the lead that made speed goes."""
        written = np.empty(6)
        guard_rules.limit(self._joints, self._holding_goal(), written)
        return written

    def relax(self, joint: int) -> None:
        """Hold the arm, with one joint bearing no more than the arm's own weight."""
        joints = self._joints
        gravity_lead = _gravity(joints["position"]) / STIFFNESS * joints["softness"]
        self._holding_goal()[joint] = joints["position"][joint] + gravity_lead[joint]
        joints["stall_time"][joint] = 0.0

    def _holding_goal(self) -> Array:
        if self._held is None:
            joints = self._joints
            most = 0.97 * joints["stall_lead"]
            self._held = joints["position"] + np.clip(joints["load_lead"], -most, most)
            self._held += COASTING_TIME * joints["speed"]
        return self._held


def _six(values: Array, what: str) -> Array:
    array = np.ascontiguousarray(values, dtype=float)
    if array.shape != (6,):
        raise So101Error(f"a {what} needs one angle for each of the six joints, and has shape {array.shape}")
    return array if array.flags.writeable else array.copy()  # a read-only array would compile anew
