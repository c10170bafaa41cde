"""Recording: what is kept, and what happens when the process or the disk fails."""

import importlib.util
import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from so101_description import JOINTS, ArmInfo, So101Error
from so101_learning.logs import Recorder, bag_writer, read_logs, recorder

ARM = ArmInfo(voltage=11.9, profile="my_arm")
TIME = np.cumsum(np.random.default_rng(0).uniform(0.008, 0.02, 600))  # a loop that misses its rate
TIME -= TIME[0]
TARGET = np.sin(np.outer(TIME, np.arange(1, 7)))
GOAL, POSITION, LOAD = 1.1 * TARGET, 0.9 * TARGET, 0.2 * TARGET
POSITION[7, 2] = np.nan
FORMATS = pytest.mark.parametrize("name", ["run", "run.csv"])
TOPICS = ("/joint_states", "/applied_goal", "/arm_controller/reference")

# Prints how many rows it has recorded, ten times a second.
LOOP = """
import resource, signal, sys, time
import numpy as np
from so101_learning.logs import Recorder
recorder = Recorder(sys.argv[1], "phys")
if sys.argv[2:]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
for row in range(30_000):
    q = np.sin(row / 100 + np.arange(6))
    recorder.record(row / 100, q, q, q)
    if row % 10 == 0:
        print(row, flush=True)
    if recorder.error:
        recorder.record(row / 100, q, q, q)
        recorder.close()
        sys.exit(0)
    time.sleep(0.01)
"""


def record(path):
    with Recorder(path, "phys", ARM) as taken:
        reused = np.empty(6)
        for row, time in enumerate(TIME):
            reused[:] = POSITION[row]
            taken.record(time, reused, GOAL[row], TARGET[row], LOAD[row])
    assert (taken.error, taken.rows, taken.dropped) == (None, len(TIME), 0)
    return path


def assert_is_the_run(path, controller="phys"):
    (log,) = read_logs([path])
    for field, expected in {"time": TIME, "goal": GOAL, "position": POSITION, "target": TARGET, "load": LOAD}.items():
        np.testing.assert_allclose(getattr(log, field), expected, atol=1e-5)
    assert (log.controller, log.arm) == (controller, ARM)


@FORMATS
def test_a_run_comes_back_with_its_true_times(tmp_path, name):
    assert_is_the_run(record(tmp_path / "new" / name))


@FORMATS
def test_topics_that_arrive_apart_are_joined_and_a_switch_of_controller_is_kept(tmp_path, name):
    with Recorder(tmp_path / name) as taken:
        for row in range(len(TIME) + 3):
            if row < len(TIME):
                taken.reading(1.8e9 + TIME[row], POSITION[row].tolist(), [], LOAD[row])
            if row >= 3:
                taken.target(1.8e9 + TIME[row - 3], TARGET[row - 3])
                taken.goal(1.8e9 + TIME[row - 3], GOAL[row - 3])
            taken.describe("pi" if row < 590 else "phys", ARM if row == 5 else None)
    (log,) = read_logs([tmp_path / name])
    np.testing.assert_allclose([log.goal, log.target, log.position], [GOAL, TARGET, POSITION], atol=1e-5)
    assert (log.controller, log.arm) == ("pi+phys", ARM)


@FORMATS
def test_rows_with_the_torque_off_are_left_out_and_a_lost_goal_is_not(tmp_path, name):
    with Recorder(tmp_path / name, "phys", ARM) as taken:
        for row in range(600):
            taken.reading(row / 100, POSITION[row])
            if 100 <= row < 400 and row != 200:
                taken.goal(row / 100, GOAL[row])
    (log,) = read_logs([tmp_path / name])
    assert 300 <= len(log.time) <= 320 and log.goal[[0, 100]] == pytest.approx(GOAL[[100, 199]], abs=1e-5)


def test_another_library_opens_the_bag_and_finds_nonzero_increasing_stamps(tmp_path):
    with AnyReader([record(tmp_path / "run")]) as reader:
        assert reader.duration / 1e9 == pytest.approx(TIME[-1])
        for topic in TOPICS:
            assert reader.topics[topic].msgcount == len(TIME)
            messages = [
                reader.deserialize(data, c.msgtype) for c, _, data in reader.messages(reader.topics[topic].connections)
            ]
            stamps = np.array([message.header.stamp.sec + message.header.stamp.nanosec / 1e9 for message in messages])
            assert stamps[0] > 1e9 and stamps - stamps[0] == pytest.approx(TIME, abs=1e-6)
            assert messages[0].name == list(JOINTS)


def test_real_rclpy_decodes_the_messages(tmp_path):
    serialization = pytest.importorskip("rclpy.serialization", reason="rclpy is not installed")
    joint_state = pytest.importorskip("sensor_msgs.msg").JointState
    with AnyReader([record(tmp_path / "run")]) as reader:
        *_, (_, _, data) = reader.messages(reader.topics["/joint_states"].connections)
    message = serialization.deserialize_message(bytes(data), joint_state)
    assert list(message.position) == POSITION[-1].tolist() and list(message.effort) == LOAD[-1].tolist()


@pytest.mark.skipif(not importlib.util.find_spec("rosbag2_py"), reason="rosbag2_py comes only with a ROS 2 install")
def test_rosbag2_py_opens_the_bag(tmp_path):
    import rosbag2_py

    reader = rosbag2_py.SequentialReader()
    reader.open(rosbag2_py.StorageOptions(uri=str(record(tmp_path / "run"))), rosbag2_py.ConverterOptions("", ""))
    topics = []
    while reader.has_next():
        topics.append(reader.read_next()[0])
    assert [topics.count(topic) for topic in TOPICS] == [len(TIME)] * 3


@pytest.mark.skipif(
    not (shutil.which("ros2") and importlib.util.find_spec("ros2bag")),
    reason="ros2 bag comes only with a ROS 2 install",
)
def test_ros2_bag_describes_and_converts_the_bag(tmp_path):
    bag = record(tmp_path / "run")
    info = subprocess.run(["ros2", "bag", "info", bag], capture_output=True, text=True, check=True).stdout
    assert all(topic in info for topic in TOPICS) and str(3 * len(TIME) + 2) in info
    (tmp_path / "out.yaml").write_text(
        f"output_bags: [{{uri: {tmp_path}/copy, storage_id: sqlite3, all_topics: true}}]"
    )
    subprocess.run(["ros2", "bag", "convert", "-i", bag, "-o", tmp_path / "out.yaml"], check=True)
    assert_is_the_run(tmp_path / "copy")


def test_a_long_bag_is_split(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_writer, "FLUSHES_PER_FILE", 2)
    writer = bag_writer.BagWriter(tmp_path / "run")
    writer.describe("phys", ARM)
    for row, time in enumerate(TIME):
        writer.add("position", time, POSITION[row], None, LOAD[row])
        writer.add("goal", time, GOAL[row], None, None)
        writer.add("target", time, TARGET[row], None, None)
        if row % 25 == 24:
            writer.flush()
    writer.close()
    assert len(list((tmp_path / "run").glob("*.mcap"))) == 12
    assert_is_the_run(tmp_path / "run")
    with AnyReader([tmp_path / "run"]) as reader:
        assert sum(1 for _ in reader.messages()) == reader.message_count == 3 * len(TIME) + 2


@FORMATS
def test_nothing_is_overwritten(tmp_path, name):
    Recorder(tmp_path / name, "pi").close()  # it recorded nothing, so the name is still free
    record(tmp_path / name)
    with pytest.raises(So101Error, match="exists already"):
        Recorder(tmp_path / name)
    assert_is_the_run(tmp_path / name)


def test_a_place_that_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(So101Error, match="cannot record"):
        Recorder(tmp_path / "file" / "run")


@FORMATS
@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_recorder_loses_under_a_second(tmp_path, name, death):
    with subprocess.Popen([sys.executable, "-c", LOOP, tmp_path / name], stdout=subprocess.PIPE) as loop:
        recorded = next(int(line) for line in loop.stdout if int(line) >= 200)
        loop.send_signal(death)
    assert len(read_logs([tmp_path / name])[0].time) > recorded - (100 if death == signal.SIGKILL else 1)


@FORMATS
def test_a_disk_that_takes_no_more_stops_the_recording_and_not_the_loop(tmp_path, name):
    loop = subprocess.run([sys.executable, "-c", LOOP, tmp_path / name, "limited"], capture_output=True, text=True)
    assert loop.returncode == 0 and "stopped: File too large" in loop.stderr and "Traceback" not in loop.stderr
    assert len(read_logs([tmp_path / name])[0].time) > 30


def test_a_stalled_disk_costs_messages_and_never_blocks_the_loop(tmp_path, monkeypatch):
    disk = threading.Event()
    monkeypatch.setattr(bag_writer.BagWriter, "describe", lambda *_: disk.wait())
    monkeypatch.setattr(recorder, "MAX_QUEUE", 300)
    with Recorder(tmp_path / "run", "phys") as taken:
        for row, time in enumerate(TIME):
            taken.record(time, POSITION[row], GOAL[row], TARGET[row])
        taken.goal(np.nan, [1.0])
        disk.set()
    assert taken.dropped >= 1501 and len(read_logs([tmp_path / "run"])[0].time) == 100
