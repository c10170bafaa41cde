"""Where the links are: frames, fingertip, and clearance from the table and from the arm itself."""

from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from so101_description.joints import JOINTS, URDF, Array


def numbers(element: Element, path: str, attribute: str) -> Array:
    """The numbers in one attribute of the URDF."""
    return np.array(element.findall(path)[0].attrib[attribute].split(), dtype=float)


_JOINTS = [URDF.findall(f"joint[@name='{name}']")[0] for name in JOINTS]
MOVING_LINKS = [URDF.findall(f"link[@name='{joint.findall('child')[0].attrib['link']}']")[0] for joint in _JOINTS]
JOINT_OFFSETS = np.array([numbers(joint, "origin", "xyz") for joint in _JOINTS])  # m, in the parent's frame
JOINT_ROTATIONS = Rotation.from_euler("xyz", [numbers(joint, "origin", "rpy") for joint in _JOINTS]).as_matrix()
TIP_LINK = 4
TIP_OFFSET = numbers(URDF, "joint[@name='gripper_frame_joint']/origin", "xyz")

# Each link is a row of balls between two points of its own frame: (link, start, end, radius in m).
_CAPSULES = (
    (0, (0.0, 0.0, 0.03), (-0.02, 0.0, -0.04), 0.04),  # the shoulder, and the base under it
    (1, (-0.03, 0.0, 0.018), (-0.1126, -0.028, 0.018), 0.022),
    (2, (0.0, 0.0, 0.018), (-0.1349, 0.005, 0.018), 0.022),
    (3, (0.0, 0.0, 0.018), (0.0, -0.06, 0.022), 0.026),
    (4, (0.005, 0.0, -0.015), (0.0, 0.0, -0.03), 0.03),
    (4, (-0.012, 0.0, -0.05), (-0.01, 0.0, -0.093), 0.01),
    (5, (-0.004, -0.02, 0.019), (-0.006, -0.072, 0.019), 0.01),
)
_BALLS_PER_CAPSULE = 4
_BALL_LINKS = np.repeat([capsule[0] for capsule in _CAPSULES], _BALLS_PER_CAPSULE)
_BALL_RADII = np.repeat([capsule[3] for capsule in _CAPSULES], _BALLS_PER_CAPSULE)
_BALL_CENTRES = np.concatenate([np.linspace(start, end, _BALLS_PER_CAPSULE) for _, start, end, _ in _CAPSULES])
# Nearer links are kept apart by the joint limits.
_PAIRS = np.nonzero(_BALL_LINKS[:, None] + 3 <= _BALL_LINKS[None, :])


def link_frames(q: Array) -> tuple[Array, Array]:
    """Rotations (..., 6, 3, 3) and origins (..., 6, 3) of the moving links in the base frame, for q of (..., 6)."""
    q = np.asarray(q, dtype=float)
    rotations, origins = np.empty((*q.shape, 3, 3)), np.empty((*q.shape, 3))
    rotation, origin = np.eye(3), np.zeros(3)
    for joint in range(6):
        turn = Rotation.from_rotvec(q[..., joint].reshape(-1, 1) * [0, 0, 1]).as_matrix().reshape(*q.shape[:-1], 3, 3)
        origin = origin + rotation @ JOINT_OFFSETS[joint]
        rotation = rotation @ JOINT_ROTATIONS[joint] @ turn
        rotations[..., joint, :, :], origins[..., joint, :] = rotation, origin
    return rotations, origins


def fingertip(q: Array) -> Array:
    """Position of `gripper_frame_link` in the base frame, m, shape (..., 3)."""
    rotations, origins = link_frames(q)
    return origins[..., TIP_LINK, :] + rotations[..., TIP_LINK, :, :] @ TIP_OFFSET


def clearances(q: Array) -> tuple[Array, Array]:
    """Least distance to the plane that the base stands on, and between links; m, each of shape (...)."""
    rotations, origins = link_frames(q)
    centres = origins[..., _BALL_LINKS, :] + (rotations[..., _BALL_LINKS, :, :] @ _BALL_CENTRES[..., None])[..., 0]
    table = (centres[..., 2] - _BALL_RADII)[..., _BALL_LINKS > 0].min(axis=-1)
    first, second = _PAIRS
    distances = np.linalg.norm(centres[..., first, :] - centres[..., second, :], axis=-1)
    return table, (distances - _BALL_RADII[first] - _BALL_RADII[second]).min(axis=-1)
