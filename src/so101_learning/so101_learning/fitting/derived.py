"""What follows from fitted models: simpler ones, the look-ahead constants, and the simulator's twin of the arm."""

from so101_controllers.figures import JointModel, LookAhead, ServoModel
from so101_controllers.model.kernel import DERIVATIVE_WINDOW, DUTY_PER_RADIAN
from so101_controllers.profile import Profile
from so101_driver.sim.figures import ArmFigures, ServoFigures

_TYPICAL_SPEED = 1.2  # rad/s, at which the look-ahead's lag also covers dry friction
_TYPICAL_LOAD, _TYPICAL_INERTIA = 0.2, 0.004  # N·m and kg·m², of a link


def first_servo_model(joint: JointModel, voltage: float) -> ServoModel:
    """The servo model that is nearest to a joint of the physical model, for its own fit to start from."""
    stiffness = joint.torque_per_volt * voltage * 16 * DUTY_PER_RADIAN
    losses = 1 - min(joint.drive_friction, 0.8)
    return ServoModel(
        dead_time=0.0,
        lag=joint.damping / stiffness,
        inertia=(joint.armature + _TYPICAL_INERTIA) / stiffness,
        dead_band=max(joint.coulomb / losses / stiffness - joint.startup_duty / (16 * DUTY_PER_RADIAN), 0.001),
        band_per_load=(joint.load_friction + joint.drive_friction + 0.01) / stiffness,
        sag=1 / stiffness,
    )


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
