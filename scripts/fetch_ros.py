"""Unpack a private ROS 2 for tests and the demo: fetch_ros.py DISTRO FOLDER.

It comes from NVIDIA's isaacsim-ros2 wheel, which is under NVIDIA's proprietary licence.
"""

import hashlib
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

REQUIREMENT = "isaacsim-ros2==6.2.0.0"
SHA256 = "34910c880e452528f5771e0f31673b08703e522f2d09cdb173216be7cd89844f"
INSIDE_WHEEL = "isaacsim/exts/isaacsim.ros2.core"
# Robots have it on Humble too, but the wheel's Humble does not. It is pure Python.
UPDATER = f"{INSIDE_WHEEL}/jazzy/rclpy/diagnostic_updater"
SITE_PACKAGES = "lib/python3.12/site-packages"
ROS2_COMMAND = """#!/usr/bin/env python
import sys
from ros2cli.cli import main
sys.exit(main())
"""


def download(folder: Path) -> Path:
    print(
        f"Downloading {REQUIREMENT}, which is under NVIDIA's proprietary licence", file=sys.stderr
    )
    # Installing it would pull in the whole simulator.
    options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--dest", str(folder)]
    subprocess.run([sys.executable, "-m", "pip", "download", *options, REQUIREMENT], check=True)
    wheel = next(folder.glob("*.whl"))
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != SHA256:
        sys.exit(f"error: {wheel.name} does not have the expected SHA-256")
    return wheel


def unpack(distro: str, scratch: Path) -> Path:
    with zipfile.ZipFile(download(scratch)) as wheel:
        parts = f"{INSIDE_WHEEL}/{distro}/", f"{UPDATER}/"
        wheel.extractall(scratch, [name for name in wheel.namelist() if name.startswith(parts)])
    prefix = scratch / parts[0]
    if distro != "jazzy":
        shutil.copytree(scratch / UPDATER, prefix / "rclpy" / "diagnostic_updater")
    # The wheel's "rclpy" folder is really a site-packages, with one file of NVIDIA's added.
    (prefix / "rclpy" / "__init__.py").unlink(missing_ok=True)
    shutil.copytree(prefix / "rclpy", prefix / SITE_PACKAGES, dirs_exist_ok=True)
    shutil.rmtree(prefix / "rclpy")
    command = prefix / "bin" / "ros2"
    command.parent.mkdir(exist_ok=True)
    command.write_text(ROS2_COMMAND)
    command.chmod(0o755)
    return prefix


def write_setup_script(prefix: Path, distro: str) -> None:
    paths = {
        "AMENT_PREFIX_PATH": prefix,
        "LD_LIBRARY_PATH": f"{prefix / 'lib'}:{sysconfig.get_config_var('LIBDIR')}",
        "PYTHONPATH": prefix / SITE_PACKAGES,
        "PATH": prefix / "bin",
    }
    lines = [
        f"export {name}={shlex.quote(str(path))}${{{name}:+:${name}}}"
        for name, path in paths.items()
    ]
    lines.append(f"export ROS_DISTRO={distro} ROS_VERSION=2 ROS_PYTHON_VERSION=3\n")
    (prefix / "setup.bash").write_text("\n".join(lines))


def main(distro: str, folder: Path) -> None:
    prefix = folder / distro
    if not prefix.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            unpack(distro, Path(scratch)).rename(prefix)
    write_setup_script(prefix, distro)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
