"""The launch arguments, and the processes that they call for. `ros2 launch` and `so101 up` both start these.

It imports only the standard library: `ros2 launch` runs under the system's Python, which may lack the rest.
"""

import difflib
import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from so101_bringup.robot_description import robot_description
from so101_network import NETWORKS, network_environment

CONFIG = Path(__file__).with_name("config")
_FLAG = ("true", "false")


class LaunchError(ValueError):
    """The arguments make no sense, or a node has failed."""


class Argument(NamedTuple):
    default: str
    description: str
    choices: tuple[str, ...] = ()


ARGUMENTS = {
    "controller": Argument("phys", "The controller to start with. A wrong name lists the right ones."),
    "sim": Argument("auto", "Use the simulated arm. With auto, unless port is given.", ("auto", *_FLAG)),
    "port": Argument("", "The serial port of a real arm, such as /dev/ttyACM0."),
    "calibration": Argument("", "A LeRobot calibration file or id. By default, what the servos store."),
    "profile": Argument("", "A profile folder, 12v or 7v4. By default, by the supply voltage."),
    "rate": Argument("100", "Control rate, 30 to 200 Hz."),
    "namespace": Argument("", "A namespace for this arm's nodes, topics and TF tree."),
    "record": Argument("", "A new bag folder, or a new .csv file, to record to."),
    "network": Argument("local", "Who may command the arm: this machine, or anyone on the subnet.", NETWORKS),
    "match": Argument("", "For a policy trained on a stock arm: that arm's profile, whose lag and sag are kept."),
    "leader_port": Argument("", "The serial port of an SO-101 leader arm to follow."),
    "leader_calibration": Argument("", "The leader's calibration file or id."),
    "ros2_control": Argument("false", "Start a controller manager whose commands become targets.", _FLAG),
    "gripper_action": Argument(
        "auto", "The gripper action's type.", ("auto", "ParallelGripperCommand", "GripperCommand")
    ),
    "preload": Argument("true", "Compile every controller at the start. Without it, none can be switched to.", _FLAG),
    "stock": Argument("false", "Use LeRobot's servo settings, not the profile's: for comparisons.", _FLAG),
    "rviz": Argument("false", "Open RViz.", _FLAG),
    "view": Argument("false", "Show the arm and its target in MuJoCo's viewer.", _FLAG),
}


@dataclass(frozen=True)
class Process:
    """One node. Ours have a `module`, which `so101 up` runs with no ROS install."""

    package: str
    executable: str
    module: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    ros_arguments: tuple[str, ...] = ()
    optional: bool = False  # left out, with a note, where it is not installed

    def command_line(self, namespace: str) -> list[str]:
        """All that follows the executable."""
        line = [*self.arguments, "--ros-args", *self.ros_arguments]
        if namespace:  # else, that of a launch file which includes ours
            line += ["-r", f"__ns:=/{namespace}"]
        for name, value in self.parameters.items():
            line += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]  # quoted, or an id of 007 would be 7
        return line

    def ends_launch(self, code: int) -> bool:
        """Once running, only the driver is needed: without a controller it holds the arm, and can still park it."""
        return self.executable == "driver" or (code == 2 and self.module is not None)  # 2: a failed check

    def installed_at(self) -> Path | None:
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        paths = (Path(prefix, "lib", self.package, self.executable) for prefix in prefixes)
        return next((path for path in paths if path.is_file()), None)


class Plan(NamedTuple):
    processes: list[Process]
    namespace: str
    environment: dict[str, str]
    notes: list[str]


def checked_arguments(given: Mapping[str, str]) -> dict[str, str]:
    """With the defaults filled in."""
    for name in given:
        if name not in ARGUMENTS:
            near = difflib.get_close_matches(name, ARGUMENTS, 1)
            hint = f"Did you mean {near[0]}?" if near else f"The arguments are: {', '.join(ARGUMENTS)}"
            raise LaunchError(f"there is no argument '{name}'. {hint}")
    values = {}
    for name, (default, _, choices) in ARGUMENTS.items():
        value = given.get(name, default)
        values[name] = value.lower() if choices and value.lower() in choices else value
        if choices and values[name] not in choices:
            raise LaunchError(f"{name} must be one of {', '.join(choices)}, not '{value}'")
    if values["sim"] == "true" and values["port"]:
        raise LaunchError("give either sim:=true or a port, not both")
    if values["sim"] == "false" and not values["port"]:
        raise LaunchError("sim:=false needs a port, such as port:=/dev/ttyACM0")
    if values["leader_port"] and values["ros2_control"] == "true":
        raise LaunchError("a leader arm and ros2_control would both send targets: choose one")
    if values["leader_calibration"] and not values["leader_port"]:
        raise LaunchError("leader_calibration needs a leader_port")
    values["namespace"] = namespace = values["namespace"].strip("/")
    if namespace and not re.fullmatch(r"[A-Za-z_]\w*(/[A-Za-z_]\w*)*", namespace, re.ASCII):
        raise LaunchError(f"namespace '{namespace}' may hold only letters, digits and _, and not start with a digit")
    return values


def _rate(text: str) -> float:
    """The driver checks its range."""
    try:
        if math.isfinite(rate := float(text)):
            return rate
    except ValueError:
        pass
    raise LaunchError(f"rate must be a number of Hz, not '{text}'")


def _our_nodes(values: Mapping[str, str]) -> list[Process]:
    driver: dict[str, Any] = {
        name: values[name] for name in ("port", "calibration", "profile", "leader_port", "leader_calibration")
    }
    driver |= {
        "rate": _rate(values["rate"]),
        "stock": values["stock"] == "true",
        "wait_for_recorder": bool(values["record"]),
    }
    controller = {name: values[name] for name in ("controller", "match", "gripper_action")}
    preload = {"preload": values["preload"] == "true"}
    nodes = [
        Process("so101_controllers", "arm_controller", "so101_controllers.node", controller | preload),
        Process("so101_driver", "driver", "so101_driver.node", driver),
    ]
    if values["record"]:
        nodes.append(Process("so101_bringup", "recorder", "so101_bringup.recorder_node", {"path": values["record"]}))
    if values["view"] == "true":
        nodes.append(Process("so101_bringup", "viewer", "so101_bringup.viewer_node"))
    return nodes


def _upstream_nodes(values: Mapping[str, str]) -> list[Process]:
    own_tf = ("-r", "/tf:=tf", "-r", "/tf_static:=tf_static")  # two arms have the same frame names
    with_control = values["ros2_control"] == "true"
    state = {"robot_description": robot_description(values["namespace"], with_control), "publish_frequency": 50.0}
    nodes = [
        Process("robot_state_publisher", "robot_state_publisher", None, state, (), own_tf, optional=not with_control)
    ]
    if values["rviz"] == "true":
        nodes.append(Process("rviz2", "rviz2", None, {}, ("-d", str(CONFIG / "arm.rviz")), own_tf, optional=True))
    if with_control:
        file = str(CONFIG / "ros2_controllers.yaml")
        manager = Process("controller_manager", "ros2_control_node", ros_arguments=("--params-file", file))
        spawn = ("joint_trajectory_controller", "--controller-manager", "controller_manager", "--param-file", file)
        nodes += [manager, Process("controller_manager", "spawner", arguments=spawn)]
    return nodes


def plan(given: Mapping[str, str]) -> Plan:
    """Raises LaunchError for bad arguments. The nodes themselves check the arm, the files and the controller's name."""
    values = checked_arguments(given)
    processes, notes = _our_nodes(values), []
    for process in _upstream_nodes(values):
        if process.installed_at():
            processes.append(process)
        elif process.optional:
            notes.append(f"{process.package} is not installed, so it is left out")
        else:
            raise LaunchError(f"ros2_control:=true needs the ROS package {process.package}: see docs/ros.md")
    if values["network"] == "subnet":
        notes.append("network:=subnet: any machine on this subnet can move the arm. SROS 2 can restrict that.")
    # Threads for 6-by-6 matrices would only spin, on the cores that the loop needs.
    environment = network_environment(values["network"], os.environ) | {"OPENBLAS_NUM_THREADS": "1"}
    return Plan(processes, values["namespace"], environment, notes)
