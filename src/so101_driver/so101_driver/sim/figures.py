"""The figures that make one simulated arm differ from another."""

from pathlib import Path

from pydantic import Field, NonNegativeFloat, PositiveFloat, ValidationError

from so101_description import Record, So101Error
from so101_description.arm_info import PerJoint
from so101_description.errors import first_faults

SHIPPED_ARMS = Path(__file__).with_name("arms")
TWIN_FILE = "twin.json"  # in a profile's folder


class ServoFigures(Record):
    """One servo, seen from its output shaft."""

    torque_per_volt: PositiveFloat  # N·m/V at full duty
    back_emf: NonNegativeFloat  # N·m·s/rad, while the motor is powered
    viscous: NonNegativeFloat  # N·m·s/rad
    armature: PositiveFloat  # kg·m²
    coulomb: NonNegativeFloat  # N·m
    load_friction: NonNegativeFloat  # share of the torque through the gears
    drive_friction: NonNegativeFloat  # share of the motor's torque
    stiction: NonNegativeFloat  # friction at rest is 1 + this times the sliding friction
    stiction_speed: PositiveFloat  # rad/s over which that extra fades by 1/e
    play: NonNegativeFloat  # rad, flank to flank
    gear_stiffness: PositiveFloat  # N·m/rad
    gear_damping: NonNegativeFloat  # N·m·s/rad
    link_friction: NonNegativeFloat  # N·m, on the link's side of the play
    link_damping: NonNegativeFloat  # N·m·s/rad


class Attachment(Record):
    """A point mass that the URDF lacks, such as a camera."""

    joint: int = Field(ge=0, le=5)  # it sits on the link that this joint turns
    mass: PositiveFloat  # kg
    position: tuple[float, float, float]  # m, in that link's frame


class ArmFigures(Record):
    """A whole arm."""

    voltage: PositiveFloat  # V
    delay: float = Field(ge=0, le=0.1)  # s, from the bus to the firmware loop
    tool_mass: NonNegativeFloat = 0.0  # kg at the fingertip
    zero_offsets: PerJoint = (0.0,) * 6  # rad; the link's angle less the encoder's
    servos: tuple[ServoFigures, ...] = Field(min_length=6, max_length=6)
    attachments: tuple[Attachment, ...] = ()

    def scaled(self, **factors: float) -> "ArmFigures":
        """The same arm with some figures of every servo multiplied."""
        servos = tuple(
            servo.model_copy(update={name: getattr(servo, name) * factor for name, factor in factors.items()})
            for servo in self.servos
        )
        return self.model_copy(update={"servos": servos})


def load_figures(profile: str | Path | None = None) -> ArmFigures:
    """A shipped arm ("12v", the default, or "7v4"), or the twin in a profile's folder."""
    shipped = {path.stem: path for path in SHIPPED_ARMS.glob("*.json")}
    path = shipped.get(str(profile or "12v")) or Path(str(profile)).expanduser() / TWIN_FILE
    try:
        return ArmFigures.model_validate_json(path.read_bytes())
    except OSError as error:
        raise So101Error(
            f"no simulated arm '{profile}' ({error.strerror}: {path}). "
            f"Use {' or '.join(sorted(shipped))}, or a folder made by `so101 fit`."
        ) from None
    except ValidationError as error:
        raise So101Error(f"{path} does not describe an arm: {first_faults(error)}") from None
