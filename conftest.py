"""Fixtures and settings for every package's tests."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Real recordings, the vendor's URDF and real calibrations, which this repository does not hold."""
    folder = Path(os.environ.get("SO101_TEST_DATA", Path(__file__).parent.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real recordings are absent: set SO101_TEST_DATA to their folder")
    return folder
