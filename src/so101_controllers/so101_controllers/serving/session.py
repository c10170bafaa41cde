"""The controllers and their reference, between a driver that comes and goes and senders that come as they please."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from so101_controllers.controller import Controller
from so101_controllers.matching import MatchedReference
from so101_controllers.profile import load_profile
from so101_controllers.stream import ReferenceStream
from so101_controllers.table import CONTROLLERS, controller_class, make_controller
from so101_controllers.trajectory import Reference
from so101_description import Array, So101Error
from so101_description.ros import DriverState

LONGEST_GAP = 0.2  # s between readings; after a longer one the arm has been held, and rejoins its reference slowly
SILENCE = 0.5  # s without a reading, after which the driver counts as gone
_BETWEEN_SWITCHES = 1.5  # s; while it fades in, a controller still runs the last one, which may be the one wanted next
_VOLTAGE_CHANGE = 0.03  # share of the supply by which it may differ before the controllers are built anew


class Seen(NamedTuple):
    time: float
    q: Array  # NaN where the reading was lost
    speed: Array
    last_good: Array  # each joint's latest reading


class Answer(NamedTuple):
    goal: Array | None  # None: go on holding
    target: Array


class Session:
    """One thread calls `tick`, and only it touches a running controller. Another calls the rest, and may be slow.

    Until a reference comes, and again after each stop, the driver's own hold is left alone.

    Args:
        preload: Build every controller, so that `switch` need not compile while the arm is powered.
        match: The profile of the stock arm that a policy was trained on. This arm then moves as that one did.
    """

    def __init__(self, name: str, preload: bool = True, match: str | None = None) -> None:
        controller_class(name)
        self.name, self._preload = name, preload
        self._match = load_profile(match) if match else None
        self.driver: DriverState | None = None
        self.seen = Seen(-np.inf, *np.full((3, 6), np.nan))
        self.written: Array | None = None
        self.stream = ReferenceStream(np.zeros(6))
        self.controller: Controller | None = None  # the one that ran the last tick
        self._built: dict[str, Controller] = {}
        self._built_for: DriverState | None = None
        self._unusable: dict[str, str] = {}
        self._reference: Reference | None = None  # None while there is none to follow
        self._followed: Reference | None = None  # as of the last tick
        self._resting: ReferenceStream | None = None
        self._switched_at = -np.inf

    def connect(self, driver: DriverState) -> None:
        """Take the driver's news. It compiles if the arm is new or has changed."""
        self.driver = self._reference = self._resting = None
        if self._built_for is None or not _alike(driver, self._built_for):
            built = {self.name: make_controller(self.name, None, driver.rate_hz, driver.arm)}
            self._unusable = {}
            for name in CONTROLLERS if self._preload else ():
                try:
                    built[name] = built.get(name) or make_controller(name, None, driver.rate_hz, driver.arm)
                except So101Error as error:
                    self._unusable[name] = str(error)
            self._matched(self.stream)  # compiles
            self._built, self._built_for, self.controller = built, driver, None
        self.driver = driver

    def switch(self, name: str) -> None:
        """The next tick hands over."""
        controller_class(name)
        if self._built and name not in self._built:
            raise So101Error(self._unusable.get(name, f"'{name}' is not compiled, since this node has preload:=false"))
        self.name = name

    def trouble(self, now: float) -> str | None:
        """Why the arm cannot follow a reference now, if it cannot."""
        if self.driver is not None and self.driver.state != "enabled":
            return f"the arm is not enabled ({self.driver})"
        if self.driver is None or now - self.seen.time > SILENCE or np.isnan(self.seen.last_good).any():
            return "no readings are coming from the driver"
        return None

    @contextmanager
    def commanding(self, now: float) -> Iterator[ReferenceStream]:
        """The stream, to push to. If the block raises, an arm that was left alone stays so."""
        if trouble := self.trouble(now):
            raise So101Error(trouble)
        if self._reference is None:
            self.stream = ReferenceStream(self.seen.last_good)
        yield self.stream
        self._reference = self._reference or self._matched(self.stream)

    def _matched(self, stream: ReferenceStream) -> Reference:
        return stream if self._match is None else MatchedReference(stream, self._match)

    def status(self, now: float) -> str:
        return "waiting for a reference" if self._reference is None else self.stream.status(now)

    def tick(self, t: float, q: Array, speed: Array, load: Array) -> Answer | None:
        """Answer a reading; None while the driver takes no goals."""
        gap = t - self.seen.time
        self.seen = seen = Seen(t, q, speed, np.where(np.isnan(q), self.seen.last_good, q))
        driver, reference, resting = self.driver, self._reference, self._resting
        if driver is None or driver.state != "enabled" or np.isnan(seen.last_good).any():
            return None
        # With no reference the controller still runs, for its estimates, but its goals go nowhere.
        if resting is None:
            self._resting = resting = ReferenceStream(seen.last_good)
        followed, previous, controller = reference or resting, self.controller, self._built[self.name]
        if previous is None or followed is not self._followed or not 0 < gap < LONGEST_GAP:
            controller.reset(seen.last_good)
        elif t - self._switched_at < _BETWEEN_SWITCHES:
            controller = previous
        elif controller is not previous:
            controller.take_over(previous)
            self._switched_at = t
        self.controller, self._followed = controller, followed
        goal = controller.step(t, q, followed, self.written, load)
        return Answer(None, seen.last_good) if reference is None else Answer(goal, controller.target)


def _alike(new: DriverState, old: DriverState) -> bool:
    voltage, former = new.arm.voltage or 0.0, old.arm.voltage or 0.0
    same_arm = new.arm.model_copy(update={"voltage": old.arm.voltage}) == old.arm
    return same_arm and new.rate_hz == old.rate_hz and abs(voltage - former) <= _VOLTAGE_CHANGE * former
