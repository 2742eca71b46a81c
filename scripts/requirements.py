"""Print what pip should add to this Python, leaving its numpy and OpenCV alone: [EXTRA ...]

ROS's own modules are built against those two.
"""

import ast
import re
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

SETUP = Path(__file__).resolve().parents[1] / "setup.py"
# The newest that take Ubuntu 22.04's numpy. Unaided, pip downloads fifty others to find that out.
FOR_OLD_NUMPY = ["numba<0.58", "onnxruntime<1.13"]
OLD_NUMPY_BELOW = (1, 21, 6)
# numba fails to import beside an older one, such as Ubuntu 24.04's.
COVERAGE = "coverage>=7.6.1"


def declared(extras):
    lists = {
        node.arg: ast.literal_eval(node.value)
        for node in ast.walk(ast.parse(SETUP.read_text()))
        if isinstance(node, ast.keyword) and node.arg in ("install_requires", "extras_require")
    }
    return lists["install_requires"] + [
        each for extra in extras for each in lists["extras_require"][extra]
    ]


def requirements(extras=()):
    # coverage comes with colcon's recommended packages, so it may yet be installed.
    wanted = [*declared(extras), COVERAGE]
    if find_spec("cv2"):  # Ubuntu's has no metadata, so pip would not see it.
        wanted = [each for each in wanted if not each.startswith("opencv")]
    if find_spec("numpy"):
        version = metadata.version("numpy")
        wanted.append(f"numpy=={version}")
        if tuple(map(int, re.findall(r"\d+", version)[:3])) < OLD_NUMPY_BELOW:
            wanted += FOR_OLD_NUMPY
    return wanted


if __name__ == "__main__":
    print("\n".join(requirements(sys.argv[1:])))
