"""Where the simulated twin really goes unstable, with its gear play, stick-slip, rounding and guard."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from so101_controllers import Controller, Trajectory
from so101_controllers.controller import Tick
from so101_description import Array
from so101_learning.fitting.derived import twin
from so101_learning.motions import CENTRE
from so101_learning.simulation import Condition, simulate
from so101_learning.stability import Margins
from so101_learning.stability_loop import SPEED

# Limits on the feedback bound every oscillation, so a joint counts as unstable once it swings this much, RMS.
ERROR_SWING, DUTY_SWING = 0.02, 0.3  # rad, and share of full duty
_SECONDS, _WATCHED = 3.8, 1.5  # s of a slide, and of its end
_WIDEST, _HALVINGS = 3.0, 7  # the search runs from nothing to this many times the margin


class Onset(NamedTuple):
    """NaN where there is no margin to search about, or the twin is steady to three times it."""

    gain: float  # factor
    delay: float  # s more


class _Amplified(Controller):
    """Shows a controller its errors multiplied, which multiplies the loop's gain whatever the controller is."""

    def __init__(self, inner: Controller, factors: Array) -> None:
        self.preview, self._inner, self._factors = inner.preview, inner, factors
        super().__init__(inner.name, inner.profile, 1 / inner.period, inner.arm)

    def start(self, q: Array) -> None:
        self._inner.reset(q)

    def choose(self, tick: Tick) -> Array:
        return self._inner.choose(tick._replace(q=tick.targets[1] + self._factors * (tick.q - tick.targets[1])))


def oscillates(controller: Controller, joint: int, gain: float = 1.0, delay: float = 0.0) -> bool:
    """Whether one joint, sliding through the pose of the analysis either way, ends up swinging."""
    alone, watched = np.eye(6)[joint], round(_WATCHED / controller.period)
    amplified, arm = _Amplified(controller, 1 + (gain - 1) * alone), twin(controller.profile)
    for half in (SPEED * 2 * alone, -SPEED * 2 * alone):
        slide = Trajectory([0.0, 4.0], [CENTRE - half, CENTRE + half])
        run = simulate(amplified, slide, arm, _SECONDS, Condition(delay=delay), table=None)
        assert run.log.load is not None
        if run.fault or run.errors[-watched:, joint].std() > ERROR_SWING:
            return True
        if run.log.load[-watched:, joint].std() > DUTY_SWING:
            return True
    return False


def _least(margin: float, unstable: Callable[[float], bool]) -> float:
    low, high = 0.0, margin * _WIDEST
    if not np.isfinite(margin) or not unstable(high):
        return np.nan
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if unstable(middle) else (middle, high)
    return float(low + high) / 2


def onset(controller: Controller, joint: int, margins: Margins) -> Onset:
    return Onset(
        _least(margins.gain, lambda gain: oscillates(controller, joint, gain=gain)),
        _least(margins.delay, lambda delay: oscillates(controller, joint, delay=delay)),
    )
