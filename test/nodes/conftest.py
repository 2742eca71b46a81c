import os
from importlib.util import find_spec

import pytest

# Started without scripts/test, these tests must still stay away from anyone's robot.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(70 + os.getpid() % 30)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI"):
    os.environ.pop(name, None)


class NeedsRos(pytest.Module):
    def collect(self):
        if not find_spec("rclpy"):
            pytest.skip("no ROS 2 is sourced: see scripts/test --help")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return NeedsRos.from_parent(parent, path=module_path)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    forbid_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    forbid_skip((yield).get_result())


def forbid_skip(report):
    """Only cv_bridge may be missing, since not every system has it to install."""
    excused = "cv_bridge" in str(report.longrepr)
    if report.skipped and os.environ.get("HISE_REQUIRE_ROS") and not excused:
        report.outcome, report.longrepr = "failed", f"a node test was skipped: {report.longrepr}"


@pytest.fixture(scope="session")
def ros():
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def rig(ros, tmp_path):
    from support.ros import Rig

    rig = Rig(tmp_path)
    yield rig
    rig.close()
    for process in rig.processes:
        assert "Traceback" not in process.log and "XMLPARSER" not in process.log


@pytest.fixture(
    params=[("proposal_node", "proposals"), ("region_node", "regions")],
    ids=["proposals", "regions"],
)
def either(request):
    """Each node's executable, and its result topic."""
    return request.param
