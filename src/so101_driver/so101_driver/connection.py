"""A checked arm with our settings on it: readings in, goals out. The driver decides what the goals are."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from so101_description import GRIPPER, JOINTS, MAX_SPEED, TICK, ArmInfo, Array, ServoSettings, So101Error
from so101_driver import registers as reg
from so101_driver import torque
from so101_driver.bus import IDS, Bus
from so101_driver.calibration import Calibration
from so101_driver.checks import inspect_arm
from so101_driver.faults import Fault
from so101_driver.health import WATCHED, Health
from so101_driver.sampling import Reading, Sampler
from so101_driver.settings import BorrowedSettings
from so101_driver.wire import Wire

SHIPPED_PROFILES = ("12v", "7v4")
_HIGHEST_7V4_SUPPLY = 9.0  # V
_AUDIT_PERIOD = 0.1  # s
_REOPEN_PERIOD = 0.5  # s
_QUIET = 0.035  # s without a reply, after which a servo gets no goals: it may be restarting


class Connection:
    """Opening it checks the arm and applies the settings. It switches no torque on or off.

    Attributes:
        goal: The goal in force, rad; the position, until torque is ours.
        losses: How many readings each servo has lost.
        notes: Warnings from the last check.
    """

    def __init__(
        self, wire: Wire, calibration: Calibration | None, settings: ServoSettings, profile: str | None, rate_hz: float
    ) -> None:
        self.wire, self._bus = wire, Bus(wire)
        self._given, self._wanted, self._profile, self._rate_hz = calibration, settings, profile, rate_hz
        self._borrowed: BorrowedSettings | None = None
        self._is_open = self.engaged = False
        self._audited_at = self._reopened_at = -np.inf
        self.losses = np.zeros(6, int)
        try:
            self._prepare()
        except BaseException:
            with suppress(So101Error):
                self.close()
            raise
        self.goal = self.q

    @property
    def q(self) -> Array:
        """The last good reading of each joint."""
        return self.calibration.to_radians(self.sampler.ticks)

    def _prepare(self) -> None:
        with self._reachable():
            seen = inspect_arm(self._bus, self._given, self._rate_hz)
            seen.require_no_failure()
            self._borrowed = self._borrowed or BorrowedSettings(self._bus)
            in_force = self._borrowed.apply(self._wanted)
            seen.refresh(self._bus)
        assert seen.calibration is not None
        self.engaged = False  # what was known of the servos is void, so they get no goal until `engage` has worked
        self._seen, self._given, self.calibration = seen, seen.calibration, seen.calibration
        self.sampler = Sampler(self._bus, seen, self.calibration, self._rate_hz)
        self.health = Health(seen, self.sampler.tries)
        self.notes = [str(each) for each in seen.findings if each.level == "warning" and each.check not in WATCHED]
        if in_force != self._wanted:
            self.notes.append(f"some servo settings did not take, so the controllers plan for these: {in_force}")
        lower, upper = self.calibration.limits()
        has_own_profile = self._profile not in (None, *SHIPPED_PROFILES)
        self.info = ArmInfo(
            settings=in_force,
            voltage=seen.voltage,
            lower=tuple(lower.tolist()),
            upper=tuple(upper.tolist()),
            max_speed=MAX_SPEED if self.wire.simulated or has_own_profile else MAX_SPEED / 2,
            profile=self._profile or SHIPPED_PROFILES[seen.voltage < _HIGHEST_7V4_SUPPLY],
        )
        self._lead_ticks = (in_force.max_lead / TICK).astype(np.int64)

    def survey(self) -> tuple[Array, bool]:
        """Check the arm again. Returns the goal that it holds (else its position), and whether it is limp."""
        self._prepare()
        seen = self._seen
        leads = torque.found_leads(seen, self.info.settings)
        is_limp = not (seen[reg.TORQUE_ENABLE] == 1)[:GRIPPER].any()
        return self.calibration.to_radians(self.sampler.ticks + leads), is_limp

    def engage(self, goal: Array) -> None:
        """Switch torque on, straight after `survey`."""
        assert self._borrowed is not None
        ticks = self._to_ticks(goal)
        with self._reachable():
            torque.switch_on(self._bus, self._seen, ticks, self._borrowed.torque_limits)
        self.engaged, self.goal = True, self.calibration.to_radians(ticks)
        self.sampler.seen_at[:] = self.wire.now()

    def release(self) -> None:
        self.engaged = False
        with self._reachable():
            torque.switch_off(self._bus)

    def read(self) -> tuple[Reading, Fault | None]:
        """Never raises: an unplugged cable gives NaN and a fault."""
        now, fault = self.wire.now(), None
        if not self._is_open and now - self._reopened_at >= _REOPEN_PERIOD:
            self._reopened_at = now
            with suppress(So101Error):
                self._open()
        audit = self.engaged and (now - self._audited_at >= _AUDIT_PERIOD or self.health.misses.max() > 1)
        self._audited_at = now if audit else self._audited_at
        try:
            sample = self.sampler.sample(audit)
        except OSError as error:
            self._shut()
            fault = Fault("disconnected", JOINTS, f"lost {self.wire.name} ({error}). Plug it in, then enable again")
            self.health.cut_off[:], sample = True, self.sampler.nothing()
        self.losses += np.isnan(sample.reading.q)
        limits = self._borrowed.torque_limits if self._borrowed and self.engaged else None
        watched = self.health.watch(sample, self.wire.now() - self.sampler.seen_at, limits)
        if not self.engaged:
            self.goal = self.q
        return sample.reading, fault or watched

    def send(self, goal: Array) -> Array:
        """Write a goal that has been through the guard. Returns the goal in force, on whole ticks."""
        if self.engaged:
            ticks = self._to_ticks(goal)
            quiet = (self.health.misses > 1) & (self.wire.now() - self.sampler.seen_at > _QUIET)
            listening = ~(quiet | self.health.cut_off)
            with suppress(OSError):  # the next read reports it
                self._bus.write(reg.GOAL, {i: int(ticks[i - 1]) for i in IDS if listening[i - 1]})
                self.goal = np.where(listening, self.calibration.to_radians(ticks), self.goal)
        return self.goal

    def _to_ticks(self, goal: Array) -> np.ndarray:
        """Rounding must not add to the lead."""
        position = self.sampler.ticks
        return np.minimum(
            np.maximum(self.calibration.to_ticks(goal), position - self._lead_ticks), position + self._lead_ticks
        )

    def close(self) -> None:
        """Make sure of the last goal, and put back the settings that were found. Torque stays as it is."""
        try:
            if self._borrowed is not None:
                with self._reachable():
                    if self.engaged:
                        goals = self.calibration.to_ticks(self.goal).tolist()
                        with suppress(So101Error):  # a silent servo, which `restore` reports
                            self._bus.put(reg.GOAL, {i: goals[i - 1] for i in IDS if not self.health.cut_off[i - 1]})
                    self._borrowed.restore()
        finally:
            self._borrowed, self.engaged = None, False
            self._shut()

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        """Opens the port anew if the cable has been out, and reports its loss as a So101Error."""
        try:
            self.wire.receive(0.0)
        except OSError:
            self._shut()
        self._open()
        try:
            yield
        except OSError as error:
            self._shut()
            raise So101Error(f"lost {self.wire.name} ({error}). Plug it in again.") from None

    def _open(self) -> None:
        if not self._is_open:
            self.wire.open()
            self._is_open = True

    def _shut(self) -> None:
        self._is_open = False
        self.wire.close()  # else the device would come back under another name
