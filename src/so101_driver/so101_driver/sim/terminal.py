"""The emulator on a pseudo-terminal, for any program that can open a serial port. Not on Windows."""

import os
import select
import threading
import tty
from contextlib import suppress
from typing import Self

from so101_driver.sim.cable import Noise, SimulatedCable
from so101_driver.sim.emulator import Emulator

_POLL = 0.005  # s between steps of an arm that nobody talks to


class EmulatedPort:
    """Serves `emulator` in real time at the device `path`, until it is closed, which is as if it were unplugged."""

    def __init__(self, emulator: Emulator, noise: Noise | None = None) -> None:
        emulator.advance(0.001)  # compiles, before anyone waits for a reply
        self.emulator, self.cable = emulator, SimulatedCable(emulator, real_time=True, noise=noise)
        self.cable.open()
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.path = os.ttyname(self._theirs)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="emulated port", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while not self._closing.is_set():
            asked = select.select([self._ours], [], [], _POLL)[0]
            self.cable.send(os.read(self._ours, 4096) if asked else b"")
            with suppress(BlockingIOError):  # nobody reads the replies
                os.write(self._ours, self.cable.receive(0.0))

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            os.close(self._ours)
            os.close(self._theirs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
