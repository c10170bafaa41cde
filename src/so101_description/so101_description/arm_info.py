"""What the driver and the controllers must agree on: servo settings and the limits in force."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from so101_description.joints import LOWER, UPPER, Array

MAX_SPEED = 3.5  # rad/s
MAX_LEAD_AT_P16 = 0.28  # rad of goal less position: 75 % duty, under the servo's overload threshold of 80 %
APPROACH_SPEED = 0.5  # rad/s, toward a reference that starts far away
RATE_RANGE_HZ = (30.0, 200.0)

PerJoint = Annotated[tuple[float, ...], Field(min_length=6, max_length=6)]


class Record(BaseModel):
    """Immutable, finite, and strict about unknown keys, so that a typo in a file is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ServoSettings(Record):
    """The firmware loop's settings, for each joint."""

    p: Annotated[tuple[Annotated[int, Field(ge=1, le=254)], ...], Field(min_length=6, max_length=6)] = (16,) * 6
    d: Annotated[tuple[Annotated[int, Field(ge=0, le=254)], ...], Field(min_length=6, max_length=6)] = (32,) * 6
    # The ramp's acceleration, in register units of 0.153 rad/s². 0 is off.
    ramp: Annotated[tuple[Annotated[int, Field(ge=0, le=254)], ...], Field(min_length=6, max_length=6)] = (0,) * 6

    @property
    def max_lead(self) -> Array:
        """Cap on goal less position, rad, shape (6,)."""
        return MAX_LEAD_AT_P16 * 16 / np.maximum(self.p, 16)


LEROBOT_SETTINGS = ServoSettings(ramp=(254,) * 6)


class ArmInfo(Record):
    """The connected arm, as the driver found it."""

    settings: ServoSettings = ServoSettings()  # as read back from the servos
    voltage: float | None = None  # V, measured
    lower: PerJoint = tuple(LOWER.tolist())  # rad; the narrower of the URDF's and the calibration's
    upper: PerJoint = tuple(UPPER.tolist())
    max_speed: float = MAX_SPEED
    profile: str | None = None  # the folder that the user gave, or the shipped profile that suits this arm
