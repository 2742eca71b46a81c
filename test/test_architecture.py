import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from hise_ros.settings.nodes import NODE_DEFAULTS, NODE_SETTINGS

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "settings"},
    {"runtime"},
    {"vision"},
    {"hise", "regions", "camera"},
    {"data", "objects"},
    {"results", "evaluation"},
    {"batch", "training"},
    {"nodes", "cli"},
]
# For each library that inference imports: its name in setup.py and its rosdep key.
LIBRARIES = {
    "cv2": ("opencv-python-headless", "python3-opencv"),
    "PIL": ("Pillow", "python3-pil"),
    "yaml": ("PyYAML", "python3-yaml"),
    "skimage": ("scikit-image", "python3-skimage"),
    **{name: (name, f"python3-{name}-pip") for name in ("onnxruntime", "rosbags")},
    **{
        name: (name, f"python3-{name}")
        for name in ("h5py", "lz4", "matplotlib", "numba", "numpy", "scipy", "tqdm")
    },
}
TRAINING = {"torch", "onnx", "huggingface_hub", "safetensors", "mujoco", "trimesh"}
# Extras, and the two names of zstd, which comes with rosbags and has no rosdep key.
OPTIONAL = {"pycocotools", "distributed", "dask", "backports", "compression", "OpenEXR", "Imath"}


def is_module(package, name):
    return (ROOT / package.replace(".", "/") / f"{name}.py").exists()


def imports():
    for path in (ROOT / "hise_ros").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [
                        f"{node.module}.{each.name}"
                        if is_module(node.module, each.name)
                        else node.module
                        for each in node.names
                    ]
                    if isinstance(node, ast.ImportFrom)
                    else [each.name for each in node.names]
                )
                for name in names:
                    yield path.relative_to(ROOT / "hise_ros").with_suffix("").parts, name.split(".")


def test_imports_run_one_way():
    layer = {name: number for number, names in enumerate(LAYERS) for name in names}
    inner = [
        (home[0], name[1]) for home, name in imports() if name[0] == "hise_ros" and home[0] in layer
    ]
    assert len(inner) > 100
    assert [(home, used) for home, used in inner if layer[used] > layer[home]] == []


def test_no_module_imports_itself_through_others():
    uses = defaultdict(set)
    for home, name in imports():
        if name[0] == "hise_ros" and home[-1] != "__init__":
            uses[".".join(home)].add(".".join(name[1:]))
            if name[1] != home[0]:
                uses[f"{home[0]}/"].add(f"{name[1]}/")
    assert len(list(TopologicalSorter(uses).static_order())) > 100


def test_declared_dependencies_are_exactly_those_imported():
    outside = [
        (home, name[0])
        for home, name in imports()
        if name[0] not in {*sys.stdlib_module_names, "hise_ros"}
    ]
    assert {home[0] for home, name in outside if name in TRAINING} == {"training"}
    ros = {name for _, name in outside} - {*LIBRARIES, *TRAINING, *OPTIONAL}
    assert {home[0] for home, name in outside if name in ros} == {"nodes"}
    assert set(LIBRARIES) <= {name for _, name in outside}

    keys = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    ros_keys = {name.replace("tf2_ros", "tf2_ros_py") for name in ros}
    # ros2launch runs the launch files. Markers are published as bytes, under their type's name.
    assert keys == {key for _, key in LIBRARIES.values()} | ros_keys | {
        "ros2launch",
        "visualization_msgs",
    }
    required = (ROOT / "setup.py").read_text().split("install_requires")[1].split("]")[0]
    assert set(re.findall(r'"([\w-]+)>=', required)) == {name for name, _ in LIBRARIES.values()}


def test_help_imports_nothing_heavy():
    code = "import sys, hise_ros.cli as c; c.parse(['demo']); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("node", ["proposal_node", "region_node"])
def test_the_parameter_file_holds_the_defaults(node):
    written = yaml.safe_load((ROOT / "config/hise.yaml").read_text())[f"/**/{node}"][
        "ros__parameters"
    ]
    defaults = {
        each.name: each.default
        for group in NODE_SETTINGS[node]
        for each in group.describe()
        if each.default != ()
    }
    assert written == defaults | NODE_DEFAULTS.get(node, {})


def test_the_reference_is_up_to_date():
    assert (
        subprocess.run([sys.executable, ROOT / "scripts/write_reference.py", "--check"]).returncode
        == 0
    )


def test_the_two_fast_dds_profiles_differ_only_in_their_interfaces():
    everywhere, local = (
        ElementTree.canonicalize(from_file=ROOT / "config" / name, strip_text=True)
        for name in ("fastdds_large_images.xml", "fastdds_large_images_localhost.xml")
    )
    only_loopback = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
    assert local != everywhere == local.replace(only_loopback, "")
