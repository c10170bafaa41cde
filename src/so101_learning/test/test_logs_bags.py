"""Bags that we did not write. They come from the rosbags library, which shares no code with our recorder."""

import shutil
import sqlite3

import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from so101_description import JOINTS, So101Error
from so101_learning.logs import read_logs, read_motion

TYPES = get_typestore(Stores.ROS2_JAZZY)
JOINT_STATE = "sensor_msgs/msg/JointState"
TIME = np.arange(400) / 100
GOAL = np.sin(np.outer(TIME, np.arange(1, 7)))
POSITION = 0.9 * GOAL
EPOCH = 1_800_000_000 * 10**9
STORAGES = pytest.mark.parametrize("storage", list(StoragePlugin), ids=lambda storage: storage.name)


def topic(name, values, time=TIME, names=JOINTS, stamped=True, shuffle=False, little_endian=True):
    """Messages (received, topic, CDR), each received 2 ms after its stamp."""
    random, known = np.random.default_rng(0), TYPES.types
    stamped = np.resize(stamped, len(time))
    for row, (seconds, position) in enumerate(zip(time, values, strict=True)):
        stamp = EPOCH + round(seconds * 1e9)
        order = random.permutation(len(names)) if shuffle else np.arange(len(names))
        time_ = known["builtin_interfaces/msg/Time"](*divmod(stamp * int(stamped[row]), 10**9))
        header = known["std_msgs/msg/Header"](time_, "base_link"[: row % 10] if shuffle else "")
        velocity = np.zeros(len(names) * (row % 2 if shuffle else 0))
        message = known[JOINT_STATE](
            header, [names[at] for at in order], position[order], velocity, position[order] / 2
        )
        yield stamp + 2 * 10**6, name, bytes(TYPES.serialize_cdr(message, JOINT_STATE, little_endian=little_endian))


def arm(namespace="", rows=slice(None), scale=1.0, **options):
    readings = topic(f"{namespace}/joint_states", scale * POSITION[rows], TIME[rows], **options)
    return sorted([*readings, *topic(f"{namespace}/applied_goal", scale * GOAL[rows], TIME[rows], **options)])


def write_bag(path, messages, storage=StoragePlugin.MCAP, compression=CompressionMode.NONE):
    writer = Writer(path, version=9, storage_plugin=storage)
    writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        names = {name for _, name, _ in messages}
        connections = {name: writer.add_connection(name, JOINT_STATE, typestore=TYPES) for name in names}
        writer.write(writer.add_connection("/camera", "std_msgs/msg/Empty", typestore=TYPES), EPOCH, b"\0\1\0\0\0")
        for received, name, data in messages:
            writer.write(connections[name], received, data)
    return path


def assert_is_the_arm(log, rows=slice(None)):
    for found, expected in ((log.time, TIME), (log.goal, GOAL), (log.position, POSITION)):
        np.testing.assert_allclose(found, expected[rows], atol=1e-9)


@pytest.mark.parametrize(
    ("storage", "compression"),
    [(s, c) for s in StoragePlugin for c in CompressionMode if (s.name, c.name) != ("SQLITE3", "STORAGE")],
    ids=lambda value: value.name,
)
def test_every_storage_and_compression(tmp_path, storage, compression):
    (log,) = read_logs([write_bag(tmp_path / "bag", arm(), storage, compression)])
    assert_is_the_arm(log)
    assert log.name == str(tmp_path / "bag") and log.load == pytest.approx(POSITION / 2) and log.arm is None


@pytest.mark.parametrize(
    "options",
    [
        {"shuffle": True},
        {"little_endian": False},
        {"stamped": False},
        {"stamped": [False] + [True] * 50},
        {"names": [f"follower/{joint}_joint" for joint in JOINTS]},
        {"names": "123456"},
        {"namespace": "/lab/follower"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_messages_as_other_stacks_send_them(tmp_path, options):
    assert_is_the_arm(*read_logs([write_bag(tmp_path / "bag", arm(**options))]))


def test_messages_that_real_rclpy_serialised(tmp_path):
    serialization = pytest.importorskip("rclpy.serialization", reason="rclpy is not installed")
    joint_state = pytest.importorskip("sensor_msgs.msg").JointState
    messages = [
        (received, name, serialization.serialize_message(serialization.deserialize_message(data, joint_state)))
        for received, name, data in arm(shuffle=True)
    ]
    assert_is_the_arm(*read_logs([write_bag(tmp_path / "bag", messages)]))


@STORAGES
def test_a_split_bag_is_one_log(tmp_path, storage):
    (tmp_path / "bag").mkdir()
    for part in range(12):
        source = write_bag(tmp_path / "part", arm(rows=slice(34 * part, 34 * part + 34)), storage)
        (file,) = source.glob("part.*")
        file.rename(tmp_path / "bag" / f"bag_{part}{file.suffix}")
        shutil.rmtree(source)
    assert_is_the_arm(*read_logs([tmp_path / "bag"]))


@pytest.mark.parametrize(
    ("storage", "compression"), [("MCAP", "NONE"), ("MCAP", "STORAGE"), ("MCAP", "FILE"), ("SQLITE3", "NONE")]
)
def test_a_bag_cut_short_gives_what_it_has(tmp_path, caplog, storage, compression):
    time = np.arange(3000) / 100
    position = np.sin(np.outer(time, np.arange(1, 7)))
    messages = sorted([*topic("/joint_states", position, time), *topic("/goal", position, time)])
    bag = write_bag(tmp_path / "bag", messages, StoragePlugin[storage], CompressionMode[compression])
    (bag / "metadata.yaml").unlink()
    (file,) = bag.iterdir()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 5])
    (log,) = read_logs([bag])
    assert len(log.time) > 600 and (log.position == position[: len(log.time)]).all()
    assert "cut short" in caplog.text


def test_messages_in_the_write_ahead_log_of_a_killed_recorder_are_read(tmp_path):
    (file,) = write_bag(tmp_path / "bag", arm(), StoragePlugin.SQLITE3).glob("*.db3")
    database = sqlite3.connect(file, isolation_level=None)
    database.executescript(
        "CREATE TEMP TABLE late AS SELECT * FROM messages WHERE id > 99; DELETE FROM messages WHERE id > 99"
    )
    database.executescript("PRAGMA journal_mode=WAL; INSERT INTO messages SELECT * FROM late")
    shutil.copytree(tmp_path / "bag", tmp_path / "killed")
    database.close()
    assert_is_the_arm(*read_logs([tmp_path / "killed"]))


def test_each_arm_of_a_bag_is_a_log_and_a_leader_is_none(tmp_path):
    messages = sorted([*arm("/left"), *arm("/right", scale=0.5), *topic("/leader/joint_states", GOAL)])
    bag = write_bag(tmp_path / "bag", messages)
    left, right = read_logs([bag])
    assert_is_the_arm(left)
    assert right.name == f"{bag}#right" and read_motion(right.name).positions == pytest.approx(GOAL / 2)
    with pytest.raises(So101Error, match=r"not one motion.*bag#left"):
        read_motion(bag)


def test_slower_goals_stay_in_force_and_joints_published_apart_are_joined(tmp_path):
    goals = topic("/joint_commands", GOAL[10::5], TIME[10::5] - 0.003)
    readings = [
        *topic("/joint_states", POSITION, names=JOINTS[:5]),
        *topic("/joint_states", POSITION[:, 5:], names=JOINTS[5:]),
    ]
    (log,) = read_logs([write_bag(tmp_path / "bag", sorted([*goals, *readings]))])
    assert (log.position == POSITION[10:]).all() and (log.goal == GOAL[10::5].repeat(5, axis=0)).all()
    assert log.load is None


BAD = {
    "degrees": lambda: arm(scale=57.3),
    "lacks the joint gripper": lambda: arm(names=JOINTS[:5]),
    "names a joint twice": lambda: arm(names=[*JOINTS[:5], "left_elbow_flex"]),
    "runs backwards": lambda: arm(rows=slice(200, None)) + arm(rows=slice(200)),
    "never moves": lambda: arm(scale=0.0),
    "applied_goal.*its topics are /camera, /joint_states": lambda: list(topic("/joint_states", POSITION)),
    "do not overlap": lambda: [*topic("/joint_states", POSITION), *topic("/goal", GOAL, TIME + 100)],
    "damaged message": lambda: [(received, name, data[:50]) for received, name, data in arm()],
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_bag_is_refused_with_its_name_and_the_cause(tmp_path, cause):
    with pytest.raises(So101Error, match=f"monday: .*{cause}"):
        read_logs([write_bag(tmp_path / "monday", BAD[cause]())])


@STORAGES
def test_damage_anywhere_gives_a_log_or_a_message(tmp_path, storage):
    (file,) = write_bag(tmp_path / "bag", arm(rows=slice(30)), storage).glob("bag.*")
    whole, random, outcomes = file.read_bytes(), np.random.default_rng(0), set()
    for at in [0, *random.integers(0, len(whole), 60)]:
        for content in (whole[:at], whole[:at] + random.bytes(8) + whole[at + 8 :]):
            file.write_bytes(content)
            try:
                outcomes.add(len(read_logs([file])))
            except So101Error as error:
                outcomes.add(str(file) in str(error) and "named")
    assert outcomes == {1, "named"}
