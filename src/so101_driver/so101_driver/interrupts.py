"""Signals must end a run by way of its clean-up, and must not cut that clean-up short."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from so101_description.signals import stop_signals


@contextmanager
def _handled_by(handler: Callable[..., object]) -> Iterator[None]:
    # Only the main thread is ever interrupted. A handler set outside Python (None) could not be put back.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in stop_signals() if is_main and signal.getsignal(number) is not None]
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
