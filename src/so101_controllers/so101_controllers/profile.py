"""A profile: the folder that holds all that is known of one arm."""

import json
import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, ValidationError

from so101_controllers.figures import Five, Gains, LookAhead, PhysicalModel, ServoModel
from so101_description import ArmInfo, Record, ServoSettings, So101Error
from so101_description.errors import first_faults

SHIPPED_PROFILES = Path(__file__).with_name("profiles")
PROFILE_FILE = "profile.json"
VERSION = 1


class Profile(Record):
    """The contents of `profile.json`."""

    version: Literal[1] = 1
    origin: str  # what it was fitted on
    voltage: PositiveFloat  # V, the supply that the figures hold for
    voltage_known: bool = True  # false if the logs did not say; a measured supply then changes nothing
    settings: ServoSettings = ServoSettings()  # to run with; the driver applies them
    ramp_was_on: bool = False  # in most of the logs
    undetermined: tuple[str, ...] = ()  # figures that the logs left near their shipped values
    gains: dict[str, Gains] = Field(default_factory=dict)  # by controller name, in place of its defaults
    look_ahead: Annotated[tuple[LookAhead, ...], Five]
    servo: Annotated[tuple[ServoModel, ...], Five]
    physical: PhysicalModel
    folder: Path | None = Field(default=None, exclude=True)  # where it was loaded from; weights lie there too

    def supply(self, arm: ArmInfo | None) -> float:
        """The voltage to run the models at."""
        return arm.voltage if arm and arm.voltage and self.voltage_known else self.voltage


def profile_folder(profile: str | Path | None) -> Path:
    """The folder of a shipped profile ("12v", the default, or "7v4"), or else the path itself."""
    shipped = {path.name: path for path in SHIPPED_PROFILES.iterdir()}
    return shipped.get(str(profile or "12v")) or Path(str(profile)).expanduser()


def load_profile(profile: Profile | str | Path | None = None) -> Profile:
    if isinstance(profile, Profile):
        return profile
    path = profile_folder(profile) / PROFILE_FILE
    try:
        contents = json.loads(path.read_bytes())
        if isinstance(contents, dict) and contents.get("version") != VERSION:
            raise So101Error(f"its version is {contents.get('version')!r}, and this release reads version {VERSION}")
        return Profile.model_validate(contents).model_copy(update={"folder": path.parent})
    except OSError as error:
        names = " or ".join(sorted(path.name for path in SHIPPED_PROFILES.iterdir()))
        raise So101Error(
            f"no profile '{profile}' ({error.strerror}: {path}). Use {names}, or a folder made by `so101 fit`."
        ) from None
    except ValidationError as error:
        raise So101Error(f"{path} is not a valid profile: {first_faults(error)}") from None
    except ValueError as error:
        raise So101Error(f"{path} is not a valid profile: {error}") from None


def write_atomically(path: Path, contents: bytes) -> None:
    """After a crash at any point, `path` holds either all of the old contents or all of the new."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise So101Error(f"cannot write {path}: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()


def save_profile(profile: Profile, folder: Path) -> None:
    write_atomically(folder / PROFILE_FILE, (profile.model_dump_json(indent=1) + "\n").encode())
