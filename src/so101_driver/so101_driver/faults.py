"""Why the arm stopped."""

from dataclasses import dataclass
from typing import Literal

FaultName = Literal[
    "blocked", "invalid_goal", "disconnected", "overheated", "voltage", "servo_alarm", "servo_restarted"
]


@dataclass(frozen=True)
class Fault:
    """A latched fault: the arm holds, and ignores goals, until it is enabled again."""

    name: FaultName
    joints: tuple[str, ...]
    detail: str

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(self.joints)}): {self.detail}"
