"""MuJoCo, set to draw in software on Linux unless MUJOCO_GL says otherwise."""

import os
import sys

from hise_ros.errors import InputError

if sys.platform == "linux":
    # It has then chosen GLFW, which aborts the process where there is no screen.
    if "mujoco" in sys.modules and not {"MUJOCO_GL", "DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}:
        raise InputError("mujoco was imported with no screen: set MUJOCO_GL=osmesa before that")
    os.environ.setdefault("MUJOCO_GL", "osmesa")

NO_OPENGL = "MuJoCo cannot draw: install OSMesa (apt install libosmesa6), or set MUJOCO_GL=egl"

try:
    import mujoco
except ModuleNotFoundError as error:
    raise InputError(
        f"rendering needs {error.name}: run pip install '.[render]' in the repository"
    ) from error
except (AttributeError, RuntimeError) as error:  # PyOpenGL with no library, or a bad MUJOCO_GL.
    raise InputError(f"{NO_OPENGL} ({error})") from error
if not hasattr(mujoco, "GLContext"):
    raise InputError(NO_OPENGL)

__all__ = ["NO_OPENGL", "mujoco"]
