"""From logs to a profile."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from so101_controllers.profile import Profile, load_profile
from so101_description import ARM_JOINTS, Array, So101Error
from so101_learning.fitting import derived, spaces
from so101_learning.fitting.objective import solve, stretch_costs
from so101_learning.fitting.pieces import Piece, choose_pieces, ramps_of, stretches_of, with_ramps
from so101_learning.fitting.replay import Stretch
from so101_learning.fitting.screening import in_contact
from so101_learning.fitting.search import Solution
from so101_learning.logs import Log

_ROUGH_ROUNDS, _SHARED_ROUNDS, _FINE_ROUNDS, _SERVO_ROUNDS = 5, 6, 10, 6
ROUNDS = _ROUGH_ROUNDS + _SHARED_ROUNDS + _FINE_ROUNDS + _SERVO_ROUNDS
_UNDETERMINED = 0.7  # share of the prior's spread that is left
_LEAST_DELAY = 0.001  # s; a goal takes this long to cross the bus
_BETWEEN_VARIANTS = 9.0  # V
_SHIPPED = ("12v", "7v4")


@dataclass(frozen=True)
class Fit:
    profile: Profile
    base: Profile  # the shipped one that it started from
    used: list[Piece]
    contact: list[Piece]  # left out
    ramp: dict[str, bool]  # by log


def _rough_fit(
    stretches: list[Stretch], ramps: Array, space: spaces.Space, on_round: Callable[[], None]
) -> tuple[Array, bool]:
    """First figures, and whether to take the ramp as on in the logs that do not show it.

    Those go with the logs that do. If none does, both ways are fitted, since a ramp can pass for delay and inertia.
    """
    found: list[tuple[float, Array, bool]] = []
    for otherwise in (True, False) if not ramps.any() else (bool(ramps.sum() >= 0),):
        sample = with_ramps(stretches, ramps, otherwise)[:: 1 + len(stretches) // 40]
        solution = solve(sample, space, space.prior, _ROUGH_ROUNDS, (lambda: None) if found else on_round)
        found.append((float(solution.cost.sum()), solution.values, otherwise))
    return min(found, key=lambda each: each[0])[1:]


def _nearest_shipped(pieces: list[Piece]) -> Profile:
    def cost(profile: Profile) -> float:
        sample, space = pieces[:: 1 + len(pieces) // 20], spaces.physical_space(profile.physical)
        stretches = stretches_of(sample, profile.voltage, np.zeros(6))
        stretches = with_ramps(stretches, ramps_of(stretches, sample, space, space.prior), True)
        return float(stretch_costs(stretches, space, space.prior[None]).sum())

    return min(map(load_profile, _SHIPPED), key=cost)


def _agreed(solution: Solution) -> tuple[Array, Array]:
    """The shared figures and what is left of their spread, from each joint's own copy, with the prior counted once."""
    count = len(spaces.SHARED)
    precision = 1 / solution.spread[:, -count:] ** 2
    total = 1 + np.maximum(precision - 1, 0).sum(axis=0)
    shared = (precision * solution.values[:, -count:] * (precision > 1.1)).sum(axis=0) / total
    return np.r_[np.clip(shared[0], 0.0, 2.0), shared[1:]], total**-0.5


def fit(logs: list[Log], voltage: float | None = None, on_round: Callable[[], None] = lambda: None) -> Fit:
    """Fit every model of a profile, starting from a shipped one and staying near it where the logs say little.

    `voltage` is the supply of logs that do not record it. `on_round` is called `ROUNDS` times.
    """
    pieces = choose_pieces(logs)
    measured = [log.arm.voltage for log in logs if log.arm and log.arm.voltage]
    voltage = voltage or (float(np.median(measured)) if measured else None)
    base = load_profile(_SHIPPED[voltage < _BETWEEN_VARIANTS]) if voltage else _nearest_shipped(pieces)
    supply = voltage or base.voltage

    # Roughly at first, to see the ramp and any contact.
    space = spaces.physical_space(base.physical)
    stretches = stretches_of(pieces, supply, np.zeros(6))
    values, otherwise = _rough_fit(stretches, ramps_of(stretches, pieces, space, space.prior), space, on_round)
    for rounds in (_SHARED_ROUNDS, 0):
        stretches = with_ramps(stretches, ramps_of(stretches, pieces, space, values), otherwise)
        touching = in_contact(stretches, space, values)
        if touching.all():
            raise So101Error(
                f"{logs[0].name}: the arm is never where its goals would take it. Is it blocked, or its torque off?"
            )
        free = [stretch for stretch, touches in zip(stretches, touching, strict=True) if not touches]
        if rounds:
            solution = solve(free, space, values, rounds, on_round)
            values = solution.values

    shared, shared_spread = _agreed(solution)
    space = spaces.physical_space(base.physical, shared, float(np.median(values[:, space.names.index("log_delay")])))
    solution = solve(free, space, values[:, : len(space.names)], _FINE_ROUNDS, on_round)
    log_delays = solution.values[:, -1]
    # Another logger writes the goal before it reads, which hides some delay. Ours has it all.
    own = all(log.arm is not None for log in logs)
    delay = float(np.clip(np.median(log_delays), _LEAST_DELAY if own else base.physical.delay, 0.1))

    physical = spaces.to_physical(solution.values, shared, delay)
    first = tuple(derived.first_servo_model(joint, supply) for joint in physical.joints)
    servo_space = spaces.servo_space(first, log_delays, supply)
    servo = solve(free, servo_space, servo_space.prior, _SERVO_ROUNDS, on_round).values
    servos = spaces.to_servos(servo, np.clip(servo[:, -1] + delay - np.median(log_delays), _LEAST_DELAY, 0.1))

    used = [piece for piece, touches in zip(pieces, touching, strict=True) if not touches]
    ramps = [bool(stretch.firmware[:, 2].any()) for stretch in stretches]
    loose = [f"{ARM_JOINTS[j]}.{space.names[k]}" for j, k in np.argwhere(solution.spread > _UNDETERMINED)]
    profile = Profile(
        origin=f"fitted on {sum(piece.seconds for piece in used):.0f} s of logs",
        voltage=round(supply, 2),
        voltage_known=voltage is not None,
        ramp_was_on=bool(np.mean(ramps) > 0.5),
        undetermined=(*loose, *np.array(spaces.SHARED)[shared_spread > _UNDETERMINED].tolist()),
        look_ahead=tuple(map(derived.look_ahead, servos)),
        servo=servos,
        physical=physical,
    )
    contact = [piece for piece, touches in zip(pieces, touching, strict=True) if touches]
    return Fit(profile, base, used, contact, {piece.log.name: ramp for piece, ramp in zip(pieces, ramps, strict=True)})
