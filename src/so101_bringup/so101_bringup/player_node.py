"""Starts the nodes on a simulated arm, sends them a motion in chunks as a policy would, and reads their recording."""

import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from so101_bringup.supervisor import Supervisor
from so101_controllers import Trajectory
from so101_description import APPROACH_SPEED, JOINTS, Array, So101Error
from so101_description.ros import SteadyClock
from so101_description.ros.messages import by_joint, to_stamp
from so101_description.ros.node import start_ros
from so101_driver.interrupts import interruptible
from so101_learning.logs import Log, read_logs

_CHUNK = np.arange(-6, 75) / 30  # s from the present; one is sent each second
_SETTLING = 0.8  # s at the first pose
_LONGEST_START = 600.0  # s, with all still to compile on a slow machine


@dataclass(frozen=True, eq=False)
class Played:
    log: Log  # over the motion, with time from 0
    first_goal: float  # s from starting the nodes
    ticks: int
    missed_ticks: int
    real_time_priority: bool


class Player(Node):
    def __init__(self, nodes: Supervisor, ending: threading.Event) -> None:
        super().__init__("player", namespace=nodes.plan.namespace, start_parameter_services=False)
        self.driver_status: dict[str, str] = {}
        self._nodes, self._ending, self._executor = nodes, ending, SingleThreadedExecutor()
        self._executor.add_node(self)
        self._chunks = self.create_publisher(JointTrajectory, "arm_controller/joint_trajectory", 10)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name == f"{self.get_namespace()}/driver":
                self.driver_status = {entry.key: entry.value for entry in status.values}

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        end = time.monotonic() + seconds
        while not until() and (left := end - time.monotonic()) > 0:
            self._executor.spin_once(min(left, 0.2))
            if self._ending.is_set() or not self._nodes.check() or "arm_controller" not in self._nodes.running:
                raise So101Error("a node has ended")

    def first_goal(self) -> Array:
        goals: list[JointState] = []
        subscription = self.create_subscription(JointState, "goal", goals.append, 1)
        self.wait(_LONGEST_START, lambda: goals and self._chunks.get_subscription_count())
        self.destroy_subscription(subscription)
        if not goals:
            raise So101Error(f"no goal came within {_LONGEST_START:g} s")
        return by_joint(goals[0])

    def send(self, motion: Trajectory, origin: float) -> None:
        """The next chunk of a motion whose time 0 is the steady time `origin`."""
        start = time.monotonic() + _CHUNK[0]
        offsets = _CHUNK - _CHUNK[0]
        chunk = JointTrajectory(joint_names=list(JOINTS))
        chunk.header.stamp = to_stamp(start)
        chunk.points = [
            JointTrajectoryPoint(positions=pose, time_from_start=Duration(seconds=offset).to_msg())
            for offset, pose in zip(offsets.tolist(), motion.sample(start - origin + offsets).tolist(), strict=True)
        ]
        self._chunks.publish(chunk)


def play(
    motion: Trajectory,
    arguments: Mapping[str, str],
    watch: Callable[[float, Supervisor], None] = lambda *_: None,
    ending: threading.Event | None = None,
) -> Played:
    """Call `start_ros` first. `watch` is called each second with the time into the motion."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "output").open("w+") as output:
        bag = Path(folder, "bag")
        # In a namespace of its own, where it can never command a real arm that runs on this machine.
        own = {"sim": "true", "namespace": f"played_{uuid.uuid4().hex[:8]}", "record": str(bag)}
        began = time.monotonic()
        with Supervisor({**arguments, **own}, output) as nodes:
            player = Player(nodes, ending or threading.Event())
            try:
                distance = np.abs(player.first_goal() - motion.positions[0]).max()
                first_goal = time.monotonic() - began
                origin = time.monotonic() + distance / APPROACH_SPEED + _SETTLING
                while (t := time.monotonic() - origin) < motion.times[-1]:
                    player.send(motion, origin)
                    watch(t, nodes)
                    player.wait(min(1.0, motion.times[-1] - t + 0.1))
            except So101Error as error:
                output.seek(0)
                raise So101Error(f"{error}. The nodes said:\n{output.read()}") from None
            finally:
                player.destroy_node()
        status, (log,) = player.driver_status, read_logs([bag])
        with Reader(bag) as reader:  # a log's time counts from its first reading
            readings = [each for each in reader.connections if each.topic == "/joint_states"]
            _, first_stamp, _ = next(reader.messages(readings))
    times = log.time + (first_stamp / 1e9 - SteadyClock().offset() - origin)
    rows = (times >= 0) & (times <= motion.times[-1])
    log = replace(log, time=times[rows], goal=log.goal[rows], position=log.position[rows], target=None, load=None)
    priority = status["real_time_priority"] == "True"
    return Played(log, first_goal, int(status["ticks"]), int(status["missed_ticks"]), priority)


def errors(log: Log, motion: Trajectory) -> Array:
    """Readings less targets, of the five arm joints after the first second; mrad, (n, 5)."""
    return 1000 * (log.position - motion.sample(log.time))[log.time >= 1.0, :5]


def rms(values: Array, axis: int | None = None) -> Array:
    return np.sqrt(np.nanmean(values**2, axis=axis))


def play_together(motion: Trajectory, arms: list[dict[str, str]]) -> list[Played]:
    """Several arms at once. Where one fails, or on Ctrl-C, all end."""
    ending = threading.Event()
    start_ros()
    with interruptible(), ThreadPoolExecutor(len(arms)) as pool:
        try:
            runs = [pool.submit(play, motion, arguments, ending=ending) for arguments in arms]
            for run in as_completed(runs):
                run.result()
            return [run.result() for run in runs]
        finally:
            ending.set()
