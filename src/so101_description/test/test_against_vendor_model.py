"""Our URDF and rigid-body terms against MuJoCo on the vendor's model."""

from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest

from so101_description import JOINTS, LOWER, UPPER, URDF_PATH
from so101_description.dynamics import INERTIA, PAYLOAD_INERTIA, PAYLOAD_TORQUE, TORQUE, path_terms
from so101_description.geometry import clearances, fingertip

RANDOM = np.random.default_rng(0)
POSES = RANDOM.uniform(LOWER, UPPER, (20, 6))
SPEEDS, ACCELERATIONS = RANDOM.normal(0, 2, (20, 6)), RANDOM.normal(0, 10, (20, 6))


def load(path, payload=0.0):
    robot = ElementTree.parse(path).getroot()
    for link in robot.findall("link"):
        for shape in link.findall("visual") + link.findall("collision"):
            link.remove(shape)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    spec.compiler.fusestatic = False
    spec.body("gripper_frame_link").add_body(mass=payload + 1e-12, inertia=[1e-12] * 3, ipos=[0, 0, 0])
    return spec.compile()


def terms(model):
    """Tip, M's diagonal and inverse-dynamics torque at each pose."""
    data, rows = mujoco.MjData(model), []
    for q, speed, acceleration in zip(POSES, SPEEDS, ACCELERATIONS, strict=True):
        data.qpos, data.qvel, data.qacc = q, speed, acceleration
        mujoco.mj_inverse(model, data)
        inertia = np.zeros((6, 6))
        mujoco.mj_fullM(model, data, inertia)
        rows.append((data.body("gripper_frame_link").xpos.copy(), np.diag(inertia), data.qfrc_inverse.copy()))
    return [np.array(column) for column in zip(*rows, strict=True)]


@pytest.fixture(params=["ours", "vendor"])
def urdf(request):
    if request.param == "ours":
        return URDF_PATH
    return request.getfixturevalue("shared_data") / "model" / "so101_new_calib.urdf"


def test_names_and_limits(urdf):
    model = load(urdf)
    assert tuple(model.joint(index).name for index in range(6)) == JOINTS
    np.testing.assert_allclose(model.jnt_range, np.c_[LOWER, UPPER])


def test_kinematics_inertia_and_torque(urdf):
    tip, inertia, torque = terms(load(urdf))
    ours = path_terms(POSES, SPEEDS, ACCELERATIONS)
    np.testing.assert_allclose(fingertip(POSES), tip, atol=1e-6)
    np.testing.assert_allclose(ours[:, INERTIA], inertia, atol=1e-7)
    np.testing.assert_allclose(ours[:, TORQUE], torque, atol=1e-5)


def test_payload_terms(urdf):
    _, inertia, torque = terms(load(urdf, payload=0.2))
    ours = path_terms(POSES, SPEEDS, ACCELERATIONS)
    np.testing.assert_allclose(ours[:, INERTIA] + 0.2 * ours[:, PAYLOAD_INERTIA], inertia, atol=1e-6)
    np.testing.assert_allclose(ours[:, TORQUE] + 0.2 * ours[:, PAYLOAD_TORQUE], torque, atol=1e-5)


def test_clearances_see_the_table_and_the_base():
    table, links = clearances(np.array([[0, 0, 0, 0, 0, 0], [0, 1.2, 0, 0.5, 0, 0], [0, -0.3, 1.6, 1.6, 0, 0]]))
    assert table[0] > 0.1 and links[0] > 0.05
    assert table[1] < 0
    assert links[2] < 0
