"""The URDF that robot_state_publisher serves. Like the launch plan, it imports only the standard library."""

import importlib.util
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement


def robot_description(namespace: str, ros2_control: bool) -> str:
    """With `ros2_control`, it has a hardware plugin whose commands are the controller node's targets."""
    package = importlib.util.find_spec("so101_description")
    assert package is not None and package.origin is not None
    robot = ElementTree.parse(Path(package.origin).with_name("so101.urdf")).getroot()
    if ros2_control:
        system = SubElement(robot, "ros2_control", name="so101", type="system")
        hardware = SubElement(system, "hardware")
        SubElement(hardware, "plugin").text = "joint_state_topic_hardware_interface/JointStateTopicSystem"
        prefix = f"/{namespace}".rstrip("/")
        for name, value in (
            ("joint_commands_topic", f"{prefix}/arm_controller/target"),
            ("joint_states_topic", f"{prefix}/joint_states"),
            ("trigger_joint_command_threshold", "-1"),  # or the commands would stop whenever the arm is on target
        ):
            SubElement(hardware, "param", name=name).text = value
        for revolute in robot.findall("joint[@type='revolute']"):
            joint = SubElement(system, "joint", name=revolute.attrib["name"])
            SubElement(joint, "command_interface", name="position")
            # With no initial value, so that no controller can start from a pose that was never measured.
            for interface in ("position", "velocity", "effort"):
                SubElement(joint, "state_interface", name=interface)
    return ElementTree.tostring(robot, encoding="unicode")
