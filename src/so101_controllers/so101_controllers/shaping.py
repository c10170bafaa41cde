"""From what a reference asks to what the arm should try: inside its limits, under its top speed, entered gently."""

import numpy as np

from so101_description import APPROACH_SPEED, ArmInfo, Array
from so101_description.compiling import compiled

_FAR_AT_START = 0.1  # rad from the arm; a reference that starts further away is approached slowly
_FAR_LATER = 0.4  # rad of jump that is approached slowly too
_EASING = 0.4  # s over which a smaller gap is closed
_SPEED_SHARE = 0.95  # of the guard's cap, so that tracking error does not trip it


@compiled
def _shape(
    window: Array, state: Array, limits: Array, elapsed: float, period: float, far: float, clamped: np.ndarray
) -> None:
    for joint in range(6):
        lower, upper, top_speed = limits[0, joint], limits[1, joint], limits[2, joint]
        target, approaching = state[0, joint], state[1, joint] > 0
        clamped[joint] = not lower <= window[1, joint] <= upper
        before = min(max(window[0, joint], lower), upper)
        for row in range(1, len(window)):
            wanted = min(max(window[row, joint], lower), upper)
            approaching = approaching or abs(wanted - target) > (far if row == 1 else _FAR_LATER)
            reach = (APPROACH_SPEED if approaching else top_speed) * (elapsed if row == 1 else period)
            move = wanted - target
            if abs(move) <= reach:
                target, approaching = wanted, False
            else:
                move = np.sign(move) * reach
                target += move
            if row == 1:
                state[0, joint], state[1, joint] = target, approaching
                window[0, joint] = before if target == wanted else target - move * period / elapsed
            window[row, joint] = target


class Shaper:
    """Shapes each tick's window of targets. A reference that the arm can follow passes unchanged."""

    def __init__(self, arm: ArmInfo, period: float, q: Array) -> None:
        self._age = 0.0
        self._gap: Array | None = None
        self._limits = np.array([arm.lower, arm.upper, np.full(6, arm.max_speed * _SPEED_SHARE)])
        self._period = period
        self._state = np.array([q, np.zeros(6)])  # the last target, and whether each joint is approaching
        self._far = _FAR_AT_START
        self.clamped = np.zeros(6, dtype=bool)

    def shape(self, window: Array, elapsed: float) -> None:
        """Rewrite `window` (n, 6), whose rows are a tick ago, now, and the ticks to come."""
        _shape(window, self._state, self._limits, elapsed, self._period, self._far, self.clamped)
        self._far = _FAR_LATER

    def eased(self, window: Array, q: Array, elapsed: float) -> Array:
        """A shaped window that starts at the arm (`q`), so that taking out its sag is no jolt."""
        if self._age >= _EASING:
            return window
        if self._gap is None:
            self._gap = np.r_[q[:5] - window[1, :5], 0.0]
        else:
            self._age += elapsed
        share = np.clip((self._age + (np.arange(len(window)) - 1) * self._period) / _EASING, 0, 1)
        return window + np.outer(1 - share**2 * (3 - 2 * share), self._gap)
