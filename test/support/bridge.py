"""The real cv_bridge. It runs in the system's Python, since it needs that one's numpy."""

import os
import pickle
import subprocess

import numpy as np
import pytest

SCRIPT = """
import pickle, sys, types
from cv_bridge import CvBridge
images = [
    CvBridge().imgmsg_to_cv2(types.SimpleNamespace(**fields), wanted)
    for fields, wanted in pickle.load(sys.stdin.buffer)
]
pickle.dump([(each.tobytes(), each.dtype.str, each.shape) for each in images], sys.stdout.buffer)
"""


def through_cv_bridge(requests):
    """Decode a list of (an Image's fields, the encoding wanted)."""
    for environment in ({}, os.environ):
        probe = "/usr/bin/python3 -c 'import cv_bridge'"
        if subprocess.run(probe, shell=True, env=environment, capture_output=True).returncode == 0:
            command, sent = ["/usr/bin/python3", "-c", SCRIPT], pickle.dumps(requests)
            answer = subprocess.check_output(command, input=sent, env=environment)
            return [
                np.frombuffer(data, kind).reshape(shape)
                for data, kind, shape in pickle.loads(answer)
            ]
    return pytest.skip("the system's Python has no cv_bridge")
