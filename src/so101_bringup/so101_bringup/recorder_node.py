"""The recorder node. It is a process of its own, so that no disk can delay the loop."""

import threading
from contextlib import ExitStack

from rclpy.callback_groups import CallbackGroup
from rclpy.subscription import Subscription
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from so101_description import ArmInfo
from so101_description.ros import SteadyClock
from so101_description.ros.messages import by_joint, from_stamp
from so101_description.ros.node import LATCHED, So101Node, run_node
from so101_learning.logs import Recorder

_BATCH_PERIOD = 0.05  # s
_BACKLOG = 2000  # messages a topic; ten seconds at 200 Hz


class _Polled(CallbackGroup):
    """Subscriptions that the executor leaves alone. Waking it for each message costs more than recording does."""

    def can_execute(self, entity: object) -> bool:
        return False


class RecorderNode(So101Node):
    def __init__(self, cleanup: ExitStack, ending: threading.Event) -> None:
        super().__init__("recorder", cleanup, ending)
        path = self.setting("path", "recording", "A new bag folder, or a new .csv file")
        self.recorder = recorder = cleanup.enter_context(Recorder(path))
        self._epoch = SteadyClock().offset()  # fixed, so that the log's time goes on evenly if the date is set
        polled = _Polled()
        self._topics = {
            topic: self.create_subscription(JointState, topic, lambda _: None, _BACKLOG, callback_group=polled)
            for topic in ("joint_states", "applied_goal", "arm_controller/reference")
        }
        for topic, describe in (
            ("driver/info", lambda text: recorder.describe(arm=ArmInfo.model_validate_json(text.data))),
            ("arm_controller/active", lambda text: recorder.describe(controller=text.data)),
        ):
            self.create_subscription(String, topic, describe, LATCHED)
        self._path = self.create_publisher(String, "recorder/path", LATCHED)
        self._path.publish(String(data=str(recorder.path.resolve())))
        self.get_logger().info(f"recording to {recorder.path}")
        self.every(_BATCH_PERIOD, self._take_all)
        self.every(1.0, self._diagnose)
        cleanup.callback(self._take_all)

    def _take(self, subscription: Subscription) -> list[tuple[float, JointState]]:
        batch = []
        with subscription.handle:
            while taken := subscription.handle.take_message(JointState, False):
                if (time := from_stamp(taken[0].header.stamp)) is not None:
                    batch.append((time + self._epoch, taken[0]))
        return batch

    def _take_all(self) -> None:
        readings, goals, targets = map(self._take, self._topics.values())
        for time, message in readings:
            self.recorder.reading(time, by_joint(message), by_joint(message, "velocity"), by_joint(message, "effort"))
        for time, message in goals:
            self.recorder.goal(time, by_joint(message))
        for time, message in targets:
            self.recorder.target(time, by_joint(message))

    def _diagnose(self) -> None:
        values = {"path": self.recorder.path, "rows": self.recorder.rows, "dropped": self.recorder.dropped}
        self.report("recording", values, error=self.recorder.error or "")


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
