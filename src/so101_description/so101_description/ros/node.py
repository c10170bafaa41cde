"""A node's life: who can reach it, its parameters, its diagnostics, and how it starts and ends."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NoReturn

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from so101_description.errors import So101Error
from so101_description.signals import stop_signals
from so101_network import VARIABLE, network_environment, uses_fast_dds

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
REFUSED = 2  # the exit code after a failed check
LOOP_PRIORITY, SIDE_PRIORITY = 20, 10


def start_ros() -> None:
    """Join the graph: from this machine only, unless SO101_NETWORK is "subnet"."""
    wanted = network_environment(os.environ.get(VARIABLE, "local"), os.environ)
    os.environ.clear()
    os.environ.update(wanted)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)


def set_priority(priority: int, thread: int = 0) -> bool:
    """Schedule a thread, by default this one, in real time, if this user may."""
    with suppress(OSError, AttributeError):
        os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(priority))
        return True
    return False


def prepare_for_real_time() -> bool:
    """Call it once all is compiled. Returns whether the threads got real-time priority."""
    gc.freeze()  # a full collection of all that Numba has built would take many ticks
    sys.setswitchinterval(2e-4)  # s that the loop may wait for another thread's turn at the interpreter
    return any([set_priority(LOOP_PRIORITY, int(task.name)) for task in Path("/proc/self/task").glob("*")])


class So101Node(Node):
    """Subclasses put what must be undone on `cleanup`, and end the process by setting `ending`."""

    def __init__(self, name: str, cleanup: ExitStack, ending: threading.Event) -> None:
        super().__init__(name)
        self.cleanup, self.ending = cleanup, ending
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._problems: Sequence[str] = ()

    def setting(self, name: str, default: Any, description: str) -> Any:
        """A parameter that is fixed at the start."""
        descriptor = ParameterDescriptor(description=description, read_only=True)
        return self.declare_parameter(name, default, descriptor).value

    def every(self, period: float, callback: Callable[[], None]) -> Timer:
        return self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def report(self, summary: str, values: Mapping[str, Any], warnings: Sequence[str] = (), error: str = "") -> None:
        """Publish diagnostics, and log each problem when it appears."""
        problems = [error, *warnings] if error else warnings
        for problem in problems:
            if problem not in self._problems:
                self.get_logger().warning(problem)
        self._problems = problems
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if error else DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            hardware_id=f"so101{self.get_namespace().rstrip('/')}",
            message="; ".join(problems) or summary,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def spin(self, node: Node | None = None) -> None:
        """Run callbacks until the end. The node needs a timer, since only a wake-up notices a signal."""
        executor = SingleThreadedExecutor()
        executor.add_node(node or self)
        while not self.ending.is_set():
            executor.spin_once()

    def run(self) -> None:
        self.spin()


def run_node(kind: Callable[[ExitStack, threading.Event], So101Node]) -> NoReturn:
    """A node's `main`. A signal ends it between callbacks, so that none is cut short."""
    ending, code = threading.Event(), 0
    for number in stop_signals():
        signal.signal(number, lambda *_: ending.set())
    start_ros()
    if os.environ[VARIABLE] == "local" and not uses_fast_dds(os.environ):
        print("so101: only Fast DDS is kept to loopback; close this middleware's ports yourself.", file=sys.stderr)
    try:
        with ExitStack() as cleanup:
            node = kind(cleanup, ending)
            node.run()
        node.destroy_node()
    except So101Error as error:
        print(f"so101: {error}", file=sys.stderr)
        code = REFUSED
    rclpy.try_shutdown()
    sys.stdout.flush()
    os._exit(code)  # a thread may still be compiling, and cannot be interrupted
