"""Trained arrays in a profile's folder. Each file knows the fit, servo settings and rate that it belongs to."""

import hashlib
import io
import zipfile
from pathlib import Path

import numpy as np

from so101_controllers.profile import Profile, write_atomically
from so101_description import ServoSettings, So101Error

Weights = dict[str, np.ndarray]

VERSION = 1
_RATE_TOLERANCE = 0.05


class NoWeights(So101Error):
    """The profile has none that suit; the message says why, and how to make them."""


def _fit_digest(profile: Profile) -> str:
    figures = [profile.voltage, *(value for joint in profile.physical.joints for value in joint.model_dump().values())]
    figures += [profile.physical.delay, profile.physical.tool_mass, *profile.physical.zero_offsets]
    return hashlib.sha256(np.array(figures, "<f8").tobytes()).hexdigest()[:16]


def _settings(settings: ServoSettings) -> np.ndarray:
    return np.array([settings.p, settings.d, settings.ramp])[:, :5]


def weights_path(folder: Path, kind: str, rate_hz: float) -> Path:
    """The file for this rate, or for one within 5 % of it."""
    for path in sorted(folder.glob(f"{kind}-*hz.npz")):
        rate = path.stem.removeprefix(f"{kind}-").removesuffix("hz")
        if rate.isdigit() and abs(int(rate) / rate_hz - 1) <= _RATE_TOLERANCE:
            return path
    return folder / f"{kind}-{round(rate_hz)}hz.npz"


def save_weights(profile: Profile, kind: str, rate_hz: float, weights: Weights) -> Path:
    assert profile.folder is not None
    path, file = weights_path(profile.folder, kind, rate_hz), io.BytesIO()
    owner = {"version": VERSION, "fit": _fit_digest(profile), "settings": _settings(profile.settings)}
    np.savez_compressed(file, **owner, **weights)  # type: ignore[arg-type]
    write_atomically(path, file.getvalue())
    return path


def load_weights(profile: Profile, kind: str, rate_hz: float, settings: ServoSettings | None = None) -> Weights:
    """`settings` are those in force, if they are not the profile's."""
    remedy = f"Run `so101 train {kind.partition('-')[0]}` on logs of this arm"
    if profile.folder is None or not (path := weights_path(profile.folder, kind, rate_hz)).exists():
        raise NoWeights(f"profile {profile.folder} has no {kind} weights for {rate_hz:g} Hz. {remedy} at that rate.")
    try:
        with np.load(path, allow_pickle=False) as file:
            weights = dict(file)
        version, fit, trained_settings = (weights.pop(key) for key in ("version", "fit", "settings"))
        finite = all(np.isfinite(array).all() for array in weights.values())
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise NoWeights(f"{path} is damaged ({error}). {remedy}.") from None
    for sound, cause in (
        (version == VERSION, f"has version {version}, and this release reads version {VERSION}"),
        (finite, "holds numbers that are not finite"),
        (fit == _fit_digest(profile), "is stale: it was trained for another fit"),
        (np.array_equal(trained_settings, _settings(settings or profile.settings)), "is for other servo settings"),
    ):
        if not sound:
            raise NoWeights(f"{path} {cause}. {remedy}.")
    return weights
