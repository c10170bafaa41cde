"""Numba compilation, with a cache that notices changes in the files that a function calls into."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "so101-precision"
# All of fast-math but the assumption that nothing is NaN: a lost reading is one.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def _source_digest(namespace: dict[str, Any]) -> str:
    """Hash of a module's source, and of every module whose compiled functions it imports."""
    callees = {value.__module__: value.py_func.__globals__ for value in namespace.values() if is_jitted(value)}
    callees.pop(namespace["__name__"], None)
    digests = "".join(_source_digest(callees[name]) for name in sorted(callees))
    return hashlib.sha256(Path(namespace["__file__"]).read_bytes() + digests.encode()).hexdigest()[:16]


def compiled(function: Function) -> Function:
    """Compile on first call, and keep the machine code in the user's cache folder."""
    # Numba checks only the function's own file, so after an update it would run old callees.
    previous = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(_CACHE / _source_digest(function.__globals__))  # type: ignore[attr-defined]
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = previous  # type: ignore[attr-defined]


def inlined(function: Function) -> Function:
    """A helper of compiled functions, pasted into its callers so that their loops vectorise."""
    return cast(Function, numba.njit(forceinline=True, fastmath=_FAST_MATH, error_model="numpy")(function))
