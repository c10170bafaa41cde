"""The arm's links as a MuJoCo model."""

import mujoco
import numpy as np

from so101_description import URDF_PATH
from so101_description.geometry import MOVING_LINKS, TIP_OFFSET
from so101_driver.sim.figures import Attachment

# Points that the table can touch: a link, and a position in its frame in m.
_PROBES = (
    ("gripper_link", tuple(TIP_OFFSET)),
    ("moving_jaw_so101_v1_link", (-0.006, -0.08, 0.019)),
    ("wrist_link", (0.0, 0.0, 0.018)),
    ("lower_arm_link", (0.0, 0.0, 0.018)),
)


def link_spec(attachments: tuple[Attachment, ...] = ()) -> mujoco.MjSpec:
    """The URDF with no contacts or joint limits of MuJoCo's, and an empty `payload` body at the fingertip."""
    spec = mujoco.MjSpec.from_file(str(URDF_PATH))
    spec.compiler.fusestatic = False
    spec.compiler.discardvisual = False
    spec.option.timestep = 0.001
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT | mujoco.mjtDisableBit.mjDSBL_LIMIT
    spec.body("gripper_frame_link").add_body(name="payload", mass=1e-9, inertia=[1e-12] * 3, ipos=[0, 0, 0])
    for each in attachments:
        carrier = spec.body(MOVING_LINKS[each.joint].attrib["name"])
        carrier.add_body(pos=each.position, mass=each.mass, inertia=[1e-12] * 3, ipos=[0, 0, 0])
    for link, position in _PROBES:
        spec.body(link).add_site(pos=position, group=4)
    return spec


def probe_joints(model: mujoco.MjModel) -> np.ndarray:
    """For each probe, the index of the last joint that moves it."""
    return model.body_jntadr[model.site_bodyid].astype(np.int64)
