"""`so101 bench`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from so101_bringup.arms import CalibrationOption, PortOption, RateOption
from so101_bringup.terminal import JsonOption, YesOption, progress
from so101_description import So101Error

PANEL = "Measure"
Names = list[str] | None


def bench(
    controller: Annotated[
        Names, typer.Option("--controller", "-c", help="Controllers and baselines; all by default.")
    ] = None,
    arm: Annotated[Names, typer.Option(help="12v and 7v4 by default; also 7v4_on_5v.")] = None,
    condition: Annotated[Names, typer.Option(help="nominal by default; a wrong name lists the others.")] = None,
    family: Annotated[Names, typer.Option(help="slow, reach, policy and fast by default.")] = None,
    motion: Annotated[list[Path] | None, typer.Option(help="Follow these recordings' paths instead.")] = None,
    profile: Annotated[str | None, typer.Option(help="Use this profile, on its twin unless --arm is given.")] = None,
    hidden: Annotated[
        int | None, typer.Option(min=0, help="Seed of other figures for the arms, which are identified first.")
    ] = None,
    port: PortOption = None,
    calibration: CalibrationOption = None,
    rate: RateOption = 100.0,
    seconds: Annotated[float, typer.Option(help="Length of each motion.")] = 10.0,
    seed: Annotated[int, typer.Option(min=0, help="Of the motions and of the lost readings.")] = 100,
    repeats: Annotated[
        int | None, typer.Option(min=1, max=100, help="Seeds for each family: 1, or 2 on a real arm.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes; one a core by default.")] = None,
    out: Annotated[Path, typer.Option(help="The folder for bench.json and bench.html.")] = Path(),
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Rank controllers, on simulated arms or on yours. Lists take commas, or "all"."""
    from so101_learning.benchmark.entries import ENTRIES, chosen
    from so101_learning.benchmark.tables import write_results
    from so101_learning.motions import FAMILIES, generate

    families = chosen(family, list(FAMILIES), "family")
    generate(families[0], seed, seconds)  # refuse a bad length now
    if port is not None:
        from so101_bringup.bench_on_arm import bench_on_arm

        if arm or condition or motion or hidden is not None:
            raise So101Error(
                "on a real arm only the generated families run: drop --arm, --condition, --motion and --hidden"
            )
        names = chosen(controller, list(ENTRIES), "controller", ["direct", "pi", "phys"])
        results = bench_on_arm(port, calibration, profile, names, families, rate, seconds, seed, repeats or 2, yes)
    else:
        from so101_learning.benchmark.arms import ARMS, SHIPPED, benchmark_arms
        from so101_learning.benchmark.simulated import Plan, recorded_paths, run_plan
        from so101_learning.simulation import CONDITIONS

        names = chosen(controller, list(ENTRIES), "controller")
        conditions = chosen(condition, list(CONDITIONS), "condition", ["nominal"])
        recordings = recorded_paths(motion or [])
        with progress() as show:
            show("Preparing the arms", 0.0)
            arms = benchmark_arms(
                chosen(arm, list(ARMS), "arm", [profile] if profile else list(SHIPPED)), profile, hidden
            )
            families = families if family or not recordings else []
            plan = Plan(names, arms, conditions, families, recordings, rate, seconds, seed, repeats or 1)
            rows = []
            for done, row in enumerate(run_plan(plan, jobs or -1), 1):
                show("Running", done / len(plan.cases))
                rows += [row] if row else []
        results = {"simulated": True, "method": plan.method, "rows": rows}
    paths = write_results(results, out)
    if as_json:
        print(json.dumps(results, indent=1))
    else:
        _print(results)
        print("Wrote {} and {}".format(*paths))
    if not results.get("complete", True):
        raise So101Error("the arm stopped before the last run, and is holding its pose")


def _print(results: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from so101_learning.benchmark.tables import HEADER, cells, groups

    for title, rows in groups(results["rows"]).items():
        columns = (Column(heading.replace(" ", "\n"), justify="right", no_wrap=True) for heading in HEADER)
        table = Table(*columns, title=Text(title), title_justify="left", box=None, pad_edge=False)
        for row in rows:
            table.add_row(*cells(row))
        Console(width=110).print(table, "")
    print(results["method"])
