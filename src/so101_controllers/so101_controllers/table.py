"""The controllers, by name."""

import pkgutil
from pathlib import Path

from so101_controllers.controller import Controller
from so101_controllers.profile import Profile, load_profile
from so101_description import RATE_RANGE_HZ, ArmInfo, So101Error

# Named, not imported, so that only the one in use is loaded.
CONTROLLERS = {
    "direct": "direct:Direct",
    "pi": "pi:Pi",
    "classical": "classical:Classical",
    "adapt": "adapt:Adapt",
    "fitted": "fitted:Fitted",
    "solve": "solve:Solve",
    "mpc": "mpc:Mpc",
    "mpca": "mpca:Mpca",
    "ilc": "ilc:Ilc",
    "ilcmpc": "ilcmpc:Ilcmpc",
    "nn": "nn:Nn",
    "phys": "phys:Phys",
    "physr": "physr:PhysR",
    "tam": "tam:Tam",
}


def controller_class(name: str) -> type[Controller]:
    if name not in CONTROLLERS:
        raise So101Error(f"there is no controller '{name}'. Choose from: {', '.join(CONTROLLERS)}")
    return pkgutil.resolve_name(f"so101_controllers.algorithms.{CONTROLLERS[name]}")


def make_controller(
    name: str, profile: Profile | str | Path | None = None, rate_hz: float = 100, arm: ArmInfo | None = None
) -> Controller:
    """Build and compile a controller. Call its `reset` before the first `step`.

    Args:
        name: One of `CONTROLLERS`.
        profile: A folder, "12v" or "7v4". By default the one that `arm` names, or else "12v".
        rate_hz: How often `step` will be called, 30 to 200.
        arm: What the driver found. By default the profile's settings and voltage, and the URDF's limits.
    """
    kind = controller_class(name)
    if not RATE_RANGE_HZ[0] <= rate_hz <= RATE_RANGE_HZ[1]:
        raise So101Error(f"the rate must be {RATE_RANGE_HZ[0]:g} to {RATE_RANGE_HZ[1]:g} Hz, not {rate_hz:g}")
    profile = load_profile(profile or (arm.profile if arm else None))
    arm = arm or ArmInfo(settings=profile.settings)
    controller = kind(name, profile, float(rate_hz), arm)
    controller.load()
    controller.warm_up()
    return controller
