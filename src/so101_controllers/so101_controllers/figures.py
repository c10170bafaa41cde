"""The figures in a profile. Lists have one entry for each of the five arm joints."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from so101_description import Record

Five = Field(min_length=5, max_length=5)


class JointModel(Record):
    """One joint of the physical model, seen from its output shaft."""

    torque_per_volt: PositiveFloat  # N·m/V at full duty
    damping: PositiveFloat  # N·m·s/rad: back-EMF and viscous friction
    armature: PositiveFloat  # kg·m²
    coulomb: NonNegativeFloat  # N·m
    load_friction: NonNegativeFloat  # share of the torque through the gears
    drive_friction: NonNegativeFloat  # share of the motor's torque
    stiction: NonNegativeFloat  # friction at rest is 1 + this times the sliding friction
    stiction_speed: PositiveFloat  # rad/s at which a quarter to a third of that extra is left
    play: NonNegativeFloat  # rad, flank to flank
    gear_stiffness: PositiveFloat  # N·m/rad
    gear_damping: NonNegativeFloat  # N·m·s/rad
    link_friction: NonNegativeFloat  # N·m, on the link's side of the play
    link_damping: NonNegativeFloat  # N·m·s/rad
    startup_duty: NonNegativeFloat  # of full duty, added to any that is not zero
    log_delay: float  # s from a goal to its effect, by the logs' stamps; negative if they stamp readings early


class PhysicalModel(Record):
    joints: Annotated[tuple[JointModel, ...], Five]
    delay: float = Field(ge=0, le=0.1)  # s from a reading to the effect of the goal that answers it, in a live loop
    tool_mass: float = Field(ge=0, le=2)  # kg at the fingertip
    zero_offsets: Annotated[tuple[float, ...], Five]  # rad; the link's angle less the reading


class ServoModel(Record):
    """One joint alone, with torques in radians of goal less position at P=16 and the profile's voltage.

    inertia·q̈ + lag·q̇ + (dead_band + band_per_load·|G|)·sign(q̇) + sag·G = goal(t - dead_time) - q
    """

    dead_time: NonNegativeFloat  # s
    lag: PositiveFloat  # s
    inertia: PositiveFloat  # s²
    dead_band: NonNegativeFloat  # rad
    band_per_load: NonNegativeFloat  # rad/(N·m) of gravity torque G
    sag: NonNegativeFloat  # rad/(N·m)


class LookAhead(Record):
    """goal = r(t + dead_time) + lag·ṙ + curvature·r̈, at P=16 and the profile's voltage."""

    dead_time: float = Field(ge=0, le=0.1)  # s
    lag: NonNegativeFloat  # s
    curvature: float  # s²


class Gains(Record):
    proportional: NonNegativeFloat
    integral: NonNegativeFloat  # 1/s
