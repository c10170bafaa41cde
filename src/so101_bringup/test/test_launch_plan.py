"""What the launch arguments call for."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ruamel.yaml import YAML

import so101_bringup
import so101_network
from so101_bringup.launch_plan import ARGUMENTS, CONFIG, LaunchError, plan
from so101_description import JOINTS

UPSTREAM = ("robot_state_publisher/robot_state_publisher", "rviz2/rviz2", "controller_manager/ros2_control_node")


@pytest.fixture(autouse=True)
def prefix(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    return tmp_path


def by_executable(**arguments):
    return {process.executable: process for process in plan(arguments).processes}


def test_by_default_a_simulated_arm_runs_phys_for_this_machine_only():
    nodes = by_executable()
    assert set(nodes) == {"driver", "arm_controller"}
    assert nodes["driver"].parameters["port"] == "" and nodes["arm_controller"].parameters["controller"] == "phys"
    assert plan({}).environment["SO101_NETWORK"] == "local"
    assert "any machine" in plan({"network": "subnet"}).notes[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"controler": "pi"}, "Did you mean controller"),
        ({"sim": "true", "port": "/dev/ttyACM0"}, "not both"),
        ({"sim": "False"}, "needs a port"),
        ({"rate": "fast"}, "number of Hz"),
        ({"rate": "nan"}, "number of Hz"),
        ({"network": "all"}, "local, subnet"),
        ({"namespace": "left-arm"}, "only letters"),
        ({"ros2_control": "true"}, "needs the ROS package"),
        ({"ros2_control": "true", "leader_port": "/dev/ttyACM1"}, "choose one"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, cause):
    with pytest.raises(LaunchError, match=cause):
        plan(arguments)


def test_text_stays_text():
    line = by_executable(calibration="007", record="my: runs/#1")["driver"].command_line("left")
    assert 'calibration:="007"' in line and "__ns:=/left" in line and "wait_for_recorder:=true" in line


def test_ros2_control_sends_its_commands_to_the_target_topic(prefix):
    for name in (*UPSTREAM, "controller_manager/spawner"):
        (prefix / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / "lib" / name).touch()
    nodes = by_executable(ros2_control="true", rviz="true", namespace="/left/")
    assert {"ros2_control_node", "spawner", "rviz2"} < set(nodes)
    system = ElementTree.fromstring(nodes["robot_state_publisher"].parameters["robot_description"]).find("ros2_control")
    assert {param.get("name"): param.text for param in system.iter("param")} == {
        "joint_commands_topic": "/left/arm_controller/target",
        "joint_states_topic": "/left/joint_states",
        "trigger_joint_command_threshold": "-1",
    }
    assert [joint.get("name") for joint in system.iter("joint")] == list(JOINTS)
    controllers = YAML().load(CONFIG / "ros2_controllers.yaml")
    assert controllers[f"/**/{nodes['spawner'].arguments[0]}"]["ros__parameters"]["joints"] == list(JOINTS)
    assert YAML().load(Path(nodes["rviz2"].arguments[1]))["Visualization Manager"]["Displays"]


def test_the_plan_needs_only_the_standard_library():
    folders = [str(Path(package.__file__).parents[1]) for package in (so101_bringup, so101_network)]
    script = "from so101_bringup.launch_plan import plan; plan({})"
    subprocess.run([sys.executable, "-S", "-c", script], env={"PYTHONPATH": os.pathsep.join(folders)}, check=True)


def test_every_argument_is_in_the_manual():
    manual = (Path(__file__).parents[3] / "docs" / "ros.md").read_text()
    assert [name for name in ARGUMENTS if f"`{name}`" not in manual] == []
