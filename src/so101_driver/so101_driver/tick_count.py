"""How many of the loop's ticks were missed, when readings and goals travel as messages."""

_SILENCE = 0.25  # s


class TickCount:
    """A tick is missed if its reading was never taken, or if its goal had not come by the next reading.

    Ticks are due from the first goal after the arm is enabled.
    """

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self.readings = self.due = self.missed = 0
        self._time = self._heard_at = 0.0
        self._counting = self._answered = False

    def tick(self, time: float, enabled: bool) -> None:
        """Note a reading."""
        self._counting &= enabled
        if self._counting:
            periods = max(round((time - self._time) * self._rate_hz), 1)
            self.due += periods
            self.missed += periods - self._answered
        self.readings += 1
        self._time, self._answered = time, False

    def answer(self, on_time: bool) -> None:
        """Note a goal; `on_time` if it answers the latest reading."""
        self._heard_at = self._time
        self._answered |= on_time
        self._counting |= on_time

    @property
    def is_silent(self) -> bool:
        """Whether goals came, and have stopped."""
        return self._counting and self._time - self._heard_at > _SILENCE
