import os
from contextlib import ExitStack

import pytest
import rclpy
from helpers import PERSON, PICTURE, ROOT

from tokenhpe_ros.ros.outputs import PICTURES, TOPICS
from tools.rig import Rig

PROFILE = str(ROOT / "config" / "fastdds_images.xml")


@pytest.fixture(scope="session", autouse=True)
def ros():
    # Clear of any robot on this machine or network. Field types are checked, as on Humble.
    os.environ.update(
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
        ROS_DOMAIN_ID=str(30 + os.getpid() % 60),
        ROS_PYTHON_CHECK_FIELDS="1",
        # Without it, a busy machine loses messages and resends them seconds later.
        FASTDDS_DEFAULT_PROFILES_FILE=PROFILE,
        FASTRTPS_DEFAULT_PROFILES_FILE=PROFILE,
    )
    rclpy.init(args=[])
    yield
    rclpy.shutdown()


@pytest.fixture
def make_rig():
    """Rigs that listen to every output but the costly pictures, and to any that are named."""
    usual = [topic for topic in TOPICS if topic not in ("~/markers", *PICTURES)]
    with ExitStack() as stack:
        yield lambda *more, **options: stack.enter_context(Rig([*usual, *more], **options))


@pytest.fixture
def rig(make_rig):
    """The node is not started yet."""
    return make_rig()


@pytest.fixture
def running(rig):
    """The node runs with its defaults, and follows one person."""
    rig.start()
    rig.warm_up(PICTURE, [PERSON.box])
    return rig
