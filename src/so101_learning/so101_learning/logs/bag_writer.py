"""Writes a rosbag2 folder in mcap, such that what was flushed survives a kill. The writer of rosbags does not."""

import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import CompressionType, Writer

from so101_description import JOINTS, ArmInfo, Array
from so101_learning.logs.bag_messages import ARM, CONTROLLER, GOALS, JOINT_STATE, READINGS, STRING, TARGETS, types

FLUSHES_PER_FILE = 7200  # half an hour; a file's index stays in memory until it is closed
_TOPICS = {READINGS: JOINT_STATE, GOALS: JOINT_STATE, TARGETS: JOINT_STATE, CONTROLLER: STRING, ARM: STRING}
_TOPIC_OF = {"position": READINGS, "goal": GOALS, "target": TARGETS}
_WALL_CLOCK = 1e9  # s; earlier times are on a clock of the caller's own
_NONE = np.empty(0)


class BagWriter:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._counts: Counter[str] = Counter()
        self._spans: list[list[int]] = []  # of each file: first stamp, last stamp (ns), messages
        self._epoch: int | None = None
        self._texts: dict[str, str] = {}  # by topic; they wait for a stamp
        self._flushes = 0
        self._open_file()

    def describe(self, controller: str | None, arm: ArmInfo | None) -> None:
        if controller:
            self._texts[CONTROLLER] = controller
        if arm:
            self._texts[ARM] = arm.model_dump_json()

    def add(self, kind: str, seconds: float, values: Array, speed: Array | None, load: Array | None) -> None:
        if self._epoch is None:
            self._epoch = 0 if seconds > _WALL_CLOCK else time.time_ns() - round(seconds * 1e9)
        stamp = self._epoch + round(seconds * 1e9)
        if self._flushes >= FLUSHES_PER_FILE:
            self._close_file()
            self._open_file()
        known = types().types
        while self._texts:
            topic, text = self._texts.popitem()
            self._write(topic, stamp, known[STRING](text))
        header = known["std_msgs/msg/Header"](known["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9)), "")
        extras = (_NONE if extra is None else extra for extra in (speed, load))
        self._write(_TOPIC_OF[kind], stamp, known[JOINT_STATE](header, list(JOINTS), values, *extras))

    def flush(self) -> None:
        self._writer.flush()
        self._flushes += self._spans[-1][2] > 0
        if self._flushes % 4 == 1:
            self._write_metadata()

    def close(self) -> None:
        self._close_file()
        self._write_metadata()
        if not self._counts:  # a start that failed must not use up the name
            for name in (self._file_name(0), "metadata.yaml"):
                (self._folder / name).unlink()

    def abandon(self) -> None:
        self._file.close()

    def _write(self, topic: str, stamp: int, message: Any) -> None:
        data = bytes(types().serialize_cdr(message, _TOPICS[topic]))
        self._writer.add_message(self._channels[topic], stamp, data, stamp)
        first, last, count = self._spans[-1]
        self._spans[-1] = [min(first, stamp) if count else stamp, max(last, stamp), count + 1]
        self._counts[topic] += 1

    def _file_name(self, number: int) -> str:
        return f"{self._folder.resolve().name}_{number}.mcap"

    def _open_file(self) -> None:
        self._file = (self._folder / self._file_name(len(self._spans))).open("xb")
        self._spans.append([0, 0, 0])
        self._flushes = 0
        self._writer = Writer(self._file, compression=CompressionType.ZSTD)
        self._writer.start(profile="ros2")
        schemas = {
            name: self._writer.register_schema(
                name, "ros2msg", types().generate_msgdef(name, ros_version=2)[0].encode()
            )
            for name in (JOINT_STATE, STRING)
        }
        self._channels = {
            topic: self._writer.register_channel(f"/{topic}", "cdr", schemas[name], {"offered_qos_profiles": ""})
            for topic, name in _TOPICS.items()
        }
        self._write_metadata()

    def _close_file(self) -> None:
        self._writer.finish()
        self._file.close()

    def _write_metadata(self) -> None:
        """Version 5, which every ROS 2 since Humble reads. JSON is YAML too."""

        def extent(first: int, last: int, count: int) -> dict[str, Any]:
            start = {"nanoseconds_since_epoch": first}
            return {"starting_time": start, "duration": {"nanoseconds": last - first}, "message_count": count}

        names = [self._file_name(number) for number in range(len(self._spans))]
        format_ = {"serialization_format": "cdr", "offered_qos_profiles": ""}
        information = {
            "version": 5,
            "storage_identifier": "mcap",
            **extent(self._spans[0][0], max(span[1] for span in self._spans), self._counts.total()),
            "topics_with_message_count": [
                {"topic_metadata": {"name": f"/{topic}", "type": name, **format_}, "message_count": self._counts[topic]}
                for topic, name in _TOPICS.items()
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": names,
            "files": [{"path": name, **extent(*span)} for name, span in zip(names, self._spans, strict=True)],
        }
        draft = self._folder / ".metadata.yaml"
        draft.write_text(json.dumps({"rosbag2_bagfile_information": information}, ensure_ascii=False), "utf-8")
        draft.replace(self._folder / "metadata.yaml")
