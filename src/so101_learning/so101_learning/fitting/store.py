"""Putting a fit into a profile's folder, without losing what was there."""

import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from so101_controllers.profile import (
    PROFILE_FILE,
    SHIPPED_PROFILES,
    Profile,
    load_profile,
    profile_folder,
    save_profile,
    write_atomically,
)
from so101_description import So101Error
from so101_driver.sim.figures import TWIN_FILE
from so101_learning.fitting.derived import twin
from so101_learning.fitting.fit import Fit
from so101_learning.logs import Log, read_logs, write_csv
from so101_learning.prediction import predict, rms_by_joint

SAMPLE_FILE = "sample.csv"  # a little of the logs behind a profile, on which its successor is tried
PREVIOUS = "previous"
_SAMPLE_PIECES = 6
_WORSE = 1.03


@dataclass(frozen=True)
class Comparison:
    logs: str  # which ones
    old: float  # rad RMS, 0.1 s ahead
    new: float

    @property
    def worse(self) -> bool:
        return self.new > _WORSE * self.old


@dataclass(frozen=True)
class Stored:
    profile: Profile
    comparisons: list[Comparison]  # with the profile that was there, or else the shipped one
    kept: Path | None  # where the old profile is now


def writable_folder(profile: str | Path) -> Path:
    """Check, before any work, that a profile can be written there."""
    folder = profile_folder(profile)
    if folder.parent == SHIPPED_PROFILES and str(profile) == folder.name:
        raise So101Error(f"'{profile}' is a shipped profile. Name a folder of your own, such as my_arm or ./{profile}")
    try:
        with tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.absolute().parents) if path.exists())):
            return folder
    except OSError as error:
        raise So101Error(f"cannot write a profile in {folder}: {error.strerror}") from None


def _sample(fit: Fit) -> Log:
    """Pieces from all over the logs, a second apart, so that each starts afresh."""
    first = fit.used[0].log
    alike = [
        piece for piece in fit.used if piece.log.arm == first.arm and fit.ramp[piece.log.name] == fit.ramp[first.name]
    ]
    pieces = [alike[k] for k in np.unique(np.linspace(0, len(alike) - 1, _SAMPLE_PIECES).astype(int))]
    starts = np.cumsum([0.0, *(piece.seconds + 1 for piece in pieces)])
    times = [
        piece.log.time[piece.rows] - piece.log.time[piece.rows][0] + start
        for piece, start in zip(pieces, starts, strict=False)
    ]
    goal, position = (
        np.concatenate([getattr(piece.log, kind)[piece.rows] for piece in pieces]) for kind in ("goal", "position")
    )
    return replace(first, time=np.concatenate(times), goal=goal, position=position, target=None, load=None)


def _compare(name: str, log: Log, old: Profile, new: Profile) -> Comparison:
    errors = (float(np.sqrt(np.mean(rms_by_joint([log], [predict(log, profile)]) ** 2))) for profile in (old, new))
    return Comparison(name, *errors)


def _keep_old(folder: Path) -> Path:
    (folder / PREVIOUS).mkdir(exist_ok=True)
    kept = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d_%H%M%S_"), dir=folder / PREVIOUS))
    for path in (folder / PROFILE_FILE, folder / TWIN_FILE, folder / SAMPLE_FILE, *folder.glob("*.npz")):
        if path.exists():
            shutil.copy2(path, kept)
    return kept


def store(fit: Fit, folder: Path) -> Stored:
    """An old profile is copied aside first. Its servo settings and gains, which are choices, carry over."""
    profile, sample, kept = fit.profile, _sample(fit), None
    comparisons = []
    if (folder / PROFILE_FILE).exists():
        try:
            old = load_profile(folder)
            profile = profile.model_copy(update={"settings": old.settings, "gains": old.gains})
            comparisons.append(_compare("the new logs", sample, old, profile))
            comparisons.append(_compare("the old profile's logs", read_logs([folder / SAMPLE_FILE])[0], old, profile))
        except So101Error:
            pass  # a damaged profile or sample cannot be compared with, and is kept like any other
        try:
            kept = _keep_old(folder)
        except OSError as error:
            raise So101Error(f"cannot keep the old profile in {folder / PREVIOUS}: {error.strerror}") from None
    else:
        comparisons.append(_compare("the new logs", sample, fit.base, profile))
    with tempfile.TemporaryDirectory() as scratch:
        write_csv(sample, Path(scratch) / SAMPLE_FILE)
        write_atomically(folder / SAMPLE_FILE, (Path(scratch) / SAMPLE_FILE).read_bytes())
    write_atomically(folder / TWIN_FILE, (twin(profile).model_dump_json(indent=1) + "\n").encode())
    save_profile(profile, folder)
    return Stored(load_profile(folder), comparisons, kept)
