"""The driver node. Its timer is the loop's one clock: a reading goes out, and the goal is written when it comes."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from so101_description import JOINTS, LEROBOT_SETTINGS, So101Error
from so101_description.ros import BLOCKED, HOLD, DriverState
from so101_description.ros.messages import by_joint, from_stamp, joint_state, to_stamp
from so101_description.ros.node import LATCHED, So101Node, prepare_for_real_time, run_node
from so101_driver.calibration_files import load_calibration
from so101_driver.driver import STALL_TIME, Driver
from so101_driver.leader import Leader
from so101_driver.profile_settings import profile_settings
from so101_driver.tick_count import TickCount

LEADER_RATE_HZ = 50.0


class DriverNode(So101Node):
    def __init__(self, cleanup: ExitStack, ending: threading.Event) -> None:
        super().__init__("driver", cleanup, ending)
        self.driver = cleanup.enter_context(self._connect())
        self.leader = self._connect_leader()
        self._count = TickCount(self.driver.rate_hz)
        self._stamp = to_stamp(time.monotonic())
        self._announced = ""
        self._applied_is_out = True

        self._readings = self.create_publisher(JointState, "joint_states", 100)
        self._applied = self.create_publisher(JointState, "applied_goal", 100)
        self._state = self.create_publisher(String, "driver/state", LATCHED)
        self._info = self.create_publisher(String, "driver/info", LATCHED)
        self.create_subscription(JointState, "goal", self._on_goal, 1)
        for name, act in (("enable", self._enable), ("stop", self._stop), ("park", self.driver.park)):
            self.create_service(Trigger, f"driver/{name}", partial(self._serve, act))

        self._awaited = {"arm_controller/active"}
        if self.setting("wait_for_recorder", False, "Switch torque on only once the recorder runs"):
            self._awaited.add("recorder/path")
        for topic in self._awaited:
            self.create_subscription(String, topic, partial(self._on_ready, topic), LATCHED)
        self._real_time = prepare_for_real_time()
        self._announce()
        self.every(1 / self.driver.rate_hz, self._tick)
        if self.leader is not None:
            relay = threading.Thread(target=self._relay, args=(self.leader,), name="leader")
            relay.start()
            cleanup.callback(relay.join)
            cleanup.callback(ending.set)

    def _connect(self) -> Driver:
        port = self.setting("port", "", "Serial port; the simulated arm if empty")
        file = self.setting("calibration", "", "LeRobot calibration file or id; the servos' own if empty")
        profile = self.setting("profile", "", "Profile folder, 12v or 7v4; chosen by voltage if empty") or None
        rate = self.setting("rate", 100.0, "Loop rate, Hz")
        stock = self.setting("stock", False, "Use LeRobot's servo settings, not the profile's")
        settings = LEROBOT_SETTINGS if stock else profile_settings(profile)
        calibration = load_calibration(file) if file else None
        if port:
            return Driver(port, calibration, settings, rate, profile)
        from so101_driver.sim.cable import simulated_cable

        return Driver(simulated_cable(profile, None, True, calibration), calibration, settings, rate, profile)

    def _connect_leader(self) -> Leader | None:
        port = self.setting("leader_port", "", "Serial port of a leader arm to follow")
        file = self.setting("leader_calibration", "", "The leader's calibration file or id")
        if not port:
            return None
        leader = self.cleanup.enter_context(Leader(port, file or None, self.driver.calibration, LEADER_RATE_HZ))
        leader.check_pose(self.driver.q)
        return leader

    def _relay(self, leader: Leader) -> None:
        """On a thread of its own, so that waiting for the leader's bus never delays a goal."""
        targets = self.create_publisher(JointState, "arm_controller/target", 10)
        while not self.ending.wait(-time.monotonic() % (1 / LEADER_RATE_HZ)):
            stamp, pose = to_stamp(time.monotonic()), leader.read()
            if self._is_enabled and np.isfinite(pose).all():
                targets.publish(joint_state(stamp, position=pose))

    @property
    def _is_enabled(self) -> bool:
        return self.driver.state in ("holding", "following")

    @property
    def _public_state(self) -> str:
        return "enabled" if self._is_enabled else self.driver.state

    def _tick(self) -> None:
        self._publish_applied()
        reading = self.driver.read()
        self._stamp, self._applied_is_out = to_stamp(reading.time), False
        self._readings.publish(
            joint_state(self._stamp, position=reading.q, velocity=reading.speed, effort=reading.load)
        )
        self._count.tick(reading.time, self._is_enabled)
        if not self._is_enabled:
            self._publish_applied()
        self._announce()

    def _on_goal(self, message: JointState) -> None:
        answers = from_stamp(message.header.stamp)
        if not self._is_enabled or (answers is not None and abs(time.monotonic() - answers) > STALL_TIME):
            return
        if message.header.frame_id != HOLD:
            self.driver.write(by_joint(message))
        if (words := message.header.frame_id.split())[:1] == [BLOCKED]:
            self.driver.back_off(tuple(name for name in JOINTS if name in words))
        self._count.answer(on_time=message.header.stamp == self._stamp)
        if answers is None or message.header.stamp == self._stamp:
            self._publish_applied()

    def _publish_applied(self) -> None:
        """Once a tick, the goal in force: the answer to its reading, or else what stood in for one."""
        if self._applied_is_out:
            return
        self._applied_is_out = True
        if self.driver.state not in ("connected", "released"):
            self._applied.publish(joint_state(self._stamp, position=self.driver.goal))
        if self._count.readings % round(self.driver.rate_hz / 2) == 0:  # now, while the next reading is furthest off
            self._diagnose()

    def _on_ready(self, topic: str, _: String) -> None:
        """Torque comes on by itself just once: when the controllers are compiled."""
        if self._awaited == {topic}:
            self._enable()
            self._announce()
        self._awaited.discard(topic)

    def _enable(self) -> None:
        self.driver.enable()
        self._awaited.clear()

    def _stop(self) -> None:
        self._awaited.clear()
        self.driver.stop()

    def _serve(self, act: Callable[[], None], _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            act()
            response.success, response.message = True, str(self._describe())
        except So101Error as error:
            response.success, response.message = False, str(error)
        self._announce()
        return response

    def _describe(self) -> DriverState:
        fault = str(self.driver.fault) if self.driver.fault else None
        return DriverState(state=self._public_state, fault=fault, rate_hz=self.driver.rate_hz, arm=self.driver.info)

    def _announce(self) -> None:
        if self._public_state != self._announced:
            self._announced, description = self._public_state, self._describe()
            self._info.publish(String(data=description.arm.model_dump_json()))
            self._state.publish(String(data=description.model_dump_json()))
            self.get_logger().info(f"{self.driver.wire.name}: {description.state}")
            self._diagnose()

    def _diagnose(self) -> None:
        status, warnings = self.driver.status, []
        if self._count.is_silent:
            warnings.append("no goals are coming from the controller: holding")
        if self._is_enabled and 0 < status.rate_hz < 0.9 * self.driver.rate_hz:
            warnings.append(f"the loop cannot keep its rate of {self.driver.rate_hz:g} Hz")
        if self.leader is not None:
            warnings += [*self.leader.warnings, *filter(None, [self.leader.error])]
        values = {
            "state": status.state,
            "voltage": round(status.voltage, 1),
            "rate_hz": round(status.rate_hz, 1),
            "ticks": self._count.due,
            "missed_ticks": self._count.missed,
            "overruns": status.overruns,
            "stalls": status.stalls,
            "real_time_priority": self._real_time,
        }
        for joint, temperature, losses in zip(JOINTS, status.temperatures, status.losses, strict=True):
            values |= {f"temperature.{joint}": temperature, f"lost_readings.{joint}": losses}
        error = f"fault: {status.fault}" if status.fault else ""
        self.report(status.state, values, [*status.warnings, *warnings], error)


def main() -> None:
    run_node(DriverNode)


if __name__ == "__main__":
    main()
