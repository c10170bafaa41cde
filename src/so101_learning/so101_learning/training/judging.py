"""Whether `phys` should run on newly found laws.

A twin is made from the profile, so it cannot show what the profile lacks. The held-out logs decide, by the error
that the planner lives on: its filter's forecast. The twin only vetoes laws on which the loop misbehaves.
"""

from dataclasses import dataclass

import numpy as np

from so101_controllers.algorithms.phys import Phys
from so101_controllers.learned.laws import FILED_RATE, Laws
from so101_controllers.model.horizon import RESIDUAL_TERMS
from so101_controllers.profile import Profile
from so101_description import ArmInfo
from so101_learning.filtered import follow_log
from so101_learning.fitting.replay import WARM_UP
from so101_learning.training.torques import Part
from so101_learning.training.trials import Verdict, trial

_AHEAD, _SPACING = 0.1, 0.04  # s of each forecast, and between them
_WIN = 0.96  # share of the error in force to get under; on real logs, a gain of 2 % was a loss on others
_UNSTABLE = 2.0  # times the error on the twin with the laws in force


@dataclass(frozen=True)
class Judgement:
    wins: bool
    message: str
    figures: dict[str, float]


def forecast_error(parts: list[Part], laws: Laws) -> float:
    """RMS, rad."""
    errors, no_residual = [], np.zeros((5, RESIDUAL_TERMS))
    for part in parts:
        log = part.log
        later, stride = np.searchsorted(log.time, log.time + _AHEAD - 1e-3), max(round(_SPACING * log.rate_hz), 1)
        for moment, _ in follow_log(log, part.model(laws), Phys.noise):
            row = later[moment.row]
            if moment.row % stride == 0 and row < len(later) and log.time[moment.row] > log.time[0] + WARM_UP:
                errors.append(moment.forecast(log.time[row : row + 1], no_residual)[0, :, 0] - log.position[row, :5])
    return float(np.sqrt(np.nanmean(np.square(errors))))


def _on_twin(profile: Profile, laws: Laws, seconds: float) -> Verdict:
    controller = Phys("phys", profile, FILED_RATE, ArmInfo(settings=profile.settings))
    controller.laws = laws
    return trial(controller, seconds)


def judge(profile: Profile, held_out: list[Part], old: Laws, new: Laws) -> Judgement:
    """Both are tried on the twin of `profile`."""
    before, after = (1000 * forecast_error(held_out, laws) for laws in (old, new))
    figures = {"held_out_mrad": after, "held_out_before_mrad": before}
    told = f"With it, phys predicts held-out logs {_AHEAD:g} s ahead within {after:.2f} mrad RMS, against {before:.2f}."
    if not after < _WIN * before:
        return Judgement(False, f"{told}\nNot installed: it must gain {1 - _WIN:.0%}.", figures)
    kept, tried = (_on_twin(profile, laws, 4.0) for laws in (old, new))
    if not (tried.rms < _UNSTABLE * kept.rms and tried.stressed < _UNSTABLE * kept.stressed):
        return Judgement(False, f"{told}\nNot installed: the twin vetoes it as unstable.", figures)
    return Judgement(True, f"{told}\nInstalled: phys and physr now use it, at every rate.", figures)
