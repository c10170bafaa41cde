"""The loop's clock: when the next tick is due, and the rate that was really achieved."""

from collections import deque

from so101_description import RATE_RANGE_HZ, So101Error
from so101_driver.wire import Wire


def check_rate(rate_hz: float) -> None:
    if not RATE_RANGE_HZ[0] <= rate_hz <= RATE_RANGE_HZ[1]:
        raise So101Error(f"the rate must be {RATE_RANGE_HZ[0]:g} to {RATE_RANGE_HZ[1]:g} Hz, not {rate_hz:g}")


class Pacer:
    def __init__(self, wire: Wire, rate_hz: float) -> None:
        check_rate(rate_hz)
        self._wire, self._period = wire, 1 / rate_hz
        self._due = -float("inf")
        self._recent: deque[float] = deque(maxlen=round(2 * rate_hz))
        self.overruns = 0  # ticks that came half a period or more late

    def wait(self) -> None:
        """Sleep until the next tick. Ticks that were missed are skipped, not made up for."""
        now = self._wire.now()
        self._due += self._period
        if self._due < now - self._period / 2:
            self._due = now
        elif self._due > now:
            self._wire.sleep(self._due - now)

    @property
    def time_to_tick(self) -> float:
        return max(self._due + self._period - self._wire.now(), 0.0)

    def count(self, now: float) -> None:
        """Note a tick."""
        self.overruns += now - self.last_tick > 1.5 * self._period and bool(self._recent)
        self._recent.append(now)

    def restart(self) -> None:
        """The time until the next tick is a pause, not an overrun."""
        self._recent.clear()

    @property
    def last_tick(self) -> float:
        return self._recent[-1] if self._recent else -float("inf")

    @property
    def achieved_hz(self) -> float:
        """Over the last two seconds' worth of ticks."""
        span = self._recent[-1] - self._recent[0] if self._recent else 0.0
        return (len(self._recent) - 1) / span if span > 0 else 0.0
