"""The process behind `BackgroundArm`: requests come on stdin, and answers go to stdout."""

import gc
import os
import pickle
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import Any

from so101_bringup import loop
from so101_bringup.arms import open_arm
from so101_bringup.background import ArmOptions
from so101_controllers import MatchedReference, Reference, ReferenceStream, make_controller
from so101_description import Array, So101Error
from so101_driver import Status
from so101_driver.calibration import Calibration


class Server:
    """The loop's tick, and one method for each request."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._is_open = self._is_following = False

    def open(self, options: ArmOptions) -> Calibration:
        self._options = options
        arm = open_arm(
            options.port is None, options.port, options.calibration, options.profile, options.rate_hz, real_time=True
        )
        self.driver = driver = self._stack.enter_context(arm)
        self._controller = make_controller(options.controller, rate_hz=options.rate_hz, arm=driver.info)
        # A rehearsal, so that nothing compiles under torque.
        self._start()
        for tick in range(3):
            self._stream.push(tick / 30, [tick / 30], [driver.q])
            self._controller.step(tick / 30, driver.q, self._reference)
        gc.freeze()
        driver.enable()
        self._is_open = True
        return driver.calibration

    def read(self) -> Array:
        self._require_no_fault()
        return self.driver.q

    def send(self, positions: Array, joints: Sequence[str] | None) -> None:
        self._require_no_fault()
        if not self._is_following:
            self._start()
        now = self.driver.wire.now()
        self._stream.push(now, [now], [positions], joints)
        self._is_following = True

    def status(self) -> Status:
        return self.driver.status

    def park(self) -> bool:
        self._is_following = False
        return loop.park(self.driver)

    def time_to_tick(self) -> float | None:
        return self.driver.time_to_tick if self._is_open else None

    def tick(self) -> None:
        self.driver.wait()
        reading = self.driver.read()
        if self._is_following and self.driver.fault is None:
            with suppress(So101Error):  # a fault, which the next request reports
                loop.answer(self.driver, self._controller, self._reference, reading.time, reading)

    def _start(self) -> None:
        self._controller.reset(self.driver.q)
        self._stream = ReferenceStream(self.driver.q)
        self._reference: Reference = self._stream
        if self._options.match:
            self._reference = MatchedReference(self._stream, self._options.trained_on or self.driver.info.profile)

    def _require_no_fault(self) -> None:
        if self.driver.state not in ("holding", "following"):
            raise So101Error(f"the arm has stopped: {self.driver.fault or self.driver.state}")


def _listen(requests: SimpleQueue[Any]) -> None:
    # A file of its own, since Python cannot shut down while a thread reads sys.stdin.
    with suppress(EOFError, pickle.UnpicklingError), os.fdopen(os.dup(0), "rb") as pipe:
        while True:
            requests.put(pickle.load(pipe))
    requests.put(None)


def main() -> None:
    answers = os.dup(1)
    os.dup2(2, 1)  # whatever a library prints must not be taken for an answer
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    with suppress(KeyboardInterrupt, BrokenPipeError), ExitStack() as stack:
        server = Server(stack)
        while True:
            wait = server.time_to_tick()
            if wait == 0:
                server.tick()
                wait = server.time_to_tick()
            try:
                request = requests.get(timeout=wait)
            except Empty:
                continue
            if request is None:
                return
            number, method, *arguments = request
            try:
                answer = getattr(server, method)(*arguments)
            except So101Error as error:
                answer = error
            os.write(answers, pickle.dumps((number, answer)))


if __name__ == "__main__":
    main()
