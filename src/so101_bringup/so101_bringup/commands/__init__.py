"""The `so101` subcommands: one module each, with a `PANEL` for the help page and a function of its own name."""
