"""Launch files, the recorder node and the `so101` command."""
