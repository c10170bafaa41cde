"""What can be ranked: the controllers, and the baselines that they are held against."""

from dataclasses import dataclass

from so101_controllers import CONTROLLERS, Controller, make_controller
from so101_controllers.figures import Gains
from so101_controllers.profile import Profile
from so101_description import LEROBOT_SETTINGS, ArmInfo, ServoSettings, So101Error


@dataclass(frozen=True)
class Entry:
    controller: str
    rate_hz: float | None = None  # None for the benchmark's
    settings: ServoSettings | None = None  # None for the profile's
    gains: Gains | None = None
    gains_7v4: Gains | None = None  # where that arm's differ

    def make(self, profile: Profile, rate_hz: float, arm: ArmInfo | None = None) -> Controller:
        if gains := (profile.voltage < 9 and self.gains_7v4) or self.gains:
            profile = profile.model_copy(update={"gains": {self.controller: gains}})
        arm = arm or ArmInfo(settings=self.settings or profile.settings)
        return make_controller(self.controller, profile, self.rate_hz or rate_hz, arm)


BASELINES = {
    "stock": Entry("direct", 30.0, LEROBOT_SETTINGS),
    "ros_spline": Entry("direct", 100.0, LEROBOT_SETTINGS),  # as joint_trajectory_controller would send it
    "pi_article": Entry("pi", gains=Gains(proportional=0.2, integral=2.0)),
    # The least nominal error of a grid of gains on each simulated arm, with no thought for stability.
    "pi_tuned": Entry(
        "pi", gains=Gains(proportional=1.4, integral=22.0), gains_7v4=Gains(proportional=1.2, integral=15.0)
    ),
}
ENTRIES = BASELINES | {name: Entry(name) for name in CONTROLLERS}


def chosen(given: list[str] | None, known: list[str], what: str, default: list[str] | None = None) -> list[str]:
    """Names from an option that may be repeated, hold commas, or say "all"."""
    names = [name.strip() for text in given or [] for name in text.split(",") if name.strip()]
    for name in names:
        if name not in (*known, "all"):
            raise So101Error(f"there is no {what} '{name}'. Choose from: {', '.join(known)}, or all")
    return list(known) if "all" in names else list(dict.fromkeys(names)) or default or list(known)
