"""Who can reach the nodes. It stands alone, so that `ros2 launch` can import it from a Python without our libraries."""

from collections.abc import Mapping
from pathlib import Path

NETWORKS = ("local", "subnet")
VARIABLE = "SO101_NETWORK"
_LOOPBACK_PROFILE = str(Path(__file__).with_name("loopback.xml"))
_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")


def uses_fast_dds(environment: Mapping[str, str]) -> bool:
    return "fastrtps" in (environment.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp")


def network_environment(network: str, environment: Mapping[str, str]) -> dict[str, str]:
    """`environment`, changed so that a node serves the subnet if `network` says so, and else only this machine."""
    if network == "subnet":
        return {**environment, VARIABLE: network, "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    closed = {name: value for name, value in environment.items() if name not in _WAYS_OUT} | {VARIABLE: "local"}
    if not uses_fast_dds(environment):
        return closed | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    # LOCALHOST would add a transport on every interface, which answers any machine that names this one as a peer.
    return closed | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "FASTRTPS_DEFAULT_PROFILES_FILE": _LOOPBACK_PROFILE,
        "FASTDDS_DEFAULT_PROFILES_FILE": _LOOPBACK_PROFILE,
        "SKIP_DEFAULT_XML_FILE": "1",
    }
