"""The error that users see."""

from pydantic import ValidationError


class So101Error(ValueError):
    """Bad input or an unusable arm. The message names the cause, and commands print it with no traceback."""


def first_faults(error: ValidationError) -> str:
    """What is wrong with a file's contents, and where, in one line."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}" for fault in error.errors()[:5]
    )
