"""The cable to the servos, and the clock that goes with it."""

import errno
import time
from contextlib import suppress
from typing import Protocol

import serial

from so101_description import So101Error

BAUD_RATE = 1_000_000
_NAP = 0.001  # s. Fixed, since pyserial configures the device anew whenever its timeout is set.


class Wire(Protocol):
    """`open` raises So101Error; `send` and `receive` raise OSError once the cable is out."""

    name: str
    simulated: bool
    real_time: bool  # if not, time passes only in `sleep` and `receive`

    def open(self) -> None: ...

    def close(self) -> None: ...

    def send(self, data: bytes) -> None: ...

    def receive(self, timeout: float) -> bytes:
        """All that has arrived. It sleeps until something has, but may give up before `timeout` seconds."""

    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...


class SerialWire:
    """A serial port, opened exclusively."""

    simulated = False
    real_time = True
    now = staticmethod(time.monotonic)
    sleep = staticmethod(time.sleep)

    def __init__(self, port: str) -> None:
        self.name = port
        self._serial = serial.Serial(baudrate=BAUD_RATE, timeout=_NAP, write_timeout=0, exclusive=True)
        self._serial.port = port

    def open(self) -> None:
        try:
            self._serial.open()
        except Exception as error:  # pyserial lets termios.error and ValueError through
            raise So101Error(_why_not_open(self.name, error)) from None
        # An FTDI adapter otherwise holds replies back for 16 ms. Other adapters have no such setting.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._serial.set_low_latency_mode(True)

    def close(self) -> None:
        self._serial.close()

    def send(self, data: bytes) -> None:
        self._serial.write(data)

    def receive(self, timeout: float) -> bytes:
        if not self._serial.is_open:
            raise serial.PortNotOpenError
        first = self._serial.read(1) if timeout > 0 else b""
        return first + self._serial.read(self._serial.in_waiting)


def _why_not_open(port: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code == errno.ENOENT:
        return f"{port} does not exist. Plug the arm in, and find its port with `python -m serial.tools.list_ports`."
    if code in (errno.EACCES, errno.EPERM):
        return (
            f"no permission to open {port}. Join the group that owns it (usually `sudo usermod -aG dialout $USER`), "
            "then log in again."
        )
    if code in (errno.EBUSY, errno.EWOULDBLOCK):
        return f"{port} is in use by another program. Stop that one first: two would corrupt each other's packets."
    return f"{port} cannot be used as a serial port ({error}). List the ports with `python -m serial.tools.list_ports`."
