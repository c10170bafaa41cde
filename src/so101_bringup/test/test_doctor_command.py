"""`so101 doctor`, on a pseudo-terminal."""

import json

import pytest
from typer.testing import CliRunner

from so101_bringup.cli import build_app
from so101_driver import registers as reg
from so101_driver.sim.cable import simulated_cable
from so101_driver.sim.terminal import EmulatedPort


@pytest.fixture
def port():
    with EmulatedPort(simulated_cable().emulator) as port:
        yield port


def doctor(*arguments):
    return CliRunner().invoke(build_app(), ["doctor", *map(str, arguments)], catch_exceptions=False)


def test_a_sound_arm_passes_and_is_only_read(port):
    result = doctor("--port", port.path, "--json")
    checks = {finding["check"] for finding in json.loads(result.stdout)["findings"]}
    assert result.exit_code == 0 and checks == {
        "port",
        "ids",
        "firmware",
        "voltage",
        "temperature",
        "rate",
        "calibration",
    }
    assert {request.code for request in port.emulator.requests} <= {0x02, 0x82}


def test_every_failure_is_listed_with_a_remedy(port, tmp_path):
    port.emulator.servos[1].store(reg.FIRMWARE_MINOR, 9)
    port.emulator.servos[2].store(reg.MAX_VOLTAGE, 80)
    port.emulator.servos[5].temperature = 68
    result = doctor("--port", port.path, "--calibration", tmp_path / "[red]none.json", "--json")
    failures = [finding for finding in json.loads(result.stdout)["findings"] if finding["level"] == "failure"]
    assert [finding["check"] for finding in failures] == ["calibration", "firmware", "voltage", "temperature"]
    assert result.exit_code == 1 and all(finding["remedy"] for finding in failures)


def test_a_missing_port_is_named_as_it_was_typed(tmp_path):
    result = doctor("--port", tmp_path / "[red]tty")
    assert result.exit_code == 1 and f"{tmp_path}/[red]tty does not exist" in result.stdout
