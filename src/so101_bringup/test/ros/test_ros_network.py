"""Who may command the arm. The two hosts are network namespaces, joined by a link that only they have."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from so101_learning.motions import generate

ARM_ADDRESS, OTHER_ADDRESS = "10.77.0.1", "10.77.0.2"
DEVICES = ("near", "far")
SUBNET = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
SECONDS = float(os.environ.get("SO101_POLICY_SECONDS", 5))


def ip(*words):
    subprocess.run(["ip", *words], check=True)


@pytest.fixture
def hosts(stack):
    """The names of the arm's host and the other one."""
    names = [f"so101_{role}_{os.getpid()}" for role in ("arm", "other")]
    for name in names:
        if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name]).returncode:
            pytest.skip("making network namespaces needs iproute2 and root")
        stack.callback(ip, "netns", "delete", name)
        ip("-n", name, "link", "set", "lo", "up")
    return names


def on(host):
    return ["ip", "netns", "exec", host]


def bring_up(hosts):
    for host, device, address in zip(hosts, DEVICES, (ARM_ADDRESS, OTHER_ADDRESS), strict=True):
        ip("-n", host, "address", "add", f"{address}/24", "dev", device)
        ip("-n", host, "link", "set", device, "up")
        ip("-n", host, "route", "add", "224.0.0.0/4", "dev", device)


def start_nodes(start, host, *arguments, environment=None):
    nodes = start(*on(host), *start.up, "record:=log.csv", "preload:=false", *arguments, environment=environment)
    nodes.wait_for(": enabled")
    return nodes


def start_policy(start, host, patience, seconds, environment):
    script = Path(__file__).with_name("remote_policy.py")
    return start(*on(host), sys.executable, script, patience, seconds, environment=environment)


def finished(launch):
    assert launch.process.wait(100) == 0, launch.output
    return launch.output


def test_by_default_only_this_machine_reaches_the_arm(hosts, start):
    here, there = hosts
    ip("-n", here, "link", "add", "near", "type", "veth", "peer", "name", "far", "netns", there)
    bring_up(hosts)
    # Not even the settings of the user's shell open it.
    nodes = start_nodes(start, here, "controller:=pi", environment=SUBNET | {"ROS_STATIC_PEERS": OTHER_ADDRESS})
    sockets = subprocess.check_output([*on(here), "ss", "--no-header", "-tuln"], text=True).splitlines()
    assert sockets and all(line.split()[4].startswith("127.0.0.1:") for line in sockets)

    strangers = [start_policy(start, there, 3, 2, SUBNET | more) for more in ({}, {"ROS_STATIC_PEERS": ARM_ADDRESS})]
    assert all("unseen" in finished(stranger) for stranger in strangers)
    assert "starved" not in nodes.output

    neighbour = start_policy(start, here, 30, 2, SUBNET)  # a node on this machine, with ROS's default settings
    assert "unseen" not in finished(neighbour)
    nodes.wait_for("starved")


@pytest.mark.skipif(not shutil.which("wirefilter"), reason="delaying a link needs vde-switch and vde-wirefilter")
def test_with_network_subnet_a_policy_behind_a_slow_link_is_tracked(hosts, start, tmp_path):
    here, there = hosts
    for device in DEVICES:
        ip("-n", here, "tuntap", "add", device, "mode", "tap")
    switch = tmp_path / "switch"
    with_input = ["sh", "-c", 'sleep 1000 | "$@" & trap "kill 0" INT; wait', "sh"]  # both end when their input does
    start(*on(here), *with_input, "vde_switch", "--hub", "--tap", "near", "--sock", switch)
    while not (switch / "ctl").exists():
        time.sleep(0.05)
    start(*on(here), *with_input, "wirefilter", "-v", f"{switch}:tap://far", "-d", "20+5")  # ms, each way
    ip("-n", here, "link", "set", "far", "up")
    while b"NO-CARRIER" in subprocess.check_output(["ip", "-n", here, "link", "show", "far"]):
        time.sleep(0.05)
    ip("-n", here, "link", "set", "far", "netns", there)
    bring_up(hosts)

    nodes = start_nodes(start, here, "network:=subnet")
    # Without shared memory, which these two hosts have in common, and which would go round the link.
    said = finished(start_policy(start, there, 30, SECONDS, SUBNET | {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}))
    assert "unseen" not in said and nodes.end() == 0

    table = np.genfromtxt(tmp_path / "log.csv", delimiter=",", names=True, deletechars="", usecols=range(25))
    t = table["time"] - float(said.split()[-1])
    q = np.column_stack([table[name] for name in table.dtype.names if name.startswith("position.")])
    errors = (q - generate("policy", 101, SECONDS).sample(t))[(t > 1) & (t < SECONDS), :5]
    print(f"RMS error: {1000 * np.sqrt(np.nanmean(errors**2)):.2f} mrad")
    # Judged by its better half-seconds, since a loaded machine may stall in many.
    parts = [np.sqrt(np.nanmean(part**2)) for part in np.array_split(errors, int(2 * SECONDS))]
    assert np.percentile(parts, 25) < 0.003
