"""What colcon installs as executables. Outside the package, so that it runs before the slow imports."""

import importlib
import signal

signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback if launch stops a node during those


def driver() -> None:
    importlib.import_module("so101_driver.node").main()
