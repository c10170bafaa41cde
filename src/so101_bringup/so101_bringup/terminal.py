"""Progress and questions, on standard error, so that standard output holds only results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from so101_description import So101Error

JsonOption = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
YesOption = Annotated[bool, typer.Option("--yes", help="Move a real arm without asking first.")]


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """Gives a function that shows what is going on and the share that is done. In a pipe, each stage gets one line."""
    from rich.console import Console
    from rich.progress import Progress

    console, stages = Console(stderr=True, markup=False, highlight=False), [""]
    with Progress(console=console, transient=True, disable=not console.is_terminal, refresh_per_second=2) as bar:
        task = bar.add_task("", total=1.0)

        def show(stage: str, share: float) -> None:
            bar.update(task, description=stage, completed=share)
            if stage != stages[-1] and not console.is_terminal:
                stages.append(stage)
                console.print(stage)

        yield show


def confirm_motion(plan: str, yes: bool) -> None:
    """Say how a real arm is about to move, and go on only if the user agrees."""
    typer.echo(f"{plan}\nClamp the base, empty the gripper, and clear half a metre all round the arm.", err=True)
    if not yes and not typer.confirm("Move the arm?", err=True):
        raise So101Error("nothing was moved")
