"""Every check of one arm as a list of findings, carrying on past failures where it can."""

from contextlib import closing

from so101_description import So101Error
from so101_driver.bus import Bus
from so101_driver.calibration_files import Role, load_calibration
from so101_driver.checks import Finding, inspect_arm
from so101_driver.pacing import check_rate
from so101_driver.wire import SerialWire


def diagnose(port: str, calibration: str | None, role: Role = "follower", rate_hz: float = 100.0) -> list[Finding]:
    check_rate(rate_hz)
    findings, given = [], None
    try:
        given = None if calibration is None else load_calibration(calibration, role)
    except So101Error as error:
        findings.append(Finding.of_error("calibration", error))
    with closing(SerialWire(port)) as wire:
        try:
            wire.open()
            findings.append(Finding("port", "ok", f"{port} is open to us alone"))
            findings += inspect_arm(Bus(wire), given, rate_hz).findings
        except So101Error as error:
            findings.append(Finding.of_error("port", error))
        except OSError as error:
            findings.append(Finding("port", "failure", f"lost {port} ({error})", "Check the USB cable."))
    return findings
