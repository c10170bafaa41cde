"""A reference that arrives as it goes: policy chunks, single points and planned trajectories."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from so101_controllers.stream_blend import CLOSING_SPEED, at_rest, brake, close_gap
from so101_controllers.stream_chunks import chunk_curve
from so101_controllers.stream_curve import Curve
from so101_controllers.stream_message import (
    Indices,
    Message,
    checked_message,
    checked_pose,
    checked_times,
    joint_indices,
)
from so101_controllers.stream_plans import plan_curve, with_smooth_speeds
from so101_controllers.stream_points import LONGEST_PERIOD, Track
from so101_description import JOINTS, Array, So101Error

HISTORY = 0.25  # s of the past that stay as they were
CHUNK_STEP = 0.21  # s; points this close together are samples of a motion, and sparser ones are waypoints
POINT_WINDOW = (-0.5, 0.101)  # s from the present; a lone point before this is stale, and after it a waypoint
_FAR = 0.25  # rad
_DROPOUT_BRAKING = 25.0  # rad/s²: hard, since every further millimetre is one that nobody asked for

Status = Literal["holding", "following", "starved"]


@dataclass(frozen=True, eq=False)
class Motion:
    """What one message made of the reference, for the joints that it named."""

    joints: Indices
    start: float
    curve: Curve  # of those joints
    runs_out: float = np.inf  # when the sender should have sent more

    @property
    def end(self) -> float:
        """When the reference comes to rest."""
        return self.curve.end

    @property
    def final(self) -> Array:
        """Where it comes to rest; shape (6,), NaN for other joints."""
        final = np.full(len(JOINTS), np.nan)
        final[self.joints] = self.curve.terms[-1, 0]
        return final

    def as_of(self, now: float) -> Curve:
        return self.curve


@dataclass(frozen=True, eq=False, kw_only=True)
class _Prediction(Motion):
    track: Track
    offset: Curve  # what is left of the gap that a first point or a jump opened

    def as_of(self, now: float) -> Curve:
        return self._retreat if now > self.runs_out else self.curve

    @cached_property
    def _retreat(self) -> Curve:
        """The next point is overdue: give up the prediction, and go to the last one that came."""
        braking = brake(self.runs_out, self.curve.state(self.runs_out), _DROPOUT_BRAKING)
        gap = at_rest(braking.terms[-1, 0] - self.track.point)
        back = Curve.still(self.track.point, braking.end) + close_gap(braking.end, gap, CLOSING_SPEED[self.joints])
        return self.curve.then(self.runs_out, braking.then(braking.end, back))


class ReferenceStream:
    """Holds `q` until something is pushed. Times are absolute, on the controller's clock.

    `joints` are names, in any order; joints left out go on as they were. A refused message raises So101Error and
    changes nothing. One thread may sample while another pushes.
    """

    def __init__(self, q: ArrayLike) -> None:
        self.reset(q)

    def reset(self, q: ArrayLike) -> None:
        """Forget everything, and hold `q`."""
        everything = joint_indices(None)
        # Each motion in force, with the columns of its curve that no later one has taken over. Oldest first.
        self._motions = [(Motion(everything, -np.inf, Curve.still(checked_pose(q), -1e18)), everything)]

    def sample(self, times: ArrayLike) -> Array:
        """Positions (n, 6). The first time is taken as the present, to tell whether single points have stopped."""
        times = np.asarray(times, dtype=float).reshape(-1)
        now, motions = times[0] if len(times) else -np.inf, self._motions
        if len(motions) == 1:
            return motions[0][0].as_of(now).sample(times)
        positions = np.empty((len(times), len(JOINTS)))
        for motion, _ in motions:
            positions[:, motion.joints] = motion.as_of(now).sample(times)
        return positions

    def state(self, time: float) -> Array:
        """Position, speed and acceleration; shape (3, 6)."""
        state = np.empty((3, len(JOINTS)))
        for motion, _ in self._motions:
            state[:, motion.joints] = motion.as_of(time).state(time)
        return state

    def status(self, now: float) -> Status:
        """It is "starved" once chunks or points have run out, until more come or `stop` is called."""
        motions = [motion for motion, _ in self._motions]
        if any(now > motion.runs_out for motion in motions):
            return "starved"
        return "following" if any(now < motion.end for motion in motions) else "holding"

    def follows(self, motion: Motion) -> bool:
        """Whether all of a motion's joints are still its own."""
        return any(mine is motion and len(columns) == len(motion.joints) for mine, columns in self._motions)

    def push(self, now: float, times: ArrayLike, positions: ArrayLike, joints: Sequence[str] | None = None) -> bool:
        """Take a chunk, one point, or sparse waypoints. False if all of it was past, and so dropped."""
        return self._push(now, checked_message(now, times, positions, names=joints))

    def follow(
        self,
        now: float,
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
        joints: Sequence[str] | None = None,
        start: float | None = None,
    ) -> Motion:
        """Take a plan as joint_trajectory_controller does. What is under way goes on until `start`, its stamp."""
        return self._follow(now, checked_message(now, times, positions, velocities, accelerations, joints), start)

    def receive(
        self,
        now: float,
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
        joints: Sequence[str] | None = None,
        start: float | None = None,
    ) -> None:
        """Take a JointTrajectory that may be a plan, a chunk or a streamed point."""
        message = checked_message(now, times, positions, velocities, accelerations, joints)
        position_only = message.states.shape[1] == 1
        if not (_is_point(now, message) or (_is_dense(message) and (position_only or message.ends_moving))):
            self._follow(now, message, start)
        elif not self._push(now, message):
            raise _too_late(now, message)

    def stop(self, now: float, joints: Sequence[str] | None = None, at: ArrayLike | None = None) -> None:
        """Brake smoothly and hold; or, for an arm that is not where it should be, hold the pose `at` (6,) at once."""
        indices = np.sort(joint_indices(joints))
        checked_times(now, now)
        if at is not None:
            self._install(Motion(indices, now, Curve.still(checked_pose(at)[indices], now)))
        else:
            old = self._present(now, now, indices)
            self._install(Motion(indices, now, old.then(now, brake(now, old.state(now)))))

    def _push(self, now: float, message: Message) -> bool:
        joints, times = message.joints, message.times
        if _is_point(now, message):
            return self._push_point(now, message)
        if times[-1] <= now:
            return False
        if _is_dense(message):
            old = self._present(now, max(now, times[0]), joints)
            curve = chunk_curve(old, now, times, message.positions, CLOSING_SPEED[joints])
            self._install(Motion(joints, now, curve.between(now - HISTORY), runs_out=times[-1]))
        else:
            self._follow(now, Message(joints, times, with_smooth_speeds(times, message.positions)), None)
        return True

    def _push_point(self, now: float, message: Message) -> bool:
        joints, time, point = message.joints, float(message.times[0]), message.positions[0]
        last = next((m for m, _ in self._motions if np.array_equal(m.joints, joints) and self.follows(m)), None)
        if time < now + POINT_WINDOW[0] or (isinstance(last, _Prediction) and time < last.track.time):
            return False
        limits = CLOSING_SPEED[joints]
        if not isinstance(last, _Prediction) or time - last.track.time > LONGEST_PERIOD:
            old = self._present(now, now, joints)
            offset = close_gap(now, old.state(now) - at_rest(point), limits)
            curve = old.then(now, Curve.still(point, now) + offset)
            self._install(_Prediction(joints, now, curve, track=Track.starting(time, point), offset=offset))
            return True
        # A small correction replaces the prediction outright: blending it in would only add lag and acceleration.
        track = last.track.updated(time, point)
        curve, offset = track.prediction(now), last.offset
        if track.jumped or now > last.runs_out or offset.end > now + _FAR / CLOSING_SPEED.max():
            present, gap = last.as_of(now).state(now), offset.state(now)
            # A joint that is far from the points heads for them, rather than copying their motion from where it is.
            far = np.abs(present[0] - point) > _FAR + np.abs(track.state[1] * (now - time))
            curve.terms[:, :, far] = Curve.still(point[far]).terms
            gap[0], gap[1:, far] = present[0] - curve.state(now)[0], present[1:, far]
            if track.jumped or now > last.runs_out or far.any():
                offset = close_gap(now, gap, limits)
        if offset.end > now - HISTORY:
            curve += offset
        self._install(_Prediction(joints, now, curve, max(now, time) + track.patience, track=track, offset=offset))
        return True

    def _follow(self, now: float, message: Message, stamp: float | None) -> Motion:
        start = now if stamp is None else max(now, float(checked_times(now, stamp)[0]))
        if message.times[-1] < start - 1e-6:
            raise _too_late(start, message)
        if message.ends_moving:
            raise So101Error("the last point's velocity is not zero")
        joints = message.joints
        curve = plan_curve(
            self._present(now, start, joints), start, message.times, message.states, CLOSING_SPEED[joints]
        )
        return self._install(Motion(joints, start, curve.between(now - HISTORY)))

    def _present(self, now: float, until: float, joints: Indices) -> Curve:
        """The reference of some joints as it stands, from a little before `now` to `until`."""
        parts: list[Curve] = []
        order: list[int] = []
        for motion, columns in self._motions:
            if len(wanted := columns[_among(motion.joints[columns], joints)]):
                parts.append(motion.as_of(now).between(now - HISTORY, until).joints(wanted))
                order.extend(motion.joints[wanted])
        return Curve.stacked(parts).joints(np.argsort(order))

    def _install(self, new: Motion) -> Motion:
        left = [(motion, columns[~_among(motion.joints[columns], new.joints)]) for motion, columns in self._motions]
        self._motions = [*(entry for entry in left if len(entry[1])), (new, np.arange(len(new.joints)))]
        return new


def _among(joints: Indices, others: Indices) -> NDArray[np.bool_]:
    return np.asarray((joints[:, None] == others).any(axis=1))


def _is_point(now: float, message: Message) -> bool:
    return len(message.times) == 1 and message.times[0] <= now + POINT_WINDOW[1]


def _is_dense(message: Message) -> bool:
    return len(message.times) > 1 and bool(np.median(np.diff(message.times)) <= CHUNK_STEP)


def _too_late(now: float, message: Message) -> So101Error:
    return So101Error(f"the last point is {now - message.times[-1]:.3f} s in the past")
