"""The goals written so far, some of which are still on their way to the firmware."""

from typing import NamedTuple

from so101_description import Array
from so101_description.compiling import compiled, inlined


class History(NamedTuple):
    times: Array  # (n,) s; each goal holds from its time to the next one's
    goals: Array  # (n, 6) rad


@compiled
def append(history: History, time: float, goal: Array) -> None:
    """Add a goal, and forget the oldest."""
    times, goals = history
    for k in range(len(times) - 1):
        times[k] = times[k + 1]
        for j in range(6):
            goals[k, j] = goals[k + 1, j]
    times[-1] = time
    for j in range(6):
        goals[-1, j] = goal[j]


@inlined
def mean_goal(times: Array, goals: Array, joint: int, start: float, end: float) -> float:
    """Mean of a joint's goal from `start` to `end`. The first goal holds before it, and the last after."""
    total, until = 0.0, end
    for k in range(len(times) - 1, 0, -1):
        if times[k] <= start:
            return (total + goals[k, joint] * (until - start)) / (end - start)
        if times[k] < until:
            total, until = total + goals[k, joint] * (until - times[k]), times[k]
    return (total + goals[0, joint] * (until - start)) / (end - start)
