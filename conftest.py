"""Fixtures and settings for every package's tests."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

CLONE_NEWNET = 0x40000000

signal.signal(signal.SIGINT, signal.default_int_handler)  # run with `&`, the tests' children would inherit it ignored


def pytest_configure():
    """No test's node may meet a real arm's. Where it is allowed, the tests get a network with only loopback."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
    if sys.platform == "linux" and shutil.which("ip") and ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@pytest.fixture(scope="session")
def shared_data():
    """Real recordings, the vendor's URDF and real calibrations, which this repository does not hold."""
    folder = Path(os.environ.get("SO101_TEST_DATA", Path(__file__).parent.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real recordings are absent: set SO101_TEST_DATA to their folder")
    return folder
