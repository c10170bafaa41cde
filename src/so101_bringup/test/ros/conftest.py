"""Real nodes in their own processes, and a client that talks to them over real rclpy."""

import ctypes
import gc
import hashlib
import importlib.util
import itertools
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from so101_driver.sim.arm import SimulatedArm
from so101_driver.sim.emulator import Emulator
from so101_driver.sim.figures import load_figures
from so101_driver.sim.terminal import EmulatedPort

HERE = Path(__file__).parent
UP = [sys.executable, "-c", "from so101_bringup.cli import main; main()", "up"]
_numbers = itertools.count()


class Launch:
    """A command in a process group of its own, with what it prints."""

    def __init__(self, command, folder, environment=None):
        self._log = folder / f"output_{next(_numbers)}.txt"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=folder, env=os.environ | (environment or {}), process_group=0
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, text):
        while text not in self.output:
            assert self.process.poll() is None or text in self.output, self.output
            time.sleep(0.05)

    def pid_of(self, module):
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        return next(int(pid) for pid in children if module in Path(f"/proc/{pid}/cmdline").read_text())

    def end(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.end()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            print(self.output)


@pytest.fixture(scope="session", autouse=True)
def ros():
    rclpy = pytest.importorskip("rclpy", reason="rclpy is not installed: source ROS 2, or run make test")
    rclpy.init(signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    yield
    rclpy.try_shutdown()


@pytest.fixture(scope="session")
def action_types(pytestconfig):
    """The environment in which control_msgs can be imported. Beside the wheels, it is generated once and kept."""
    if importlib.util.find_spec("control_msgs"):
        return {}
    if not (shutil.which("cmake") and shutil.which("c++") and importlib.util.find_spec("ament_package")):
        pytest.skip("control_msgs is absent, and generating it needs cmake, c++ and the ros-generators extra")
    source = HERE / "action_types"
    contents = b"".join(path.read_bytes() for path in sorted(source.rglob("*.*")))
    prefix = pytestconfig.cache.mkdir(f"action_types_{hashlib.sha256(contents + sys.prefix.encode()).hexdigest()[:12]}")
    if not (prefix / "built").exists():
        paths = {"AMENT_PREFIX_PATH": sys.prefix, "CMAKE_PREFIX_PATH": sys.prefix}
        options = [f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DCMAKE_INSTALL_RPATH={prefix / 'lib'}"]
        options += [f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF", "-DBUILD_SHARED_LIBS=ON"]
        build = prefix / "build"
        for step in (["-S", source, "-B", build, *options], ["--build", build, "-j2", "--target", "install"]):
            subprocess.run(["cmake", *step], env=os.environ | paths, check=True)
        (prefix / "built").touch()
    packages = sysconfig.get_path("purelib", "posix_prefix", {"base": prefix})
    sys.path.append(packages)
    for library in (prefix / "lib").glob("*_c.so"):  # this process read LD_LIBRARY_PATH when it started
        ctypes.CDLL(str(library))
    return {"PYTHONPATH": packages, "LD_LIBRARY_PATH": f"{prefix / 'lib'}:{os.environ['LD_LIBRARY_PATH']}"}


@pytest.fixture(scope="session")
def start_arm(ros, tmp_path_factory):
    """A context manager: `so101 up` in a new namespace, and a client that has seen its first goal."""
    spec = importlib.util.spec_from_file_location("arm_client", HERE / "arm_client.py")
    spec.loader.exec_module(client := importlib.util.module_from_spec(spec))

    @contextmanager
    def start(environment=None, command=UP, **arguments):
        arguments = {"namespace": f"arm{next(_numbers)}", "preload": "false"} | arguments
        words = [f"{name}:={value}" for name, value in arguments.items()]
        with Launch([*command, *words], tmp_path_factory.mktemp("up"), environment) as launch:
            arm = client.ArmClient(arguments["namespace"], launch)
            try:
                arm.wait_until_ready()
                yield arm
            finally:
                arm.close()

    return start


def favour(thread):
    """Real-time priority, where it is allowed, which no child process inherits."""
    with suppress(OSError):
        os.sched_setscheduler(thread, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(5))


@pytest.fixture(autouse=True)
def stack():
    """What to undo after a test. This process plays servos and senders, so on a loaded machine it must not lag."""
    with ExitStack() as stack:
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER | os.SCHED_RESET_ON_FORK, os.sched_param(0))
        stack.callback(gc.enable)
        sys.setswitchinterval(2e-4)
        favour(0)
        gc.disable()
        yield stack


@pytest.fixture
def start(stack, tmp_path):
    """Starts a command; `start.up` is that of `so101 up`."""

    def start(*command, environment=None):
        return stack.enter_context(Launch([str(word) for word in command], tmp_path, environment))

    start.up = UP
    return start


@pytest.fixture
def make_port(stack):
    """A byte-level arm on a pseudo-terminal, which the driver takes for a real one."""

    def make(torque=True, hand=None):
        emulator = Emulator(SimulatedArm(load_figures(), hand), torque=torque)
        emulator.hand = hand
        emulator.advance(0.3)
        port = stack.enter_context(EmulatedPort(emulator))
        favour(port._thread.native_id)
        return port

    return make
