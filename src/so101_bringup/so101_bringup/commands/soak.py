"""`so101 soak`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from so101_bringup.arms import RateOption
from so101_bringup.terminal import JsonOption, progress

PANEL = "Measure"


def soak(
    seconds: Annotated[float, typer.Option(help="How long the plain loop runs, and then the nodes.")] = 60.0,
    rate: RateOption = 200.0,
    controller: Annotated[str, typer.Option(help="Which controller to use.")] = "phys",
    profile: Annotated[str, typer.Option(help="The simulated arm: 12v, 7v4, or a profile's twin.")] = "12v",
    family: Annotated[str, typer.Option(help="The motion: slow, reach, policy or fast.")] = "policy",
    seed: Annotated[int, typer.Option(help="Which motion of that family.")] = 100,
    as_json: JsonOption = False,
) -> None:
    """Measure the ROS nodes on the simulated arm, recording, beside the plain loop and the benchmark."""
    from so101_bringup.supervisor import Supervisor, require_ros

    require_ros()

    from so101_bringup import loop
    from so101_bringup.arms import open_arm
    from so101_bringup.player_node import errors, play, rms
    from so101_controllers import make_controller
    from so101_description.ros.node import start_ros
    from so101_driver.interrupts import interruptible
    from so101_driver.sim.figures import load_figures
    from so101_learning.motions import generate
    from so101_learning.simulation import simulate

    motion = generate(family, seed, seconds)
    memory: dict[str, list[float]] = {}
    with progress() as show:
        show("Benchmark", 0.0)
        ideal = simulate(make_controller(controller, profile, rate), motion, load_figures(profile), seconds)
        with open_arm(True, None, None, profile, rate, motion.positions[0], real_time=True) as driver:
            chosen = make_controller(controller, rate_hz=rate, arm=driver.info)
            plain = loop.follow(driver, chosen, motion, on_tick=lambda t, *_: show("Plain loop", t / seconds))
            late = driver.status.overruns

        def watch(t: float, nodes: Supervisor) -> None:
            show("Nodes", max(t, 0) / seconds)
            for name, child in nodes.running.items() if t >= seconds / 10 else ():
                memory.setdefault(name, []).append(_resident_megabytes(child.pid))

        start_ros()
        stolen = _stolen_seconds()
        with interruptible():
            played = play(motion, {"controller": controller, "profile": profile, "rate": str(rate)}, watch)

        stolen = _stolen_seconds() - stolen

    error = {"nodes": played.log, "plain_loop": plain, "benchmark": ideal.log}
    mrad = {name: float(rms(errors(log, motion))) for name, log in error.items()}
    figures: dict[str, Any] = {
        "simulated": True,
        **{f"rms_mrad_{name}": round(value, 3) for name, value in mrad.items()},
        "nodes_over_plain_loop": round(mrad["nodes"] / mrad["plain_loop"], 3),
        "nodes_over_benchmark": round(mrad["nodes"] / mrad["benchmark"], 3),
        "ticks": played.ticks,
        "missed_ticks": played.missed_ticks,
        "missed_percent": round(100 * played.missed_ticks / max(played.ticks, 1), 4),
        "seconds_stolen_by_host": round(stolen, 2),
        "late_ticks_plain_loop": late,
        "rows_recorded": len(played.log.time),
        "real_time_priority": played.real_time_priority,
        "launch_to_first_goal_s": round(played.first_goal, 2),
        **{f"megabytes_{name}": {"at_a_tenth": used[0], "at_the_end": used[-1]} for name, used in memory.items()},
    }
    print(json.dumps(figures, indent=2) if as_json else "\n".join(f"{k:<26}{v}" for k, v in figures.items()))


def _resident_megabytes(pid: int) -> float:
    kilobytes = Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]
    return round(int(kilobytes) / 1024, 1)


def _stolen_seconds() -> float:
    """How long a hypervisor has kept this machine's cores waiting. No program can keep its ticks through that."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")
