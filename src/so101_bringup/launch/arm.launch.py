"""The SO-101's driver and controller. For the arguments: ros2 launch so101_bringup arm.launch.py --show-args"""

from functools import partial

from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription
from so101_bringup.launch_plan import ARGUMENTS, LaunchError, Process, plan


def on_exit(process: Process, event: ProcessExited, context: LaunchContext) -> Action | None:
    if context.is_shutdown or not process.ends_launch(event.returncode):
        return None
    if event.returncode:
        raise LaunchError(f"stopped, because {process.executable} failed")  # Shutdown would exit with 0
    return Shutdown()


def start(context: LaunchContext) -> list[Action]:
    planned = plan({name: context.launch_configurations[name] for name in ARGUMENTS})
    return [LogInfo(msg=note) for note in planned.notes] + [
        Node(
            package=process.package,
            executable=process.executable,
            arguments=process.command_line(planned.namespace),
            env=planned.environment,
            output="screen",
            on_exit=partial(on_exit, process),
        )
        for process in planned.processes
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(
            name,
            default_value=default,
            description=f"{description} One of: {', '.join(choices)}." if choices else description,
        )
        for name, (default, description, choices) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
