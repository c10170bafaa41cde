"""`so101 run`, on the simulated arm and on a port."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from typer.testing import CliRunner

from so101_bringup import loop
from so101_bringup.cli import build_app
from so101_controllers import Trajectory, make_controller
from so101_description import JOINTS, TICK, UPPER, So101Error
from so101_driver import Driver
from so101_driver import registers as reg
from so101_driver.sim.arm import HOME
from so101_driver.sim.cable import Noise, simulated_cable
from so101_driver.sim.terminal import EmulatedPort
from so101_learning.logs import read_logs


def sine(seconds, size=0.3, centre=HOME):
    times = np.arange(0, seconds + 1e-9, 0.02)
    return Trajectory(times + 100, centre + size * np.outer(np.sin(np.pi * times), [1, 0.5, 0.5, 1, 1, 0]))


def save(path, motion):
    header = ",".join(["time", *(f"target.{name}" for name in JOINTS)])
    np.savetxt(path, np.column_stack([motion.times, motion.positions]), delimiter=",", header=header, comments="")
    return path


def run(*arguments):
    result = CliRunner().invoke(build_app(), ["run", *map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_phys_follows_a_real_recording_s_path(shared_data, tmp_path):
    lines = (shared_data / "real" / "check" / "frequency_sweep.csv").read_text().splitlines()
    (tmp_path / "part.csv").write_text("\n".join(lines[:500]))
    summary = run(tmp_path / "part.csv", "--sim", "--controller", "phys")
    assert summary["simulated"] and summary["rms_mrad"] < 4


def test_lag_is_reported_and_beats_plain_forwarding(tmp_path):
    motion = save(tmp_path / "sine.csv", sine(6))
    direct, ours = (run(motion, "--sim", "--controller", name) for name in ("direct", "pi"))
    assert 50 < direct["lag_ms"] < 200 and abs(ours["lag_ms"]) < 15


@pytest.mark.parametrize("name", ["bag", "log.csv"])
def test_a_recording_holds_the_run_and_overwrites_nothing(tmp_path, name):
    arguments = save(tmp_path / "sine.csv", sine(2)), "--sim", "--controller", "pi", "--record", tmp_path / name
    summary = run(*arguments, "--rate", 50, "--profile", "7v4")
    (log,) = read_logs([tmp_path / name])
    assert (len(log.time), log.rate_hz, summary["profile"]) == (101, pytest.approx(50, rel=1e-3), "7v4")
    assert np.abs(log.position - log.target).max() < 0.1 and np.abs(log.load).max() > 0.1
    with pytest.raises(So101Error, match="exists already"):
        run(*arguments)


def test_a_motion_past_a_limit_is_clamped_and_reported(tmp_path):
    motion = sine(4, centre=np.array([UPPER[0] - 0.2, *HOME[1:]]))
    summary = run(save(tmp_path / "far.csv", motion), "--sim", "--controller", "pi")
    assert summary["clamped_rad"] == {"shoulder_pan": pytest.approx(0.1, abs=0.003)}
    assert summary["joints"]["shoulder_pan"]["rms_mrad"] < 30  # so no wind-up


def test_pressing_on_the_table_is_a_named_fault(tmp_path):
    down = Trajectory([0, 2, 4], [HOME, *[[0, 1.2, 0.3, 0.3, 0, 0.5]] * 2])
    with pytest.raises(So101Error, match=r"blocked \(shoulder_lift\)"):
        run(save(tmp_path / "down.csv", down), "--sim", "--controller", "direct", "--table", 0)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "either --sim or --port"),
        (["--sim", "--port", "x"], "either --sim or --port"),
        (["--sim", "--controller", "pid"], "Choose from"),
        (["--sim", "--rate", "1000"], "30 to 200"),
        (["--sim", "--profile", "nowhere"], "no profile"),
    ],
)
def test_bad_options_are_named(tmp_path, arguments, message):
    with pytest.raises(So101Error, match=message):
        run(save(tmp_path / "sine.csv", sine(1)), *arguments)


def test_a_far_start_is_approached_slowly_and_a_slow_bus_keeps_the_duration():
    cable, angles = simulated_cable(q=HOME + np.eye(6)[0]), []
    cable.noise = Noise(latency=0.016)
    with Driver(cable) as driver:
        controller = make_controller("pi", arm=driver.info)
        log = loop.follow(driver, controller, sine(2), on_tick=lambda t, q, _: t < 0 and angles.append(q[0]))
        assert driver.status.overruns > 100 and driver.state == "stopped"
    assert np.abs(np.subtract(angles[20:], angles[:-20])).max() / (20 * 0.016) < 0.65
    assert log.position[0] == pytest.approx(HOME, abs=0.06)
    assert (log.duration, log.rate_hz) == (pytest.approx(2, abs=0.03), pytest.approx(62.5))


@pytest.mark.parametrize("side", [1, -1])
def test_phys_arrives_from_either_side_and_holds_still_under_load(side):
    outstretched = np.array([0, 0.6, -0.6, 0, 0, 0.5])
    cable = simulated_cable(q=outstretched + 0.25 * side * (np.arange(6) < 5), table=None)
    cable.emulator.arm.set_payload(0.1)
    motion = Trajectory([0, 0.5, 1.5, 2, 32.5], [cable.emulator.arm.q] * 2 + [outstretched] * 3)
    with Driver(cable) as driver:
        log = loop.follow(driver, make_controller("phys", arm=driver.info), motion)
    errors = (log.position - outstretched)[log.time >= 2.5, :5] / TICK
    assert np.abs(errors).max() <= 3
    assert np.ptp(errors, axis=0).max() < 2.01


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_real_arm_held_and_the_recording_readable(tmp_path, number):
    with EmulatedPort(simulated_cable().emulator) as port:
        command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]  # as a script's `&` starts it
        command += [sys.executable, "-c", "from so101_bringup.cli import main; main()", "run", "--port", port.path]
        command += [save(tmp_path / "sine.csv", sine(200)), "--controller", "pi", "--record", tmp_path / "bag"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            while port.emulator.arm.q[0] > -0.1 and process.poll() is None:
                time.sleep(0.02)
            process.send_signal(number)
            errors = process.communicate()[1]
        assert process.returncode != 0 and "holding" in errors and "Traceback" not in errors
        assert [(servo[reg.MAX_ACCELERATION], servo[reg.TORQUE_ENABLE]) for servo in port.emulator.servos] == [
            (254, 1)
        ] * 6
        assert port.emulator.arm.q == pytest.approx(HOME, abs=0.4)
    assert read_logs([tmp_path / "bag"])[0].duration > 0.5
