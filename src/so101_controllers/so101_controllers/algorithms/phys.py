import numpy as np

from so101_controllers.controller import Controller
from so101_controllers.model import estimator, planner
from so101_controllers.model.model import physical_model


class Phys(Controller):
    preview = 0.2
    knots = 10
    noise = np.array(
        [
            [0.003, 0.05, 0.002, 0.05, 0.05, 0.3, 0.1, 0.003, 0.03, 0.005, 0.1],
            [0.001, 0.3, 0.0003, 0.1, 0.05, 0.02, 0.005, 0.002, 0.01, 0.0003, 0.003],
        ]
    )
    etune = np.array([0.5, 0.3, 0.5, 0.03, 1.0, 0.1, 0.5, 2.0, 2.0, 1.0, 0.35])
    ptune = np.array([0.02, 0.002, 0.2, 2, 0.06, 0.03, 0.003, 0.01])

    def start(self, q):
        self.model = physical_model(self.profile.physical, self.arm.settings, self.arm.voltage)
        self.estimate = estimator.begin(self.model, self.noise, q, q, self.etune)
        self.times = np.arange(-40, 0) * self.period
        self.goals = np.tile(q, (40, 1))
        self.clock = 0.0
        self.plans = np.zeros((5, self.knots))
        self.res = np.zeros(5)
        self.bounds = np.array([self._lower, self._upper, self._max_lead, q])

    def choose(self, tick):
        self.times[:-1] = self.times[1:]
        self.goals[:-1] = self.goals[1:]
        self.times[-1] = self.clock
        self.goals[-1] = tick.written
        estimator.predict(
            self.model,
            self.estimate,
            tick.targets[1, 5],
            self.times,
            self.goals,
            39,
            self.clock,
            self.clock + tick.elapsed,
            self.res,
        )
        self.clock += tick.elapsed
        estimator.correct(self.estimate, tick.q)
        return planner.plan(
            self.model,
            self.estimate,
            self.times,
            self.goals,
            self.clock,
            tick.targets,
            self.period,
            self.plans,
            self.bounds,
            self.res,
            self.ptune,
        )
