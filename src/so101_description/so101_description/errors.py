"""The error that users see."""


class So101Error(ValueError):
    """Bad input or an unusable arm. The message names the cause, and commands print it with no traceback."""
