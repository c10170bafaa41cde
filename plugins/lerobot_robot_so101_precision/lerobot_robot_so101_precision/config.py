"""The options of `so101_follower`, and a few more."""

from dataclasses import dataclass

from lerobot.robots import RobotConfig
from lerobot.robots.so_follower.config_so_follower import SOFollowerRobotConfig

from so101_description import So101Error

MODES = ("track", "match")


@RobotConfig.register_subclass("so101_precision")
@dataclass
class SO101PrecisionConfig(SOFollowerRobotConfig):
    # On disconnecting, go slowly back to the rest pose and let go there. By default the arm holds its pose.
    disable_torque_on_disconnect: bool = False
    # "track" takes the arm to each action. "match" moves it as the stock arm `trained_on` would move.
    mode: str = "track"
    # The profile of the arm that the policy was trained on: a folder, 12v or 7v4. By default, this arm's.
    trained_on: str | None = None
    # This arm's profile. By default the shipped one that suits its supply, at half speed.
    profile: str | None = None
    controller: str = "phys"
    # Of the control loop, 30 to 200. It does not depend on --fps.
    rate_hz: float = 100.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode not in MODES:
            raise So101Error(f"mode must be {' or '.join(MODES)}, not '{self.mode}'")
        if self.trained_on is not None and self.mode != "match":
            raise So101Error("trained_on goes with mode=match")
        for name in ("position_p_coefficient", "position_i_coefficient", "position_d_coefficient"):
            if getattr(self, name) != getattr(SOFollowerRobotConfig, name):
                raise So101Error(f"{name} is not used: the servos' gains come from the profile")
