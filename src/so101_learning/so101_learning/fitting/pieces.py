"""The parts of the logs that a fit runs on, and the servo settings that held in each."""

from dataclasses import dataclass

import numpy as np

from so101_description import LEROBOT_SETTINGS, Array, So101Error
from so101_learning.fitting import spaces
from so101_learning.fitting.replay import Stretch
from so101_learning.fitting.screening import ramp_evidence, with_ramp
from so101_learning.fitting.stretches import cut, make_stretch
from so101_learning.logs import Log
from so101_learning.logs.log import require_written_goals

MOST_SECONDS = 1200.0  # of logs that are used, spread evenly; more changes the figures by less than the search's noise


@dataclass(frozen=True)
class Piece:
    log: Log
    rows: slice

    @property
    def span(self) -> tuple[float, float]:
        """Seconds from the log's start."""
        times = self.log.time[self.rows] - self.log.time[0]
        return float(times[0]), float(times[-1])

    @property
    def seconds(self) -> float:
        return self.span[1] - self.span[0]


def choose_pieces(logs: list[Log]) -> list[Piece]:
    require_written_goals(logs)
    pieces = [Piece(log, rows) for log in logs for rows in cut(log)]
    if not pieces:
        raise So101Error(f"{logs[0].name}: there is no second of unbroken rows to fit on")
    share = MOST_SECONDS / sum(piece.seconds for piece in pieces)
    chosen = np.random.default_rng(0).permutation(len(pieces))[: max(round(share * len(pieces)), 1)]
    return [pieces[index] for index in np.sort(chosen)]


def stretches_of(pieces: list[Piece], voltage: float, zero_offsets: Array) -> list[Stretch]:
    return [
        make_stretch(
            piece.log,
            piece.rows,
            piece.log.arm.settings if piece.log.arm else LEROBOT_SETTINGS,
            (piece.log.arm and piece.log.arm.voltage) or voltage,
            zero_offsets,
        )
        for piece in pieces
    ]


def ramps_of(stretches: list[Stretch], pieces: list[Piece], space: spaces.Space, values: Array) -> Array:
    """For each piece, 1 if its log had the ramp on and -1 if off. 0 if it is too slow to tell, and does not say."""
    evidence = ramp_evidence(
        stretches, np.unique([id(piece.log) for piece in pieces], return_inverse=True)[1], space, values
    )
    said = [0 if piece.log.arm is None else 1 if any(piece.log.arm.settings.ramp) else -1 for piece in pieces]
    return np.where(evidence == 0, said, evidence)


def with_ramps(stretches: list[Stretch], ramps: Array, otherwise: bool) -> list[Stretch]:
    return list(map(with_ramp, stretches, np.where(ramps == 0, otherwise, ramps > 0)))
