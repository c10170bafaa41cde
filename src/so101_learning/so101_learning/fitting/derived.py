"""What follows from the fitted models: the look-ahead constants, and the simulator's twin of the arm."""

from so101_controllers.figures import LookAhead, ServoModel
from so101_controllers.model.kernel import DERIVATIVE_WINDOW
from so101_controllers.profile import Profile
from so101_driver.sim.figures import ArmFigures, ServoFigures

_TYPICAL_SPEED = 1.2  # rad/s, at which the look-ahead's lag also covers dry friction
_TYPICAL_LOAD = 0.2  # N·m


def look_ahead(servo: ServoModel) -> LookAhead:
    """The first terms of the servo model's inverse. The derivative term at D = 2·P acts as a window's worth of lead."""
    band = servo.dead_band + servo.band_per_load * _TYPICAL_LOAD
    return LookAhead(
        dead_time=min(servo.dead_time, 0.1),
        lag=round(servo.lag + band / _TYPICAL_SPEED, 5),
        curvature=round(servo.inertia - servo.lag * DERIVATIVE_WINDOW, 6),
    )


def twin(profile: Profile) -> ArmFigures:
    """The gripper, which is not fitted, copies wrist_roll."""
    physical = profile.physical
    servos = [
        ServoFigures(back_emf=joint.damping, viscous=0.0, **joint.model_dump(include=set(ServoFigures.model_fields)))
        for joint in physical.joints
    ]
    return ArmFigures(
        voltage=profile.voltage,
        delay=physical.delay,
        tool_mass=physical.tool_mass,
        zero_offsets=(*physical.zero_offsets, 0.0),
        servos=(*servos, servos[4]),
    )
