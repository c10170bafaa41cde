"""What every kind of training is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from so101_controllers.profile import Profile
from so101_description import RATE_RANGE_HZ, Array, So101Error
from so101_learning.logs import Log
from so101_learning.logs.log import require_written_goals

OnProgress = Callable[[str, float], None]  # what is going on, and the share of the whole that is done


def quietly(stage: str, share: float) -> None:
    """An `OnProgress` that shows nothing."""


@dataclass(frozen=True)
class Request:
    logs: list[Log]
    profile: Profile  # loaded from the folder that gets the result
    rate_hz: float = 100.0
    seed: int = 0
    on_progress: OnProgress = quietly
    controller: str = "ilc"  # for ilc
    rounds: int = 1  # for physr
    effort: float = 1.0  # share of the usual number of optimiser steps
    regressor: str = "mlp"  # for nn

    def __post_init__(self) -> None:
        require_written_goals(self.logs)


@dataclass(frozen=True)
class Outcome:
    installed: bool
    message: str
    path: Path | None = None  # what was written
    figures: Mapping[str, float | str] = field(default_factory=dict)


def training_rate(logs: list[Log], asked: float | None) -> float:
    """The rate asked for, or else the one at which most of the logs' time was recorded."""
    rate = asked or round(
        float(np.median(np.repeat([log.rate_hz for log in logs], [int(log.duration) + 1 for log in logs])))
    )
    if not 0.95 * RATE_RANGE_HZ[0] <= rate <= 1.05 * RATE_RANGE_HZ[1]:
        raise So101Error(f"controllers run at {RATE_RANGE_HZ[0]:g} to {RATE_RANGE_HZ[1]:g} Hz, not {rate:g}")
    return float(np.clip(rate, *RATE_RANGE_HZ))


def r_squared(wanted: Array, found: Array) -> float:
    """The share of the variance that is explained. Columns have each their own mean."""
    return float(1 - np.sum((found - wanted) ** 2) / max(np.sum((wanted - wanted.mean(axis=0)) ** 2), 1e-12))
