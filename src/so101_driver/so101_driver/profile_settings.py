"""The one part of a profile that the driver node reads. The controllers own the rest, and check it."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from so101_description import ServoSettings, So101Error
from so101_description.errors import first_faults
from so101_driver.connection import SHIPPED_PROFILES


class _Profile(BaseModel):
    settings: ServoSettings = ServoSettings()


def profile_settings(profile: str | None) -> ServoSettings:
    """The shipped profiles run with the default settings."""
    if profile is None or profile in SHIPPED_PROFILES:
        return ServoSettings()
    path = Path(profile).expanduser() / "profile.json"
    try:
        return _Profile.model_validate_json(path.read_bytes()).settings
    except OSError as error:
        shipped = " or ".join(SHIPPED_PROFILES)
        raise So101Error(
            f"no profile '{profile}' ({error.strerror}: {path}). Use {shipped}, or a folder made by `so101 fit`."
        ) from None
    except ValidationError as error:
        raise So101Error(f"{path} has no valid servo settings: {first_faults(error)}") from None
