"""LeRobot's calibration files, and the zero offsets that this project keeps beside them."""

import json
import os
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from so101_description import JOINTS, Array, So101Error
from so101_description.errors import first_faults
from so101_driver.calibration import LARGEST_OFFSET, Calibration, JointCalibration

Role = Literal["follower", "leader"]
Entry = TypeVar("Entry")
_LARGEST_FILE = 100_000  # bytes
_JOINTS = TypeAdapter(dict[str, JointCalibration])
_OFFSETS = TypeAdapter(dict[str, Annotated[float, Field(ge=-LARGEST_OFFSET, le=LARGEST_OFFSET)]])


def lerobot_folders(role: Role) -> list[Path]:
    """Where LeRobot keeps files by id; the newest release's folder first."""
    hugging_face = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    lerobot = os.environ.get("HF_LEROBOT_HOME") or Path(hugging_face) / "lerobot"
    root = Path(os.environ.get("HF_LEROBOT_CALIBRATION") or Path(lerobot) / "calibration").expanduser()
    kind = "robots" if role == "follower" else "teleoperators"
    return [root / kind / f"{arm}_{role}" for arm in ("so", "so101", "so100")]


def calibration_path(name: str | Path, role: Role = "follower") -> Path:
    """The file that a path or a LeRobot id stands for. It need not exist."""
    path = Path(name).expanduser()
    if path.suffix == ".json" or len(path.parts) > 1 or path.is_file():
        return path
    candidates = [folder / f"{name}.json" for folder in lerobot_folders(role)]
    return next((candidate for candidate in candidates if candidate.is_file()), candidates[0])


def offsets_path(calibration_file: Path) -> Path:
    """A file of its own, since LeRobot refuses unknown keys."""
    return calibration_file.with_suffix(".offsets.json")


def load_calibration(name: str | Path, role: Role = "follower") -> Calibration:
    path = calibration_path(name, role)
    if not path.exists():
        ids = {file.stem for folder in lerobot_folders(role) for file in folder.glob("*.json")}
        known = ", ".join(sorted(name for name in ids if not name.endswith(".offsets"))) or "none"
        raise So101Error(f"no calibration file {path}. LeRobot's ids on this machine: {known}.")
    content = _read(path)
    if isinstance(content, dict) and "calib_mode" in content:
        raise So101Error(
            f"{path} is in LeRobot's legacy format (before June 2025), which has another zero and no joint limits. "
            "Make a new one with `so101 calibrate`."
        )
    joints = _by_joint(path, content, _JOINTS)
    if missing := [name for name in JOINTS if name not in joints]:
        raise So101Error(f"{path} has no entry for {', '.join(missing)}")
    beside = offsets_path(path)
    offsets = _by_joint(beside, _read(beside), _OFFSETS) if beside.exists() else {}
    return Calibration(
        [joints[name] for name in JOINTS], str(path), np.array([offsets.get(name, 0.0) for name in JOINTS])
    )


def save_calibration(calibration: Calibration, path: Path) -> None:
    _write(path, {name: joint.model_dump() for name, joint in zip(JOINTS, calibration.joints, strict=True)})


def save_offsets(offsets: Array, calibration_file: Path) -> None:
    path = offsets_path(calibration_file)
    _write(path, _by_joint(path, dict(zip(JOINTS, offsets.tolist(), strict=True)), _OFFSETS))


def _read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return json.loads(file.read(_LARGEST_FILE))
    except (OSError, ValueError, RecursionError) as error:
        raise So101Error(f"{path} is not a calibration file: {error}. Make one with `so101 calibrate`.") from None


def _by_joint(path: Path, content: Any, schema: TypeAdapter[dict[str, Entry]]) -> dict[str, Entry]:
    try:
        entries = schema.validate_python(content)
    except ValidationError as error:
        raise So101Error(f"{path}: {first_faults(error)}") from None
    if unknown := sorted(set(entries) - set(JOINTS)):
        raise So101Error(f"{path} names joints that an SO-101 does not have: {', '.join(unknown)}")
    return entries


def _write(path: Path, content: dict[str, Any]) -> None:
    """Replace the file in one step, and keep the one before it."""
    draft = path.with_name(f"{path.name}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(content, indent=4) + "\n")
        if path.exists():
            shutil.copy2(path, path.with_name(f"{path.name}.old"))
        draft.replace(path)
    except OSError as error:
        raise So101Error(f"cannot write {path}: {error.strerror}") from None
