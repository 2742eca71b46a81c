import sys
from glob import glob

from setuptools import find_packages, setup

NAME = "hise_ros"
# pip builds wheels, and puts `hise` on the PATH itself. colcon does neither.
FOR_PIP = bool({"bdist_wheel", "editable_wheel"} & set(sys.argv))

setup(
    name=NAME,
    version="0.2.0",
    description="Class-agnostic object proposals from an RGB-D camera, in real time on a CPU",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "models/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
        *([] if FOR_PIP else [("bin", ["resource/hise"])]),
    ],
    install_requires=[
        "backports.zstd>=1.0; python_version < '3.14'",
        "h5py>=3.6",
        "lz4>=3.1",
        "matplotlib>=3.5",
        # 0.58.0 installs beside Humble's numpy 1.21, and then refuses to run with it.
        "numba>=0.57,!=0.58.0",
        "numpy>=1.21",
        "onnxruntime>=1.12",
        "opencv-python-headless>=4.5.4",
        "Pillow>=9.0",
        "PyYAML>=5.4",
        "rosbags>=0.11",
        "scikit-image>=0.19",
        "scipy>=1.8",
        "tqdm>=4.57",
    ],
    extras_require={
        "train": ["torch>=2.5,<2.15", "onnx", "huggingface_hub", "safetensors"],
        "test": ["pytest>=7,<9", "hypothesis", "networkx", "pycocotools", "psutil", "distributed"],
        "render": ["mujoco>=3.3.3", "trimesh>=4.6"],
        "exr": ["OpenEXR>=1.3"],
        "cluster": ["distributed>=2024.1"],
        "lint": ["ruff~=0.17.8", "mypy~=2.5.0", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            f"hise = {NAME}.cli:main",
            f"proposal_node = {NAME}.nodes:proposal_node",
            f"region_node = {NAME}.nodes:region_node",
            f"proposal_and_region_node = {NAME}.nodes:proposal_and_region_node",
            f"map_node = {NAME}.nodes:map_node",
            f"player_node = {NAME}.nodes:player_node",
        ]
    },
    zip_safe=False,
)
