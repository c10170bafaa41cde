"""What is checked before any torque. It only reads; `so101 doctor` prints the same findings."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Literal

import numpy as np
from pydantic import ValidationError

from so101_description import GRIPPER, JOINTS, So101Error
from so101_driver import registers as reg
from so101_driver.bus import IDS, PATIENT_TIMEOUT, PATIENT_TRIES, Bus, joint_names
from so101_driver.calibration import Calibration, JointCalibration

WARM, HOT = 55, 65  # °C: a warning, and a fault. The servo itself lets go at 70.
LOW_VOLTAGE = 4.6  # V
RANGE_SLACK = 40  # ticks by which a joint may rest outside its calibrated range
_STILL = 30  # ticks between two readings
_WRITE_TIME = 0.0003  # s, for six goals
_PIECES = (
    (reg.FIRMWARE_MAJOR, reg.MIN_VOLTAGE),
    (reg.MAX_TORQUE, reg.OVER_CURRENT_TIME),
    (reg.TORQUE_ENABLE, reg.TEMPERATURE),
)


@dataclass(frozen=True)
class Finding:
    check: str
    level: Literal["ok", "warning", "failure"]
    message: str
    remedy: str = ""

    @classmethod
    def of_error(cls, check: str, error: So101Error) -> "Finding":
        """Our errors give the cause in their first sentence, and the remedy after it."""
        message, _, remedy = str(error).partition(". ")
        return cls(check, "failure", message, remedy)

    def __str__(self) -> str:
        return f"{self.message}. {self.remedy}" if self.remedy else self.message


@dataclass
class Inspection:
    """The findings, and what was read on the way. Only `findings` is complete after a failure."""

    findings: list[Finding] = field(default_factory=list)
    tables: dict[int, bytes] = field(default_factory=dict)  # by id, from address 0
    calibration: Calibration | None = None
    voltage: float = 0.0  # V
    temperatures: np.ndarray = field(default_factory=lambda: np.zeros(6))  # °C
    alarms: np.ndarray = field(default_factory=lambda: np.zeros(6, int))
    round_trip: float = 0.0  # s, to read all six

    def __getitem__(self, register: reg.Register) -> np.ndarray:
        return np.array([register.decode(self.tables[servo_id]) for servo_id in IDS])

    def refresh(self, bus: Bus) -> None:
        """Read torque, goal and position again. Twice over, since the first goal will rest on it."""
        first, last = _PIECES[-1]
        for _ in range(PATIENT_TRIES):
            positions, replies = bus.get(reg.POSITION), bus.fetch(first, last)
            self.tables |= {i: self.tables[i][: first.address] + reply.body for i, reply in replies.items()}
            if len(replies) == 6 and np.abs(self[reg.POSITION] - list(positions.values())).max() <= _STILL:
                return
        raise So101Error("the arm's readings will not settle. Let go of it, or wait until it has stopped.")

    def require_no_failure(self) -> None:
        if failures := [str(finding) for finding in self.findings if finding.level == "failure"]:
            raise So101Error("\n".join(failures))


def _names(mask: np.ndarray, values: np.ndarray | list[str] | None = None, unit: str = "") -> str:
    return ", ".join(JOINTS[j] + ("" if values is None else f" ({values[j]}{unit})") for j in np.flatnonzero(mask))


def inspect_servos(bus: Bus, rate_hz: float = 100.0) -> Inspection:
    """All that does not depend on a calibration."""
    seen = Inspection()
    seen.findings += _check_ids(bus, seen)
    if seen.tables:
        seen.findings += [*_check_firmware(seen), *_check_health(bus, seen), *_check_rate(bus, seen, rate_hz)]
    return seen


def inspect_arm(bus: Bus, calibration: Calibration | None, rate_hz: float = 100.0) -> Inspection:
    """Everything. With no `calibration`, the one in the servos' registers is used."""
    seen = inspect_servos(bus, rate_hz)
    if seen.tables:
        seen.findings += _check_mode(seen)
        seen.findings += _check_calibration(seen, calibration)
    return seen


def _check_ids(bus: Bus, seen: Inspection) -> Iterator[Finding]:
    garbled_before = bus.garbled
    tables = dict.fromkeys(IDS, b"")
    for first, last in _PIECES:
        replies = bus.fetch(first, last, list(tables))
        tables = {
            servo_id: tables[servo_id].ljust(first.address, b"\0") + replies[servo_id].body for servo_id in replies
        }
    missing, port = [servo_id for servo_id in IDS if servo_id not in tables], bus.wire.name
    if not missing:
        seen.tables = tables
        yield Finding("ids", "ok", "all six servos answer")
    elif bus.garbled > garbled_before:
        remedy = (
            "Two servos may share an id (new ones all have id 1): set the ids with `lerobot-setup-motors`. "
            "Otherwise suspect the supply voltage, a cable, or firmware 3.9."
        )
        yield Finding("ids", "failure", f"garbled replies on {port}, and none from {joint_names(missing)}", remedy)
    elif tables:
        remedy = "Check the cable into the first of them. A new servo needs its id from `lerobot-setup-motors`."
        yield Finding(
            "ids", "failure", f"no reply from {joint_names(missing)} (id {str(missing)[1:-1]}) on {port}", remedy
        )
    else:
        remedy = "Switch on the arm's own supply (USB does not power the servos), and check that this is its port."
        yield Finding("ids", "failure", f"{port} is open, but no servo answers", remedy)


def _check_firmware(seen: Inspection) -> Iterator[Finding]:
    versions = [
        f"{major}.{minor}" for major, minor in zip(seen[reg.FIRMWARE_MAJOR], seen[reg.FIRMWARE_MINOR], strict=True)
    ]
    usual = max(versions, key=versions.count)
    if (foreign := seen[reg.MODEL] != reg.STS3215).any():
        message = f"not an STS3215 (model {reg.STS3215}): {_names(foreign, seen[reg.MODEL])}"
        yield Finding("firmware", "failure", message, "The guard's limits are right for that servo only.")
    elif (odd := np.array(versions) != usual).any():
        message = f"mixed firmware: {_names(odd, versions)}, while the others have {usual}"
        yield Finding("firmware", "failure", message, "Bring all six to one version with Feetech's FD tool.")
    else:
        yield Finding("firmware", "ok", f"STS3215, firmware {usual}")


def _check_health(bus: Bus, seen: Inspection) -> Iterator[Finding]:
    # The median, since these registers give the odd wild reading.
    volts, degrees = (
        np.median([list(bus.get(register).values()) for _ in range(5)], axis=0)
        for register in (reg.VOLTAGE, reg.TEMPERATURE)
    )
    seen.voltage, seen.temperatures = float(np.median(volts)) / 10, degrees
    low, high = seen[reg.MIN_VOLTAGE], seen[reg.MAX_VOLTAGE]
    if (unfit := (volts < low) | (volts > high)).any():
        allowed = [f"{least / 10:.1f} to {most / 10:.1f} V" for least, most in zip(low, high, strict=True)]
        message = f"the supply is {seen.voltage:.1f} V, outside the limits of {_names(unfit, allowed)}"
        yield Finding("voltage", "failure", message, "Switch off now, and use a supply that suits these servos.")
    elif seen.voltage < LOW_VOLTAGE:
        yield Finding("voltage", "warning", f"the supply is only {seen.voltage:.1f} V", "Use a stronger one.")
    else:
        yield Finding("voltage", "ok", f"{seen.voltage:.1f} V")

    if (warm := degrees >= WARM).any():
        message = f"hot: {_names(warm, degrees.astype(int), ' °C')}"
        remedy = "Support the arm, switch it off and let it cool."
        yield Finding("temperature", "failure" if degrees.max() >= HOT else "warning", message, remedy)
    else:
        yield Finding("temperature", "ok", f"{degrees.max():.0f} °C at most")

    seen.alarms = alarms = np.array(list(bus.get(reg.STATUS).values()))
    if alarms.any():
        message = f"alarm on {_names(alarms, [reg.alarm_names(bits) for bits in alarms])}"
        yield Finding("alarms", "warning", message, "Free the joint. If the alarm stays, switch the arm off and on.")


def _check_rate(bus: Bus, seen: Inspection, rate_hz: float) -> Iterator[Finding]:
    times, answered, tries = [], 0, 15
    for _ in range(tries):
        start = bus.wire.now()
        answered += len(bus.read(reg.POSITION, reg.TEMPERATURE, PATIENT_TIMEOUT))
        times.append(bus.wire.now() - start)
    seen.round_trip = median(times)
    best = 1 / (seen.round_trip + _WRITE_TIME)
    message = f"a reading takes {1000 * seen.round_trip:.1f} ms, which allows up to {best:.0f} Hz"
    if best < rate_hz:
        remedy = "Ask for a lower rate, avoid USB hubs, or set an FTDI adapter's latency_timer to 1."
        yield Finding("rate", "warning", f"{message}, not {rate_hz:.0f}", remedy)
    else:
        yield Finding("rate", "ok", message)
    if (lost := 1 - answered / (6 * tries)) > 0.05:
        yield Finding("rate", "warning", f"{lost:.0%} of replies were lost", "Reseat the cables, and check the supply.")


def _check_mode(seen: Inspection) -> Iterator[Finding]:
    if (wrong := (seen[reg.MODE] != 0) | (seen[reg.RESOLUTION] > 1)).any():
        yield Finding("mode", "failure", f"not in plain position mode: {_names(wrong)}", "`so101 calibrate` sets it.")
    if (weak := (seen[reg.TORQUE_LIMIT] < 800)[:GRIPPER] | (seen[reg.OVERLOAD_TORQUE] < 80)[:GRIPPER]).any():
        message = f"the torque limit or the overload threshold of {_names(weak)} is under 80 %"
        yield Finding("mode", "warning", message, "It may sag, or trip under load. Feetech's FD tool sets both.")
    if (multi_turn := seen[reg.PHASE] & reg.MULTI_TURN_FEEDBACK).any():
        message = f"multi-turn feedback (Phase bit 4) is on for {_names(multi_turn)}"
        yield Finding("mode", "warning", message, "It does no harm here; `so101 calibrate` clears it.")


def stored_calibration(seen: Inspection) -> Calibration:
    rows = zip(
        IDS, *(seen[each].tolist() for each in (reg.HOMING_OFFSET, reg.MIN_POSITION, reg.MAX_POSITION)), strict=True
    )
    joints = []
    for servo_id, offset, low, high in rows:
        try:
            joints.append(
                JointCalibration(id=servo_id, drive_mode=0, homing_offset=offset, range_min=low, range_max=high)
            )
        except ValidationError:
            raise So101Error(
                f"{joint_names([servo_id])} stores the range {low}..{high}. Run `so101 calibrate`."
            ) from None
    return Calibration(joints, "the servos' registers")


def _check_calibration(seen: Inspection, given: Calibration | None) -> Iterator[Finding]:
    try:
        stored = stored_calibration(seen)
    except So101Error as error:
        yield Finding.of_error("calibration", error)
        return
    seen.calibration = calibration = given or stored
    pairs = zip(calibration.joints, stored.joints, strict=True)
    differs = np.array([ours.model_copy(update={"drive_mode": 0}) != theirs for ours, theirs in pairs])
    position = seen[reg.POSITION]
    outside = np.maximum(calibration.range_min - position, position - calibration.range_max) > RANGE_SLACK
    if problems := calibration.problems():
        message = f"in {calibration.source}, {'; '.join(problems)}"
        yield Finding("calibration", "failure", message, "Run `so101 calibrate`.")
    elif differs.any():
        message = f"{calibration.source} is stale or from another arm: the servos differ for {_names(differs)}"
        remedy = "Check for swapped ports. Leave the file out to use what the servos store, or run `so101 calibrate`."
        yield Finding("calibration", "failure", message, remedy)
    elif outside.any():
        message = f"outside the calibrated range: {_names(outside, position, ' ticks')}"
        remedy = "Move it inward by hand and switch the arm off and on. If this stays, run `so101 calibrate`."
        yield Finding("calibration", "failure", message, remedy)
    else:
        yield Finding("calibration", "ok", f"from {calibration.source}")
    if (mirrored := calibration.sign < 0).any():
        message = f"drive_mode 1 reverses {_names(mirrored)}, which a standard SO-101 does not need"
        yield Finding("calibration", "warning", message, "Check the joint's direction before you move it.")
