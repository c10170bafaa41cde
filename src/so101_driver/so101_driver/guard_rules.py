"""The guard's rules for one tick, compiled. A joint's "lead" is its goal less its position, and sets its duty."""

import math

import numpy as np

from so101_description import APPROACH_SPEED, GRIPPER, Array
from so101_description.compiling import compiled, inlined

LAG = 0.075  # s: lead for each rad/s of a free joint, at P=16
JUMP_TIME = 0.09  # s: at the speed cap, the distance by which the lead may grow at once
ALLOWANCE_GROWTH, ALLOWANCE_FALL = 0.3, 1.5  # rad of lead for each rad lost or gained on a point at the speed cap
BRAKE_FROM = 0.77  # share of the speed cap above which the lead is trimmed
BRAKE_GAIN = 0.07  # rad of lead for each rad/s above that, at P=16
SPEED_SMOOTHING = 0.01  # s
LOAD_SMOOTHING = 0.12  # s
SURGE_TIME = 2.0  # s at the full lead before only the sustained lead is allowed
PROGRESS = 0.012  # rad: a joint that gains this much is not stalled
BLOCK_TIME = 0.32  # s
GRIP_TIME = 0.2  # s
GRIP_SLIP = 0.06  # rad: a gripper that closes this much further has lost its object

JOINT_STATE = np.dtype(
    [
        (name, float)
        for name in (
            # Fixed.
            "lower",
            "upper",
            "max_speed",
            "softness",  # 16 / P: lead for a given duty, relative to P=16
            "max_lead",
            "sustained_lead",
            "stall_lead",  # pushing this hard without progress is a stall
            # The last reading, and what follows from it.
            "seen_at",
            "position",
            "speed",
            "load_lead",  # the part of the lead that bears load rather than making speed
            "written",
            # The limits on the goal: wider than lower..upper only until a joint that began outside has come in.
            "floor",
            "ceiling",
            "allowed_up",  # lead that the speed cap allows
            "allowed_down",
            "approaching",  # 1 while far from the first goal; -1 until that goal has come
            "surge",  # 1: rested, 0: down to the sustained lead
            "stall_sign",
            "stall_position",
            "stall_time",
        )
    ],
    align=True,
)


@inlined
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inlined
def _speed_cap(joint: np.record) -> float:
    outside = (joint.position < joint.lower and joint.floor < joint.lower) or (
        joint.position > joint.upper and joint.ceiling > joint.upper
    )
    return min(joint.max_speed, APPROACH_SPEED) if outside or joint.approaching > 0 else joint.max_speed


@inlined
def _allowance(joint: np.record, allowed: float, speed: float, dt: float) -> float:
    """The lead allowed in one direction: it grows slowly while the joint is under the cap, and falls fast above."""
    margin = _speed_cap(joint) - speed
    gain = (ALLOWANCE_GROWTH if margin > 0 else ALLOWANCE_FALL) * min(joint.softness, 1.0)
    return _clip(allowed + gain * margin * dt, -joint.max_lead, joint.max_lead)


@inlined
def _time_stall(joint: np.record, lead: float, dt: float, is_gripper: bool) -> None:
    """Count the time spent pushing without progress. A brief let-up does not restart the count."""
    gripping = is_gripper and joint.stall_time >= GRIP_TIME
    gained = (joint.position - joint.stall_position) * joint.stall_sign
    if gained < 0 and not gripping:
        joint.stall_position = joint.position  # it is still turning round, or being pushed back
    if gained > (GRIP_SLIP if gripping else PROGRESS):
        joint.stall_time = 0.0
    elif gripping:
        return
    if abs(lead) < joint.stall_lead:
        joint.stall_time = max(joint.stall_time - dt, 0.0)
    elif joint.stall_time == 0.0 or lead * joint.stall_sign < 0:
        joint.stall_sign, joint.stall_position, joint.stall_time = math.copysign(1.0, lead), joint.position, 1e-9
    else:
        joint.stall_time += dt


@compiled
def observe(joints: np.ndarray, t: float, q: Array, longest_step: float) -> int:
    """Take in a reading. Returns the index of a blocked joint, or -1."""
    blocked = -1
    for index in range(6):
        joint = joints[index]
        if not math.isfinite(q[index]) or not joint.seen_at < t < math.inf:
            continue
        elapsed = t - joint.seen_at  # infinite for the first reading
        dt = min(elapsed, longest_step)
        speed = (q[index] - joint.position) / elapsed
        lead = joint.written - joint.position
        joint.seen_at, joint.position = t, q[index]
        joint.speed += (speed - joint.speed) * dt / (dt + SPEED_SMOOTHING)
        load_lead = joint.written - joint.position - speed * LAG * joint.softness
        joint.load_lead += (load_lead - joint.load_lead) * dt / (dt + LOAD_SMOOTHING)

        joint.allowed_up = _allowance(joint, joint.allowed_up, joint.speed, dt)
        joint.allowed_down = _allowance(joint, joint.allowed_down, -joint.speed, dt)
        excess = (abs(lead) - joint.sustained_lead) / max(joint.max_lead - joint.sustained_lead, 1e-3)
        joint.surge = _clip(joint.surge - excess * dt / SURGE_TIME, 0.0, 1.0)

        _time_stall(joint, lead, dt, index == GRIPPER)
        if index != GRIPPER and joint.stall_time >= BLOCK_TIME:
            blocked = index
    return blocked


@inlined
def _speed_limited(joint: np.record, lead: float) -> float:
    """Trim the lead so that the joint, not the goal, keeps to the speed cap."""
    cap = _speed_cap(joint)
    last, jump = joint.written - joint.position, cap * JUMP_TIME * joint.softness
    joint.allowed_up = min(joint.allowed_up, max(last, 0.0) + jump)
    joint.allowed_down = min(joint.allowed_down, max(-last, 0.0) + jump)
    brake = BRAKE_GAIN * min(joint.softness, 1.0) * max(abs(joint.speed) - BRAKE_FROM * cap, 0.0)
    if joint.speed > 0:
        return min(max(lead, -joint.allowed_down), joint.allowed_up - brake)
    return max(min(lead, joint.allowed_up), brake - joint.allowed_down)


@compiled
def limit(joints: np.ndarray, goal: Array, written: Array) -> bool:
    """Fill `written` with the nearest goal that breaks no rule. False, with nothing done, if it is not finite."""
    for index in range(6):
        if not math.isfinite(goal[index]):
            return False
    for index in range(6):
        joint = joints[index]
        wanted = _clip(goal[index], joint.floor, joint.ceiling)
        asked = wanted - joint.position
        if joint.approaching < 0:
            joint.approaching = 1.0 if abs(wanted - joint.written) > joint.max_lead else 0.0
        lead = _speed_limited(joint, asked)
        if lead == asked:
            joint.approaching = 0.0

        if index == GRIPPER and joint.stall_time >= GRIP_TIME:
            if asked * joint.stall_sign < joint.stall_lead:
                joint.stall_time = 0.0
            else:
                lead = _clip(lead, -joint.stall_lead, joint.stall_lead)
        cap = joint.sustained_lead + (joint.max_lead - joint.sustained_lead) * min(4 * joint.surge, 1.0)
        if lead != asked or abs(lead) > cap:
            # The cap on duty comes last: a joint that is forced past a limit must not fight at full power.
            inside = _clip(joint.position + lead, joint.floor, joint.ceiling)
            wanted = _clip(inside, joint.position - cap, joint.position + cap)
        joint.written = written[index] = wanted
        joint.floor = _clip(min(wanted, joint.position), joint.floor, joint.lower)
        joint.ceiling = _clip(max(wanted, joint.position), joint.upper, joint.ceiling)
    return True
