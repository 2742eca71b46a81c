import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from hise_ros import Proposer, RegionProposer
from hise_ros.data.sources.demo import motorcycle

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
# A shell's background job ignores Ctrl-C, and so would every process that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def frame():
    return motorcycle().resized(368, 248)


@pytest.fixture(scope="session")
def proposer():
    return Proposer()


@pytest.fixture(scope="session")
def region_proposer():
    return RegionProposer()


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("HISE_DATA"):
        pytest.skip("HISE_DATA does not name the folder of real datasets")
    return Path(os.environ["HISE_DATA"])
