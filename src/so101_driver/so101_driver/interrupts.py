"""Signals must end a run by way of its clean-up, and must not cut that clean-up short."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def _handled_by(handler: Callable[..., object]) -> Iterator[None]:
    # Only the main thread is ever interrupted. An ignored signal stays so, as under nohup.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in _SIGNALS if is_main and signal.getsignal(number) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


def interruptible() -> AbstractContextManager[None]:
    """SIGTERM and SIGHUP raise KeyboardInterrupt, as SIGINT does."""
    return _handled_by(signal.default_int_handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal takes effect only after the block."""
    caught: list[int] = []
    try:
        with _handled_by(lambda number, _: caught.append(number)):
            yield
    finally:
        if caught:
            signal.raise_signal(caught[0])
