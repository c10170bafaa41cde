"""What colcon installs as executables. Outside the package, so that it runs before the slow imports."""

import importlib
import signal

signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback if launch stops a node during those


def arm_controller() -> None:
    importlib.import_module("so101_controllers.node").main()
