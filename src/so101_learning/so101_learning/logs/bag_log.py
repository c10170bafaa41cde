"""Logs from rosbag2 bags, ours or those of `ros2 bag record`: one for each arm's namespace."""

from pathlib import Path
from typing import Any

import numpy as np
from rosbags.serde import SerdeError

from so101_description import JOINTS, ArmInfo, Array, So101Error
from so101_learning.logs.bag_messages import ARM, CONTROLLER, GOALS, JOINT_STATE, READINGS, STRING, TARGETS, types
from so101_learning.logs.bag_storage import raw_messages
from so101_learning.logs.joint_states import JointStates, Series, Stamps, joint_index
from so101_learning.logs.log import Log, NotALogError, checked_log, held

_GOAL_TOPICS = (GOALS, "goal", "joint_commands")  # the first that a bag has is used
_SAME_STAMP = 1e-6  # s


def _clock(name: str, topic: str, series: Series, lag: int, origin: int) -> Array:
    """Sample times in s. A message with no stamp gets its time of receipt, moved onto the readings' clock."""
    stamps: Stamps = np.where(series.stamps > 0, series.stamps, series.received - lag)
    time = (stamps - origin) / 1e9
    # Joint by joint, since the arm and the gripper may have a publisher each.
    for known in ~np.isnan(series.position).T:
        own = time[known]
        if (back := np.flatnonzero(np.diff(own) < 0)).size:
            raise So101Error(
                f"{name}: time runs backwards on {topic}, from {own[back[0]]:.6f} to {own[back[0] + 1]:.6f} s"
            )
    return time


def _merged(time: Array, *tables: Array) -> tuple[Array, ...]:
    """One row for each stamp, in order of time."""
    if (np.diff(time) > 0).all():
        return time, *tables
    unique, rows = np.unique(time, return_inverse=True)
    merged = [np.full((len(unique), len(JOINTS)), np.nan) for _ in tables]
    for out, table in zip(merged, tables, strict=True):
        at, joints = np.nonzero(~np.isnan(table))
        out[rows[at], joints] = table[at, joints]
    return unique, *merged


def _description(name: str, prefix: str, texts: dict[str, list[bytes]]) -> tuple[str | None, ArmInfo | None]:
    def decoded(topic: str) -> list[str]:
        messages: list[Any] = [types().deserialize_cdr(data, STRING) for data in texts.get(prefix + topic, [])]
        return [message.data for message in messages]

    try:
        arms = decoded(ARM)
        arm = ArmInfo.model_validate_json(arms[-1]) if arms else None
        return "+".join(dict.fromkeys(decoded(CONTROLLER))) or None, arm
    except (SerdeError, ValueError) as error:
        raise So101Error(f"{name}: a message on {prefix}{ARM} or {prefix}{CONTROLLER} is damaged") from error


def _log(name: str, prefix: str, goal_topic: str, topics: dict[str, JointStates], texts: dict[str, list[bytes]]) -> Log:
    def series(topic: str) -> Series:
        gathered = topics.pop(prefix + topic)
        found = gathered.series()
        if missing := [JOINTS[at] for at in range(len(JOINTS)) if at not in map(joint_index, gathered.names)]:
            names = ", ".join(sorted(gathered.names)) or "none"
            raise So101Error(f"{name}: {prefix}{topic} lacks the joint {', '.join(missing)}; it names {names}")
        if not len(found.stamps):
            raise So101Error(f"{name}: {prefix}{topic} holds no positions")
        return found

    readings = series(READINGS)
    lags = (readings.received - readings.stamps)[readings.stamps > 0]
    lag = int(np.median(lags)) if len(lags) else 0
    origin = int(readings.stamps[0] if readings.stamps[0] > 0 else readings.received[0] - lag)
    # Only our driver is known to put the duty in `effort`.
    loads = [readings.effort] if readings.effort is not None and goal_topic == GOALS else []
    time, *tables = _merged(_clock(name, prefix + READINGS, readings, lag, origin), readings.position, *loads)
    columns = dict(zip(("position", "load"), tables, strict=False))

    def commands(topic: str) -> tuple[Array, ...]:
        found = series(topic)
        return _merged(_clock(name, prefix + topic, found, lag, origin), found.position)

    sent, goals = commands(goal_topic)
    if sent[0] > time[-1] or sent[-1] < time[0] - 3600:
        raise So101Error(f"{name}: {prefix}{goal_topic} and {prefix}{READINGS} do not overlap in time")
    in_force = sent.searchsorted(time + _SAME_STAMP, "right") - 1
    columns["goal"] = held(goals)[in_force]
    controller, arm = _description(name, prefix, texts)
    columns["goal"][(in_force < 0) if arm is None else (np.abs(time - sent[in_force]) > _SAME_STAMP)] = np.nan
    if prefix + TARGETS in topics:
        aimed, targets = commands(TARGETS)
        columns["target"] = np.column_stack([np.interp(time, aimed, joint) for joint in held(targets).T])
    return checked_log(name, time, columns, lambda row: f"{time[row]:.3f} s", controller, arm)


def read_bag(name: str, files: list[Path]) -> list[Log]:
    """`files` are the parts of one bag, in order."""
    seen: set[str] = set()
    topics: dict[str, JointStates] = {}
    texts: dict[str, list[bytes]] = {}
    endings = {JOINT_STATE: (READINGS, TARGETS, *_GOAL_TOPICS), STRING: (CONTROLLER, ARM)}

    def wanted(topic: str, kind: str) -> bool:
        seen.add(topic)
        return any(f"/{topic}".endswith(f"/{ending}") for ending in endings.get(kind, ()))

    for file in files:
        for topic, received, data in raw_messages(file, wanted):
            if topic in topics:
                topics[topic].add(received, data)
            elif topic.endswith(endings[STRING]):
                texts.setdefault(topic, []).append(data)
            else:
                topics[topic] = JointStates(f"{name}: {topic}")
                topics[topic].add(received, data)

    prefixes = sorted(topic.removesuffix(READINGS) for topic in topics if topic.endswith(READINGS))
    goal_topics = {prefix: next((goal for goal in _GOAL_TOPICS if prefix + goal in topics), "") for prefix in prefixes}
    arms = {prefix: goal for prefix, goal in goal_topics.items() if goal}
    if not arms:
        raise NotALogError(
            f"{name}: a log needs JointState messages on {READINGS}, and on one of {', '.join(_GOAL_TOPICS)} in the "
            f"same namespace. This bag has them on {', '.join(sorted(topics)) or 'none of these'}; "
            f"its topics are {', '.join(sorted(seen)) or 'none'}."
        )
    names = {prefix: name if len(arms) == 1 else f"{name}#{prefix.strip('/') or '/'}" for prefix in arms}
    return [_log(names[prefix], prefix, goal, topics, texts) for prefix, goal in arms.items()]
