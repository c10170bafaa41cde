"""A step rule, plus an offset that a regressor has learned from hindsight."""

import numpy as np

from so101_controllers.controller import Controller, Tick
from so101_controllers.feedback import Feedback
from so101_controllers.figures import Gains
from so101_controllers.learned.offset import MOVES, Offset, adapt_gain, network_inputs
from so101_controllers.learned.weights import Weights, load_weights
from so101_controllers.look_ahead import derivative_weights, softness
from so101_description import TICK, Array
from so101_description.dynamics import INERTIA, TORQUE, link_terms


class Nn(Controller):
    """goal = q + step + g·offset + ki·∫e, where step is the target's move plus 0.75·e, and the gain g adapts.

    A step lasts as long as the weights say: a tick at 30 Hz, several at 100 Hz, where one tick's move would be
    mostly the encoder's rounding.
    """

    default_gains = Gains(proportional=0.0, integral=3.0)
    preview = 0.25
    catch_up = 0.75
    adaptation = 8.0  # 1/s
    weights: Weights

    def load(self) -> None:
        self.weights = load_weights(self.profile, "nn", 1 / self.period, self.arm.settings)

    def start(self, q: Array) -> None:
        self.regressor, self._feedback = Offset(self.weights), Feedback(self.gains, np.ones(5))
        step, rows = float(self.weights["step"]), len(self._offsets)
        self._ahead = np.array([derivative_weights(rows, self.period, share * step)[0] for share in MOVES])
        self._catch_up = self.catch_up * np.minimum(MOVES, 1.0)[:, None]
        self._recent = np.tile(q[:5], (max(round(step / self.period), 1), 1))  # the last step's readings
        self._error, self._softness, self._terms = np.zeros(5), softness(self.profile, self.arm), np.empty((4, 6))
        self.offset_gain = np.ones(5)

    def choose(self, tick: Tick) -> Array:
        target = tick.targets[1, :5]
        np.copyto(self._error, target - tick.q[:5], where=np.isfinite(tick.q[:5]))
        q = target - self._error
        moves = self._ahead @ tick.targets[:, :5] - target + self._catch_up * self._error
        last_move = q - self._recent[0]
        self._recent[:-1], self._recent[-1] = self._recent[1:], q
        link_terms(tick.targets[1], np.zeros(6), np.zeros(6), self._terms)
        offset = self.regressor(network_inputs(moves, last_move, self._terms[TORQUE, :5], self._terms[INERTIA, :5]))
        step = moves[MOVES.index(1.0)]
        # At rest, or against a limit, an error says nothing of the offset's size.
        free = (np.abs(step - self.catch_up * self._error) > 0.1 * TICK) & (np.abs(tick.held_back[:5]) <= TICK)
        adapt_gain(self.offset_gain, offset, self._error, free, self.adaptation, tick.elapsed)
        return q + (step + self.offset_gain * offset) * self._softness + self._feedback(tick)
