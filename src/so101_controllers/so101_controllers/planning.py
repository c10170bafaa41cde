"""The base of the controllers that plan a goal for each tick of a horizon."""

import numpy as np

from so101_controllers.controller import Tick
from so101_controllers.model.horizon import GUIDE
from so101_controllers.model.search import Search, knot_ticks, plan
from so101_controllers.modelled import Modelled
from so101_description import Array


class Planning(Modelled):
    search: Search

    def start(self, q: Array) -> None:
        super().start(q)
        self._plans, self._knots = np.zeros(self.horizon.path.shape[:2]), knot_ticks(self.horizon)
        self._limits = np.array([self._lower, self._upper])
        self._gentle = self.search._replace(speed=1e-3, narrow=0.02, probe=0.003)
        self._last_guide: Array | None = None

    def decide(self, tick: Tick) -> Array:
        guide = self.horizon.path[:, 0, GUIDE].copy()
        last = np.zeros(5) if self._last_guide is None else tick.written[:5] - self._last_guide
        self._last_guide = guide
        usual = self.estimator.filter.usual
        return plan(self.horizon, self.search, self._gentle, self._knots, self._limits, last, usual, self._plans)
