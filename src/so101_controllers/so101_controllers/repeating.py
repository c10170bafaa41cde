"""Iterative learning, as a layer over any controller."""

import logging

import numpy as np

from so101_controllers.controller import Controller, Tick
from so101_controllers.learned import repeats
from so101_controllers.learned.repeats import GRID, LEAD_IN, SAME_PATH, Lesson, mismatch, onset, sample_rows
from so101_controllers.learned.weights import NoWeights, load_weights, weights_path
from so101_controllers.trajectory import Trajectory
from so101_description import Array

_REST = 1.5  # s without moving that ends a run
_FADE = 0.1  # s over which a correction dies away once its motion is over, or turns out to be another


class Repeating(Controller):
    """Adds a correction to the targets of a motion that it has seen, and learns from each run of it.

    A run ends at a reset, when time starts again, after a rest, or when the same motion sets off once more.
    """

    def load(self) -> None:
        self.lessons: list[Lesson] = []
        self._run: list[Array] = []  # each tick's time, targets and errors
        folder, rate = self.profile.folder, 1 / self.period
        if folder is not None and weights_path(folder, self.name, rate).exists():
            try:
                self.lessons = repeats.from_weights(load_weights(self.profile, self.name, rate, self.arm.settings))
            except NoWeights as reason:
                logging.getLogger(__name__).warning("%s starts afresh: %s", self.name, reason)
        mismatch(np.zeros((2, 5)), np.zeros(1), np.zeros((1, 6)))  # compile now
        sample_rows(np.zeros((2, 5)), np.zeros(1))

    def start(self, q: Array) -> None:
        super().start(q)
        self._finish_run()
        self._rested_at = -np.inf
        self._correction, self._last_time = np.zeros((len(self._offsets), 5)), -np.inf

    def _finish_run(self) -> None:
        if len(self._run) > 1:
            run = np.array(self._run)
            repeats.learn_run(self.lessons, run[:, 0], np.ascontiguousarray(run[:, 1:7]), np.nan_to_num(run[:, 7:]))
        self._run, self._still, self._error = [], 0.0, np.zeros(5)
        self._candidates: list[tuple[Lesson, float]] | None = None  # with their start times; None before the onset

    def _recognise(self, tick: Tick, began: float) -> list[tuple[Lesson, float]]:
        times, targets = tick.time + self._offsets, tick.targets
        if isinstance(tick.reference, Trajectory):  # known in full, so all of it must match
            times = np.arange(tick.time, min(tick.reference.times[-1], tick.time + repeats.LONGEST) + GRID, 5 * GRID)
            targets = np.clip(tick.reference.sample(times), self._lower, self._upper)
        found = [(lesson, lesson.start_in(times, targets, began - LEAD_IN)) for lesson in self.lessons]
        return [(lesson, start) for lesson, start in found if start is not None]

    def _follow(self, tick: Tick, error: Array) -> None:
        times = tick.time + self._offsets
        still = np.abs(tick.targets[2, :5] - tick.targets[0, :5]).max() < 1e-3 * self.period
        self._still = self._still + tick.elapsed if still else 0.0
        setting_off = np.abs(tick.targets[-1, :5] - tick.targets[1, :5]).max() > repeats.MOVING
        self._rested_at = tick.time if still else self._rested_at
        setting_off = setting_off and tick.time - self._rested_at < LEAD_IN
        over = self._candidates is not None and (self._still > _REST or (setting_off and self._again(tick)))
        if tick.time <= self._last_time or over:
            self._finish_run()
        self._last_time = tick.time
        np.copyto(self._error, error, where=np.isfinite(error))
        if len(self._run) * self.period < repeats.LONGEST:
            self._run.append(np.concatenate([[tick.time], tick.targets[1], self._error]))
        if self._candidates is None:
            del self._run[: -round(_REST / self.period)]
            began = onset(np.r_[self._run[0][0], times[2:]], np.r_[self._run[0][None, 1:7], tick.targets[2:]])
            if began is not None:
                self._candidates, self._opening = self._recognise(tick, began), (tick.time, tick.targets[:, :5].copy())
            return
        kept = []
        for lesson, start in self._candidates:
            widest, shift = mismatch(lesson.path, times - start, tick.targets)
            if widest <= SAME_PATH:
                kept.append((lesson, start - 0.2 * shift))
        self._candidates = kept

    def _again(self, tick: Tick) -> bool:
        """Whether the targets to come are those with which this run set off."""
        time, targets = self._opening
        return tick.time - time > _REST and np.abs(tick.targets[:, :5] - targets).max() <= 2 * SAME_PATH

    def choose(self, tick: Tick) -> Array:
        self._follow(tick._replace(targets=tick.path), tick.targets[1, :5] - tick.q[:5])
        self._correction *= np.exp(-tick.elapsed / _FADE)
        for lesson, start in (self._candidates or [])[-1:]:
            if tick.time - start < len(lesson.path) * GRID:
                self._correction = sample_rows(lesson.correction, tick.time + self._offsets - start)
        targets = tick.targets.copy()
        targets[:, :5] = np.clip(targets[:, :5] + self._correction, self._lower[:5], self._upper[:5])
        targets[:, :5] += tick.targets[:, :5] - np.clip(tick.targets[:, :5], self._lower[:5], self._upper[:5])
        return super().choose(tick._replace(targets=targets))  # type: ignore[safe-super]
