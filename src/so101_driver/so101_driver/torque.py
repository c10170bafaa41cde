"""Switching torque on without a jump, and off for good, under either firmware behaviour."""

from contextlib import suppress

import numpy as np

from so101_description import GRIPPER, TICK, ServoSettings, So101Error
from so101_driver import registers as reg
from so101_driver.bus import IDS, Bus, joint_names
from so101_driver.calibration import Ticks
from so101_driver.checks import Inspection

_FEEBLE = 60  # 0.1 % duty: barely enough to turn a joint
_PROBES, _PROBE_PERIOD = 6, 0.01  # s


def found_leads(seen: Inspection, settings: ServoSettings) -> Ticks:
    """Goal less position of joints that are already holding. Dropping it would let a loaded joint dip."""
    lead = seen[reg.GOAL] - seen[reg.POSITION]
    keep = np.abs(lead) * TICK <= settings.max_lead
    keep[GRIPPER] |= abs(seen[reg.LOAD][GRIPPER]) > 100  # it is gripping something
    return lead * (keep & (seen[reg.TORQUE_ENABLE] == 1))


def switch_on(bus: Bus, seen: Inspection, goals: Ticks, torque_limits: Ticks) -> None:
    """The goal goes first: some firmware switches torque on with it, and other firmware would chase a stale one."""
    limp = [i for i in IDS if seen[reg.TORQUE_ENABLE][i - 1] != 1]
    try:
        bus.require(reg.TORQUE_LIMIT, dict.fromkeys(limp, _FEEBLE))
        bus.require(reg.GOAL, dict(zip(IDS, goals.tolist(), strict=True)))
        bus.require(reg.TORQUE_ENABLE, dict.fromkeys(limp, 1))
        _require_same_turn(bus, goals, limp)
        bus.require(reg.TORQUE_LIMIT, dict(zip(IDS, torque_limits.tolist(), strict=True)))
    except BaseException:
        with suppress(So101Error, OSError):
            switch_off(bus, limp)
        raise


def _require_same_turn(bus: Bus, goals: Ticks, ids: list[int]) -> None:
    """A servo that was turned across its encoder's seam may count a turn that it does not report.

    It would then answer a goal at its own position with a full revolution. At a feeble torque limit that shows
    harmlessly, as full effort with next to no error.
    """
    gains, strikes = bus.get(reg.P, ids), dict.fromkeys(ids, 0)
    for _ in range(_PROBES if ids else 0):
        bus.wire.sleep(_PROBE_PERIOD)
        for i, reply in bus.fetch(reg.POSITION, reg.LOAD, ids).items():
            position, load = (
                register.decode(reply.body, reg.POSITION.address) for register in (reg.POSITION, reg.LOAD)
            )
            expected = abs(position - goals[i - 1]) * gains[i] / 4
            strikes[i] += abs(load) >= _FEEBLE and expected <= _FEEBLE / 2
    if wound := [i for i in ids if strikes[i] >= 3]:
        raise So101Error(
            f"{joint_names(wound)} pulls away from its own position, as after being turned by hand past the "
            "encoder's seam. Switch the arm off and on."
        )


def switch_off(bus: Bus, ids: list[int] | tuple[int, ...] = IDS) -> None:
    """The caller must send no goal afterwards."""
    bus.require(reg.TORQUE_ENABLE, dict.fromkeys(ids, 0))
