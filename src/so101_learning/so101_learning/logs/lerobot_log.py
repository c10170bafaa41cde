"""Logs from LeRobot data sets, v2 and v3: one for each episode and arm. Images are never read."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from so101_description import GRIPPER, JOINTS, Array, So101Error
from so101_learning.logs.lerobot_units import to_radians
from so101_learning.logs.log import Log, checked_log

_FEATURES = {"goal": "action", "position": "observation.state"}
_LEAST_LAG = 0.025  # s; a bare servo shows about 0.08
_LEGACY_PREFIX = "main_"  # names from before June 2025, when zero was the outstretched arm

_logger = logging.getLogger(__name__)


def _read_info(root: Path) -> dict[str, Any]:
    path = root / "meta" / "info.json"
    try:
        info = json.loads(path.read_text("utf-8-sig", errors="replace"))
    except ValueError as error:
        raise So101Error(f"{path} is not JSON in UTF-8: {error}") from error
    features = info.get("features") if isinstance(info, dict) else None
    for feature in _FEATURES.values():
        if not isinstance(features, dict) or not isinstance(features.get(feature), dict):
            raise So101Error(f"{path} lists no feature {feature}: a log needs action and observation.state")
    return dict(info)


def _arms(root: Path, feature: str, names: Any, width: int) -> dict[str, list[int]]:
    """Each arm's six columns, by the prefix of its names (left_, right_, or none)."""
    if isinstance(names, dict):
        names = next(iter(names.values()), None)
    if not names and width == len(JOINTS):
        return {"": list(range(width))}
    if not isinstance(names, list) or len(names) != width:
        raise So101Error(f"{root}: {feature} has {width} columns, but meta/info.json names {names}")
    plain = [str(name).strip().lower().removesuffix(".pos") for name in names]
    prefixes = {name.removesuffix(joint) for name in plain for joint in JOINTS[:GRIPPER] if name.endswith(joint)}
    for prefix in prefixes or {""}:
        if missing := [prefix + joint for joint in JOINTS if prefix + joint not in plain]:
            raise So101Error(f"{root}: {feature} lacks the joint {', '.join(missing)}; it names {', '.join(plain)}")
    return {prefix: [plain.index(prefix + joint) for joint in JOINTS] for prefix in sorted(prefixes)}


def _read_file(path: Path) -> dict[str, Array]:
    wanted = [*_FEATURES.values(), "timestamp", "episode_index"]
    try:
        with pq.ParquetFile(path) as file:
            if missing := [column for column in wanted if column not in file.schema_arrow.names]:
                raise So101Error(f"{path} has no column {', '.join(missing)}")
            table = file.read(wanted, use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise So101Error(
            f"{path} is not a whole Parquet file. Did its download or recording finish? ({error})"
        ) from error
    columns = {}
    for name in wanted if table.num_rows else []:
        column = table[name]
        if pa.types.is_nested(column.type):
            if column.null_count or pc.count_distinct(pc.list_value_length(column)).as_py() != 1:
                raise So101Error(f"{path}: the rows of {name} differ in length")
            column = pc.list_flatten(column)
        columns[name] = column.to_numpy().astype(float).reshape(table.num_rows, -1)
    return columns


def _read_files(root: Path, files: list[Path]) -> dict[str, Array]:
    parts = [part for part in map(_read_file, files) if part]
    if not parts:
        raise So101Error(f"{root}: there are no frames under data/")
    if len({tuple(values.shape[1] for values in part.values()) for part in parts}) > 1:
        raise So101Error(f"{root}: its files differ in their number of joints")
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _lag(logs: list[Log]) -> float:
    """How long the next frame's readings trail the actions, s, by least squares; NaN if nothing moves."""
    sums = np.zeros(2)
    for log in logs:
        speed = np.gradient(log.position[:, :GRIPPER], log.time, axis=0)[1:]
        sums += np.nansum(speed * (log.goal[:-1] - log.position[1:])[:, :GRIPPER]), np.nansum(speed**2)
    return float(sums[0] / sums[1]) if sums[1] > 1 else np.nan


def read_dataset(path: Path) -> list[Log]:
    """`path` is a data set's folder, or one of its Parquet files."""
    root = next((folder for folder in (path, *path.absolute().parents) if (folder / "meta/info.json").is_file()), None)
    if root is None:
        raise So101Error(f"{path} is not inside a LeRobot data set: no folder above it has meta/info.json")
    info = _read_info(root)
    frames = _read_files(root, [path] if path.is_file() else sorted((root / "data").rglob("[!.]*.parquet")))
    arms = {
        kind: _arms(root, feature, info["features"][feature].get("names"), frames[feature].shape[1])
        for kind, feature in _FEATURES.items()
    }
    if arms["goal"].keys() != arms["position"].keys():
        raise So101Error(f"{root}: action and observation.state name different arms")

    order = frames["episode_index"][:, 0].argsort(kind="stable")
    episodes, starts = np.unique(frames["episode_index"][order, 0], return_index=True)
    logs = []
    for prefix in arms["position"]:
        raw = {kind: frames[feature][:, arms[kind][prefix]] for kind, feature in _FEATURES.items()}
        if prefix == _LEGACY_PREFIX and np.nanmax(np.abs(raw["position"][:, 1:3])) > 120:
            raise So101Error(f"{root} uses LeRobot's calibration from before June 2025, whose zeros are unknown here")
        convert = to_radians(root, raw["position"])
        for episode, rows in zip(episodes, np.split(order, starts[1:]), strict=True):
            name = f"{path}#{prefix if len(arms['position']) > 1 else ''}{episode:.0f}"
            if len(rows) < 2:
                _logger.warning("left out %s: it has one frame", name)
                continue
            columns = {kind: convert(values[rows]) for kind, values in raw.items()}
            logs.append(checked_log(name, frames["timestamp"][rows, 0], columns, "frame {}".format))
    controlled = _lag(logs) < _LEAST_LAG
    return [replace(log, goals_are_targets=controlled) for log in logs]
