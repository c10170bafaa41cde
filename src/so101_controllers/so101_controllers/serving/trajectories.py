"""JointTrajectory messages, as the arguments that a ReferenceStream takes."""

from typing import Any

from rclpy.serialization import deserialize_message
from trajectory_msgs.msg import JointTrajectory

from so101_controllers.stream_message import MAX_POINTS
from so101_description import So101Error
from so101_description.ros.messages import from_stamp, seconds

MAX_BYTES = 256 * MAX_POINTS  # a point with all its fields takes under 256


def decoded(data: bytes) -> JointTrajectory:
    """Decoding is slow, so the size is checked first."""
    if len(data) > MAX_BYTES:
        raise So101Error(f"it has {len(data):,} bytes, and the most is {MAX_BYTES:,} ({MAX_POINTS:,} points)")
    return deserialize_message(data, JointTrajectory)


def stream_arguments(now: float, trajectory: JointTrajectory) -> dict[str, Any]:
    start, points = from_stamp(trajectory.header.stamp), trajectory.points
    if any(point.effort for point in points):
        raise So101Error("it gives efforts, and these servos take only positions")
    origin = now if start is None else start
    return {
        "now": now,
        "times": [origin + seconds(point.time_from_start) for point in points],
        "positions": [point.positions for point in points],
        "velocities": [point.velocities for point in points],
        "accelerations": [point.accelerations for point in points],
        "joints": trajectory.joint_names,
        "start": start,
    }
