"""What every controller shares."""

import copy
import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from so101_controllers.figures import Gains
from so101_controllers.profile import Profile
from so101_controllers.rest import Rest
from so101_controllers.shaping import Shaper
from so101_controllers.trajectory import Reference, Trajectory
from so101_description import ArmInfo, Array, So101Error

_HANDOVER = 0.6  # s over which one controller's goals fade into the next one's
_LONGEST_TICK = 0.1  # s; after a longer gap, targets and models move on by this much only


class Tick(NamedTuple):
    """What a controller knows when it chooses a goal. Arrays have six joints."""

    time: float  # s
    elapsed: float  # s since the last tick
    q: Array  # the reading; NaN where it was lost
    targets: Array  # (n, 6): a tick ago, now, and the ticks to come
    written: Array  # the goal in force since the last tick
    held_back: Array  # the last goal chosen, less the one written: nonzero where a limit acted
    load: Array | None  # motor duty, -1 to 1
    reference: Reference
    path: Array  # `targets`, but not eased in from the arm at the start of a run


class Controller(ABC):
    """Chooses the goals that land the joints on their targets. Subclasses give `start` and `choose`.

    Attributes:
        wanted: What the reference asked for at the last step, rad, shape (6,).
        target: The target in force then: inside the limits, under the top speed, and entered gently.
        external_torque: Estimated outside torque on each joint, N·m; None if this controller has no estimate.
        payload: Estimated mass in the gripper, kg; likewise.
        blocked: Joints that it has stopped pressing with, far from their targets. The driver makes a fault of them.
    """

    preview = 0.06  # s of future targets that `choose` needs
    default_gains = Gains(proportional=0.0, integral=0.0)  # of its feedback, if it has any

    def __init__(self, name: str, profile: Profile, rate_hz: float, arm: ArmInfo) -> None:
        self.name, self.profile, self.arm, self.period = name, profile, arm, 1 / rate_hz
        self.gains = profile.gains.get(name, self.default_gains)
        self._offsets = np.arange(-1, math.ceil(self.preview * rate_hz) + 3) * self.period
        self._lower, self._upper = np.array(arm.lower), np.array(arm.upper)
        self._max_lead = arm.settings.max_lead
        self._shaper: Shaper | None = None
        self._predecessor: Controller | None = None
        self.external_torque: Array | None = None
        self.payload: float | None = None
        self.blocked: tuple[str, ...] = ()

    def load(self) -> None:  # noqa: B027
        """Read what has been trained for this controller from the profile's folder."""

    def start(self, q: Array) -> None:  # noqa: B027
        """Forget the last run. The arm is at `q`."""

    @abstractmethod
    def choose(self, tick: Tick) -> Array:
        """Goals for the five arm joints, rad."""

    @property
    def clamped(self) -> np.ndarray:
        """Which joints' targets were past a limit at the last step."""
        return np.zeros(6, dtype=bool) if self._shaper is None else self._shaper.clamped.copy()

    def warm_up(self) -> None:
        """Compile now, rather than in the first tick of a run."""
        q = (self._lower + self._upper) / 2
        self.reset(q)
        self.step(0.0, q, Trajectory([0.0], [q]), load=np.zeros(6))
        self._shaper = None

    def reset(self, q: ArrayLike) -> None:
        """Start a run from the six measured angles."""
        q = _six("q", q)
        if not np.isfinite(q).all():
            raise So101Error(f"cannot start from an incomplete reading: {q}")
        self._shaper = Shaper(self.arm, self.period, q)
        self._time: float | None = None
        self._rest = Rest()
        self._predecessor = None
        self.target, self._seen, self._chosen, self._sent = q.copy(), q.copy(), q.copy(), q.copy()
        self.start(q)

    def take_over(self, previous: "Controller") -> None:
        """In place of `reset`, continue the run of another controller with no bump. That one is ours from now on."""
        if previous._shaper is None:
            raise So101Error("cannot take over from a controller that was never reset")
        self.reset(previous._seen)
        self._shaper, self._time = copy.deepcopy(previous._shaper), previous._time
        self.target, self._chosen, self._sent = previous.target, previous._sent, previous._sent
        self._predecessor, self._share = previous, 0.0

    def step(
        self,
        t: float,
        q: ArrayLike,
        reference: Reference,
        written: ArrayLike | None = None,
        load: ArrayLike | None = None,
    ) -> Array:
        """The six goals for this tick, rad.

        Args:
            t: When `q` was sampled, s, on the reference's clock.
            q: The six measured angles; NaN for a joint whose reading was lost.
            reference: Where the joints should be.
            written: The goal that the servos really got last tick. By default, the one returned then.
            load: The servos' signed duty, -1 to 1.
        """
        if self._shaper is None:
            raise So101Error("call reset(q) before the first step")
        if not math.isfinite(t):
            raise So101Error(f"t must be finite, not {t}")
        q = _six("q", q)
        in_force = self._sent if written is None else _six("written", written)
        targets = np.array(reference.sample(t + self._offsets), dtype=float)
        if not math.isfinite(targets.sum() + q.sum() + in_force.sum()):
            if not np.isfinite(targets).all():
                raise So101Error(f"the reference is not finite near t = {t:.3f} s")
            q[np.isinf(q)] = np.nan
            in_force = np.where(np.isfinite(in_force), in_force, self._sent)
        elapsed = self.period if self._time is None else min(max(t - self._time, 1e-4), _LONGEST_TICK)
        self._time = t
        np.copyto(self._seen, q, where=q == q)
        self.wanted = targets[1].copy()
        self._shaper.shape(targets, elapsed)
        self.target = targets[1]

        duty = None if load is None else _six("load", load)
        goal = self.target.copy()
        eased = self._shaper.eased(targets, self._seen, elapsed)
        tick = Tick(t, elapsed, q, eased, in_force, self._chosen - in_force, duty, reference, targets)
        goal[:5] = self.choose(tick)
        if not math.isfinite(goal.sum()):
            self.start(self._seen.copy())
            goal = in_force.copy()
        if self._predecessor is not None:
            self._share = min(self._share + elapsed / _HANDOVER, 1.0)
            old_goal = self._predecessor.step(t, q, reference, in_force, duty)
            goal = old_goal + self._share**2 * (goal - old_goal)
            if self._share == 1:
                self._predecessor = None
        self._chosen, self._sent = goal, self.limit(tick, goal)
        return self._sent.copy()

    def limit(self, tick: Tick, goal: Array) -> Array:
        """Keep still on arrival, and ask only for what the guard would pass: a caller need not say what it wrote."""
        goal = self._rest(tick.q, tick.targets, tick.written, tick.elapsed, goal)
        inside = np.minimum(
            np.maximum(goal, np.minimum(self._lower, self.target)), np.maximum(self._upper, self.target)
        )
        limited = np.minimum(np.maximum(inside, self._seen - self._max_lead), self._seen + self._max_lead)
        limited[5] = goal[5]
        return limited


def _six(name: str, values: ArrayLike) -> Array:
    array = np.array(values, dtype=float)
    if array.shape != (6,):
        raise So101Error(f"{name} must hold six joints, not shape {array.shape}")
    return array
