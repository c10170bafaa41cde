"""Model predictive control on the per-joint servo model."""

from so101_controllers.model.search import Search
from so101_controllers.planning import Planning
from so101_controllers.servo_modelled import WithDisturbance


class Mpc(Planning, WithDisturbance):
    """One goal for each tick of 0.25 s, searched through the servo model, with a disturbance estimate."""

    lookahead = 0.25
    search = Search(
        change=0.3,
        size=0.05,
        slack_change=2.5,
        speed=0.0,
        discount=0.2,
        wide=0.06,
        narrow=0.03,
        probe=0.003,
        newton_steps=2.0,
        short=lookahead,
    )
