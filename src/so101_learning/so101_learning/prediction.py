"""How well a profile's models predict a log, from only the readings that they would have had."""

import contextlib
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np

from so101_controllers.algorithms.phys import Phys
from so101_controllers.learned.laws import load_laws
from so101_controllers.learned.residual import Residual
from so101_controllers.learned.residual_inputs import Inputs
from so101_controllers.learned.weights import NoWeights, Weights, load_weights
from so101_controllers.model.horizon import RESIDUAL_TERMS
from so101_controllers.model.model import Model, servo_model
from so101_controllers.profile import Profile, write_atomically
from so101_controllers.servo_modelled import LOAD_SAG_AND_FRICTION
from so101_description import JOINTS, LEROBOT_SETTINGS, Array, ServoSettings, So101Error
from so101_learning.filtered import follow_log
from so101_learning.fitting.stretches import GAP
from so101_learning.logs import Log
from so101_learning.logs.log import held, require_written_goals

MODELS = ("phys", "physr", "servo")
_HEADER = ",".join(["time", *(f"position.{name}" for name in JOINTS)])
LONGEST_AHEAD = 2.0  # s


def log_model(profile: Profile, log: Log, servo: bool = False) -> Model:
    """The profile's model under the log's servo settings, with the delay that such a log shows."""
    settings = log.arm.settings if log.arm else LEROBOT_SETTINGS if profile.ramp_was_on else ServoSettings()
    supply, physical = profile.supply(log.arm), profile.physical
    log_delays = np.array([joint.log_delay for joint in physical.joints])
    if servo:
        model = servo_model(profile.servo, settings, supply / profile.voltage)
        return model if log.arm else model._replace(delay=model.delay + np.median(log_delays) - physical.delay)
    model = load_laws(profile).model(settings, supply)
    return model if log.arm else model._replace(delay=log_delays)


def _residual_weights(profile: Profile, rate_hz: float) -> Weights:
    """The network that the twin vetoed is scored where there is no other."""
    try:
        return load_weights(profile, "physr", rate_hz)
    except NoWeights as reason:
        with contextlib.suppress(NoWeights):
            return load_weights(profile, "physr-vetoed", rate_hz)
        raise reason from None


def sources(log: Log, ahead: float) -> np.ndarray:
    """For each row, the newest row that is at least `ahead` s older; -1 if there is none."""
    return np.searchsorted(log.time, log.time - ahead + min(1e-6, ahead / 2), "right") - 1


def predict(
    log: Log, profile: Profile, model: str = "phys", ahead: float = 0.1, on_row: Callable[[], None] = lambda: None
) -> Array:
    """Each row's position (n, 5) from the readings at least `ahead` s older, and the goals. NaN where there is none."""
    if model not in MODELS:
        raise So101Error(f"there is no model '{model}'. Choose from: {', '.join(MODELS)}")
    if not 0 < ahead <= LONGEST_AHEAD:
        raise So101Error(f"a prediction looks over 0 and up to {LONGEST_AHEAD:g} s ahead, not {ahead:g}")
    require_written_goals([log])
    network = Residual(_residual_weights(profile, log.rate_hz)) if model == "physr" else None
    edges = np.searchsorted(sources(log, ahead), np.arange(len(log.time) + 1))  # the rows that each row predicts
    gaps = np.r_[0, np.cumsum(np.diff(log.time) > GAP)]
    predicted, residual = np.full((len(log.time), 5), np.nan), np.zeros((5, RESIDUAL_TERMS))
    noise, period = LOAD_SAG_AND_FRICTION if model == "servo" else Phys.noise, 1 / log.rate_hz
    inputs = Inputs(ahead_of_reading=1)
    for moment, estimator in follow_log(log, log_model(profile, log, model == "servo"), noise):
        if network is not None:
            residual = network(inputs(estimator, period), period)
        rows = np.arange(edges[moment.row], edges[moment.row + 1])
        if len(rows := rows[gaps[rows] == gaps[moment.row]]):
            predicted[rows] = moment.forecast(log.time[rows], residual)[..., 0]
        on_row()
    return predicted


def rms_by_joint(logs: list[Log], predictions: list[Array]) -> Array:
    """Prediction error of each joint over all the logs, rad."""
    errors = np.concatenate([predicted - log.position[:, :5] for log, predicted in zip(logs, predictions, strict=True)])
    if np.isnan(errors).all(axis=0).any():
        raise So101Error(f"{logs[0].name}: the log is too short to predict that far ahead")
    return np.sqrt(np.nanmean(errors**2, axis=0))


def check_output(path: Path) -> None:
    """Earlier predictions may be replaced; a log that was named by mistake may not."""
    if path.is_dir() or (path.exists() and path.read_bytes().partition(b"\n")[0] not in (b"", _HEADER.encode())):
        raise So101Error(f"{path} exists and does not hold predictions: choose another name")


def write_predictions(path: Path, log: Log, predicted: Array, ahead: float) -> None:
    """A row for each of the log's. The gripper has no model, and is predicted to stay where it was last read.

    So is the arm just after a gap. In the first `ahead` seconds, when nothing has been read, they are at their goals.
    """
    source = sources(log, ahead)
    last_read = np.where(source[:, None] >= 0, held(log.position)[source], np.nan)
    rows = np.c_[predicted, last_read[:, 5]]
    for fallback in (last_read, log.goal):
        rows = np.where(np.isnan(rows), fallback, rows)
    text = io.StringIO()
    np.savetxt(text, np.c_[log.time, rows], "%.6f", ",", header=_HEADER, comments="")
    write_atomically(path, text.getvalue().encode())
