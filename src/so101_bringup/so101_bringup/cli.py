"""The `so101` command."""

import importlib
import pkgutil
import sys

import typer

from so101_bringup import commands
from so101_description import So101Error

PANELS = ("Run", "Set up an arm", "Learn", "Measure")


def build_app() -> typer.Typer:
    """Gather the modules of `commands`. They import heavy libraries only when called, so that help is quick."""
    app = typer.Typer(
        help="Make the SO-101 arm go where it is told.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    modules = {name: importlib.import_module(f"{commands.__name__}.{name}") for name in names}
    for name in sorted(names, key=lambda name: PANELS.index(modules[name].PANEL)):
        app.command(name, rich_help_panel=modules[name].PANEL)(getattr(modules[name], name))
    return app


def main() -> None:
    try:
        build_app()()
    except So101Error as error:
        sys.exit(f"so101: {error}")
