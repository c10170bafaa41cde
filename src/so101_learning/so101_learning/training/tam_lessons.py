"""Runs of random arms, labelled by a teacher that knows each arm's true figures."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from so101_controllers.algorithms.classical import Classical
from so101_controllers.algorithms.tam import Tam
from so101_controllers.controller import Tick
from so101_controllers.figures import Gains, JointModel, PhysicalModel
from so101_controllers.learned.tam_history import PATCH
from so101_controllers.profile import load_profile
from so101_description import ArmInfo, Array
from so101_driver.sim.figures import ArmFigures
from so101_learning.simulation import simulate
from so101_learning.training.tam_arms import random_arm, random_condition, random_motion, random_settings

SECONDS = 15.0
PATCHES = round(SECONDS / PATCH) - 1
SAMPLES = 3  # ticks of each patch that are labelled
_RATES = (30.0, 30.0, 50.0, 50.0, 50.0, 100.0, 100.0, 200.0)  # Hz
_STARTUP_DUTY = 0.016


class Lesson(NamedTuple):
    """One run, as five sequences: one a joint. A patch's samples come after its token."""

    tokens: np.ndarray  # (5, PATCHES, TOKEN)
    inputs: np.ndarray  # (5, PATCHES, SAMPLES, INPUTS)
    labels: np.ndarray  # (5, PATCHES, SAMPLES) N·m


def _teacher(figures: ArmFigures, payload: float, rate_hz: float, arm: ArmInfo) -> Classical:
    """The inverse dynamics of the very arm that is simulated, with no feedback."""
    joints = tuple(
        JointModel(
            damping=servo.back_emf + servo.viscous,
            startup_duty=_STARTUP_DUTY,
            log_delay=0.0,
            **servo.model_dump(include=set(JointModel.model_fields)),
        )
        for servo in figures.servos[:5]
    )
    truth = PhysicalModel(joints=joints, delay=figures.delay, tool_mass=payload, zero_offsets=figures.zero_offsets[:5])
    gains = {"classical": Gains(proportional=0.0, integral=0.0)}
    profile = load_profile().model_copy(update={"physical": truth, "voltage": figures.voltage, "gains": gains})
    teacher = Classical("classical", profile, rate_hz, arm)
    teacher.reset(np.zeros(6))
    return teacher


class _Pupil(Tam):
    """Acts on a part of the teacher's torque, as a half-trained adaptor would, and keeps what it saw."""

    def prepare(self, teachers: list[Classical], pick_up: float, obedience: float) -> None:
        self.weights = {"latent.bias": np.zeros(1)}  # never run
        self._teachers, self._pick_up, self._obedience = teachers, pick_up, obedience
        self.tokens: list[Array] = []
        self.samples: list[list[Array]] = [[]]  # for each patch, ticks of the inputs and the label

    def torques(self, tick: Tick, nominal: Array) -> Array:
        if (tokens := self._patches(tick)) is not None:
            self.tokens.append(tokens)
            self.samples.append([])
        labels = (self._teachers[tick.time >= self._pick_up].choose(tick) - nominal) * self._stiffness
        self.samples[-1].append(np.column_stack([self._inputs, labels]))
        return self._obedience * labels


def lesson(seed: list[int]) -> Lesson | None:
    """None if the arm was too weak for its load."""
    random = np.random.default_rng(seed)
    figures, condition, rate_hz = random_arm(random), random_condition(random), float(random.choice(_RATES))
    if random.random() < 0.25:  # the payload is put down instead
        figures = figures.model_copy(update={"tool_mass": condition.payload})
        condition = replace(condition, payload=-condition.payload)
    arm = ArmInfo(settings=random_settings(random))
    masses = figures.tool_mass, figures.tool_mass + condition.payload
    teachers = [_teacher(condition.applied_to(figures), mass, rate_hz, arm) for mass in masses]
    pupil = _Pupil("tam", load_profile(), rate_hz, arm)
    pupil.prepare(teachers, condition.payload_from * SECONDS, min(random.uniform(0.3, 1.3), 1.0))
    run = simulate(pupil, random_motion(random, SECONDS), figures, SECONDS, condition, seed[-1], table=None)
    if run.fault:
        return None
    samples = np.array([random.choice(ticks, SAMPLES, replace=False) for ticks in pupil.samples[1 : PATCHES + 1]])
    samples = samples.transpose(2, 0, 1, 3).astype(np.float32)
    return Lesson(np.array(pupil.tokens[:PATCHES], np.float32).swapaxes(0, 1), samples[..., :-1], samples[..., -1])
