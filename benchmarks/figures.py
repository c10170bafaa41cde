"""Measures the benchmark's figures, and writes them into the README and the docs, with the plot and the animation.

make figures     # about eight minutes
"""

import re
import sys
from pathlib import Path
from typing import Any

from pictures import draw

from so101_learning.benchmark.arms import SHIPPED, benchmark_arms
from so101_learning.benchmark.entries import ENTRIES
from so101_learning.benchmark.simulated import Plan, run_plan
from so101_learning.motions import FAMILIES
from so101_learning.simulation import CONDITIONS

ROOT = Path(__file__).parent.parent
SEED, REPEATS = 200, 6  # nothing was tuned on these
Results = dict[tuple[str, str, str], dict[str, Any]]  # by controller, condition and arm


def measure() -> Results:
    arms, families, surprises = benchmark_arms(list(SHIPPED)), list(FAMILIES), list(CONDITIONS)[1:]
    # Until they have seen a motion, ilc and ilcmpc are pi and mpc.
    stressed = [name for name in ENTRIES if name not in ("ros_spline", "pi_article", "ilc", "ilcmpc")]
    plans = (
        Plan(list(ENTRIES), arms, ["nominal"], families, seed=SEED, repeats=REPEATS),
        Plan(stressed, arms, surprises, families, seed=SEED, repeats=REPEATS),
    )
    return {(row["controller"], row["condition"], row["arm"]): row for plan in plans for row in run_plan(plan)}


def table(results: Results, names: dict[str, str], columns: dict[str, tuple[str, str, str]]) -> str:
    """`columns` maps a heading to a condition, a key and a format. A cell has the 12 V arm, then the 7.4 V one."""

    def cell(name: str, condition: str, key: str, form: str) -> str:
        rows = [results[name, condition, arm] for arm in SHIPPED]
        return " / ".join(format(row[key], form) + "†" * bool(row["faults"]) for row in rows)

    lines = [["", *columns], ["---"] * (1 + len(columns))]
    lines += [[label, *(cell(name, *column) for column in columns.values())] for name, label in names.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def put(page: str, name: str, text: str) -> None:
    """Replace what stands between a page's two marks of that name."""
    path, mark = ROOT / page, f"<!-- {name} -->"
    path.write_text(re.sub(f"{mark}.*{mark}", f"{mark}\n\n{text}\n\n{mark}", path.read_text(), flags=re.S))


def main() -> None:
    draw(ROOT / "docs" / "images", SEED)
    results = measure()
    error, tip = ("nominal", "rms_mrad", ".2f"), ("nominal", "fingertip_rms_mm", ".1f")
    headline = {"stock": "Stock (LeRobot)", "pi_tuned": "Best-tuned PI loop", "phys": "`phys`"}
    columns = {
        "Error, mrad RMS": error,
        "At the fingertip, mm": tip,
        "With an untold 200 g": ("payload", "rms_mrad", ".1f"),
    }
    put("README.md", "headline", table(results, headline, columns))

    nominal = {
        "RMS, mrad": error,
        "Peak": ("nominal", "peak_mrad", ".0f"),
        "Fingertip, mm": tip,
        "Duty": ("nominal", "duty_rms", ".1%"),
        "Goal reversals a second": ("nominal", "reversals_per_s", ".0f"),
        "Tick, in rollouts": ("nominal", "tick_rollouts", ".2f"),
        "At p99": ("nominal", "tick_p99_rollouts", ".2f"),
    }
    put("docs/controllers.md", "nominal", table(results, {name: f"`{name}`" for name in ENTRIES}, nominal))
    stressed = {name: f"`{name}`" for name in ENTRIES if (name, "worn", "12v") in results}
    surprises = {f"`{name}`": (name, "rms_mrad", ".1f") for name in list(CONDITIONS)[1:]}
    put("docs/controllers.md", "conditions", table(results, stressed, surprises))
    for (name, condition, arm), row in results.items():
        if name in ("phys", "physr"):
            by_family = {family: each["rms_mrad"] for family, each in row["motions"].items()}
            by_joint = [each["rms_mrad"] for each in row["joints"].values()]
            print(name, condition, arm, row["rms_mrad"], by_family, by_joint, row["saturated_share"], file=sys.stderr)


if __name__ == "__main__":
    main()
