"""Runs a launch plan's processes where `ros2 launch` is not installed."""

import importlib.util
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from typing import IO, Self

from so101_bringup.launch_plan import LaunchError, plan
from so101_description import So101Error

# With no traceback for a Ctrl-C during the imports.
_START = "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL); import {} as node; node.main()"
_PATIENCE = 10.0  # s for the nodes to end by themselves


def require_ros() -> None:
    if importlib.util.find_spec("rclpy") is None:
        raise So101Error(
            "this needs ROS 2: source an install, or run `make demo` in the repository, which installs ROS wheels. "
            "`so101 run` works without."
        )


class Supervisor:
    """Starts the nodes at once. Leaving the block stops them, which leaves the arm held.

    Attributes:
        running: The live processes, by executable.
    """

    def __init__(self, arguments: Mapping[str, str], output: IO[str] | None = None) -> None:
        try:
            self.plan = plan(arguments)
        except LaunchError as error:
            raise So101Error(str(error)) from None
        require_ros()
        self._output = output or sys.stderr
        for note in self.plan.notes:
            print(note, file=self._output, flush=True)
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        for process in self.plan.processes:
            program = [str(process.installed_at())]
            if process.module:
                program = [sys.executable, "-c", _START.format(process.module)]
            command = program + process.command_line(self.plan.namespace)
            self.running[process.executable] = subprocess.Popen(
                command, env=self.plan.environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def check(self) -> bool:
        """Whether the launch goes on. Raises if it has failed."""
        for process in self.plan.processes:
            child = self.running.get(process.executable)
            if child is None or (code := child.poll()) is None:
                continue
            del self.running[process.executable]
            if process.ends_launch(code):
                if code:
                    raise So101Error(f"stopped, because {process.executable} failed")
                return False
            if code:
                print(f"{process.executable} has died; the driver goes on", file=self._output, flush=True)
        return True

    def close(self) -> None:
        for child in self.running.values():
            child.send_signal(signal.SIGTERM)
        deadline = time.monotonic() + _PATIENCE
        for child in self.running.values():
            try:
                child.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
