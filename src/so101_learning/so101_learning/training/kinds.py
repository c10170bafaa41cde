"""The kinds of training, by name. Each is a module with a function `train`."""

import importlib
from collections.abc import Callable

from so101_description import So101Error
from so101_learning.training.request import Outcome, Request

KINDS = ("nn", "physr", "ilc", "friction", "lagrangian")


def trainer(kind: str) -> Callable[[Request], Outcome]:
    if kind not in KINDS:
        raise So101Error(f"there is no training '{kind}'. Choose from: {', '.join(KINDS)}")
    try:
        return importlib.import_module(f"so101_learning.training.{kind}").train
    except ModuleNotFoundError as error:
        raise So101Error(f"training {kind} needs {error.name}: install this project with its [train] extra") from None
