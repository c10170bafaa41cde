"""Joint names, limits and units. Arrays hold six joints in servo order, in radians in the URDF's frame."""

import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
ARM_JOINTS = JOINTS[:5]  # controlled; the gripper passes through
GRIPPER = 5
TICK = 2 * math.pi / 4096  # rad, one encoder step

URDF_PATH = Path(__file__).with_name("so101.urdf")
URDF = ElementTree.parse(URDF_PATH).getroot()


def _limits(side: str) -> Array:
    limits = np.array([float(URDF.findall(f"joint[@name='{name}']/limit")[0].attrib[side]) for name in JOINTS])
    limits.flags.writeable = False
    return limits


LOWER = _limits("lower")
UPPER = _limits("upper")
