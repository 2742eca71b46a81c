"""MuJoCo, set to draw in software unless MUJOCO_GL says otherwise."""

import os

os.environ.setdefault("MUJOCO_GL", "osmesa")

import mujoco

__all__ = ["mujoco"]
