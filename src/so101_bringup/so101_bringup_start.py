"""What colcon installs as executables. Outside the package, so that it runs before the slow imports."""

import importlib
import signal

signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback if launch stops a node during those


def recorder() -> None:
    importlib.import_module("so101_bringup.recorder_node").main()


def viewer() -> None:
    importlib.import_module("so101_bringup.viewer_node").main()
