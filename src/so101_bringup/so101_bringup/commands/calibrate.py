"""`so101 calibrate`."""

import threading
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from so101_bringup.arms import PortOption
from so101_description import JOINTS, So101Error

if TYPE_CHECKING:
    from so101_driver.bus import Bus
    from so101_driver.calibration import Calibration
    from so101_driver.checks import Inspection

PANEL = "Set up an arm"


def calibrate(
    port: PortOption = None,
    calibration: Annotated[str, typer.Option(help="The file to write, or a LeRobot id.")] = "so101",
    leader: Annotated[bool, typer.Option("--leader", help="Keep the id among LeRobot's leader arms.")] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Store an existing file in the servos.")] = False,
    offset: Annotated[
        list[str] | None,
        typer.Option(metavar="JOINT=RAD", help="Only set what is added to a joint's angle. Needs no arm."),
    ] = None,
) -> None:
    """Set each joint's zero and range, in the servos and in a file that LeRobot reads too."""
    from so101_driver import calibrating
    from so101_driver.bus import Bus
    from so101_driver.calibration_files import calibration_path, load_calibration, save_calibration
    from so101_driver.checks import inspect_servos
    from so101_driver.interrupts import interruptible
    from so101_driver.torque import switch_off
    from so101_driver.wire import SerialWire

    path = calibration_path(calibration, "leader" if leader else "follower")
    if offset:
        return _set_offsets(path, offset)
    if port is None:
        raise So101Error("say which arm to calibrate, such as --port /dev/ttyACM0")
    existing = load_calibration(path) if restore else None
    if existing is not None:
        calibrating.require_sound(existing)
    with interruptible(), closing(SerialWire(port)) as wire:
        wire.open()
        try:
            bus = Bus(wire)
            seen = inspect_servos(bus, calibrating.RATE_HZ)
            seen.require_no_failure()
            if existing is not None:
                typer.confirm(f"Was {path} made on this very arm?", abort=True)
            elif path.exists():
                print(f"This will replace {path}, and keep the present one as {path.name}.old.")
            _wait_for("Support the arm: it will go limp. Then press Enter.")
            switch_off(bus)
            result = existing or _sweep(bus, seen)
            calibrating.store(bus, seen, result, lambda: None if restore else save_calibration(result, path))
        except OSError as error:
            raise So101Error(f"lost {port} ({error}). Plug it in, and calibrate again.") from None
    print(f"Stored in the servos and in {path}. Fold the arm to rest before you let go.")


def _wait_for(instruction: str) -> None:
    typer.prompt(instruction, default="", show_default=False, prompt_suffix=" ")


def _sweep(bus: "Bus", seen: "Inspection") -> "Calibration":
    from concurrent.futures import ThreadPoolExecutor

    from rich.live import Live

    from so101_driver.calibrating import RATE_HZ, Sweep

    _wait_for("Put every joint in the middle of its range, with the moving jaw on top. Then press Enter.")
    sweep, done = Sweep(bus, seen), threading.Event()

    def watch() -> None:
        while not done.wait(1 / RATE_HZ):
            sweep.update()

    def spans() -> str:
        rows = zip(JOINTS, (sweep.highest - sweep.lowest) * 360 / 4096, strict=True)
        return "\n".join(f"{name:<14}{span:4.0f}°" for name, span in rows if name != "wrist_roll")

    print("Move each joint but wrist_roll gently from one end to the other. Then press Enter.", flush=True)
    with ThreadPoolExecutor(1) as pool, Live(get_renderable=spans, transient=True):
        watching = pool.submit(watch)
        try:
            _wait_for("")
        finally:
            done.set()
        watching.result()
    return sweep.result()


def _set_offsets(path: Path, assignments: list[str]) -> None:
    from so101_driver.calibration_files import load_calibration, offsets_path, save_offsets

    offsets = load_calibration(path).offsets
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        try:
            offsets[JOINTS.index(name)] = float(value)
        except ValueError:
            raise So101Error(f"'{assignment}' is not JOINT=RAD. The joints are {', '.join(JOINTS)}.") from None
    save_offsets(offsets, path)
    print(f"Wrote {offsets_path(path)}. It applies whenever {path.name} is used.")
