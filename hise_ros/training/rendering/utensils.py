"""Long thin things, lying along x."""

from __future__ import annotations

import math

import numpy as np

from hise_ros.training.rendering.meshes import (
    Look,
    Part,
    Shape,
    arc,
    box,
    line,
    moved,
    shape,
    sweep,
    turn,
)
from hise_ros.training.rendering.painting import Painter


def _barrel(start: float, end: float, radius: float, look: Look, taper: float = 1) -> Part:
    radii = radius * np.array([1, 1, taper])
    return sweep(line([start, (start + end) / 2, end]), radii, radii, look)


def pen(p: Painter) -> Shape:
    length, radius = p.between(0.11, 0.18), p.scale(0.004, 0.011)
    cap, body, ink = length * p.between(0.12, 0.4), p.colour(), p.colour()
    label = p.printed([body, *p.palette()[1:]], 1, 3, 48) if p.chance(0.5) else body
    part = _barrel(0, cap, radius * p.between(1, 1.2), ink)
    part += _barrel(cap, 0.87 * length, radius, label)
    part += _barrel(0.87 * length, length, radius, p.pick([ink, body]), p.pick([0.2, 0.9]))
    if p.chance(0.5):
        part += box((cap, 0.003, 0.003), ink, (0.6 * cap, 1.2 * radius, 0))
    return shape(part, "glossy")


def cutlery(p: Painter) -> Shape:
    length, grip = p.between(0.13, 0.24), p.between(0.005, 0.011)
    metal = p.chance(0.7)
    head = p.steel() if metal else p.colour()
    handle, thick = (p.colour(), 0.005) if p.chance(0.35) else (head, 0.002)
    path = line(length * np.array([0, 0.04, 0.3, 0.55, 0.68]), 0, [0, 0, 0.003, 0.008, 0.004])
    kind = p.pick(["knife", "fork", "spoon"])
    neck = 0.8 if kind == "knife" else 0.45
    part = sweep(path, grip * np.array([0.6, 1, 0.9, neck, neck]), thick, handle)
    wide = length * p.between(0.065, 0.1)
    if kind == "knife":
        widths = wide * np.array([0.5, 0.75, 0.75, 0.55, 0.1])
        path = line(length * np.array([0.55, 0.6, 0.9, 1.05, 1.12]), widths - grip, 0.005)
        part += sweep(path, widths, 0.001, head)
    elif kind == "spoon":
        path = line(length * np.array([0.66, 0.72, 0.8, 0.88, 0.96, 1]), 0, 0.004)
        part += sweep(path, wide * np.array([0.2, 0.8, 1.15, 1.15, 0.75, 0.25]), 0.003, head)
    else:
        path = line(length * np.array([0.66, 0.74, 0.82]), 0, 0.004)
        part += sweep(path, wide * np.array([0.2, 0.9, 0.95]), 0.0015, head)
        for y in np.linspace(-0.7, 0.7, 4) * wide:
            part += box((0.2 * length, 0.3 * wide, 0.002), head, (0.9 * length, y, 0.004))
    return shape(part, "shiny" if metal else "glossy")


def scissors(p: Painter) -> Shape:
    """Or, with no loops, pliers."""
    length, opening = p.between(0.06, 0.11), p.pick([0.03, p.between(0.05, 0.4)])
    steel, grip, loops = p.steel(), p.colour(), p.chance(0.7)
    part = []
    for side in (-1, 1):
        blade = line(length * np.array([-0.3, 0.2, 1 if loops else 0.45]))
        half = sweep(blade, [0.005, 0.007, 0.002], 0.002, steel)
        if loops:
            ring = sweep(arc(0.27 * length, 0.16 * length, 0, 2 * math.pi, 11), 0.005, 0.004, grip)
            half += moved(ring, (-0.55 * length, side * 0.17 * length, 0))
        else:
            bow = line(length * np.array([-0.2, -0.6, -1.1]), side * np.array([0.006, 0.02, 0.02]))
            half += sweep(bow, 0.007, 0.006, grip)
        part += moved(half, rotation=turn(z=-side * opening))
    return shape(part, "glossy")


def tool(p: Painter) -> Shape:
    """A screwdriver, brush, hammer or spanner."""
    length, radius = p.between(0.12, 0.3), p.between(0.006, 0.015)
    grip, steel = length * p.between(0.35, 0.6), p.steel()
    part = _barrel(0, 0.6 * grip, radius, p.colour())
    part += _barrel(0.6 * grip, grip, radius, p.colour(), 0.7)
    part += _barrel(grip, length, radius * p.between(0.25, 0.6), p.pick([steel, p.colour()]))
    if p.chance(0.4):
        head = p.between(0.02, 0.04), p.scale(0.012, 0.1), 2 * radius
        part += box(head, p.pick([steel, p.colour()]), (length, 0, 0), bevel=0.003)
    elif p.chance(0.3):
        jaws = sweep(arc(0.014, 0.014, 0.8, 2 * math.pi - 0.8), 0.005, 0.003, steel)
        part += moved(jaws, (length + 0.012, 0, 0))
    return shape(part, "glossy")


def cable(p: Painter) -> Shape:
    heading = np.cumsum(p.noise((1, 28), 1, 7)[0] * 0.3 + p.about(0.2))
    step, radius, colour = p.between(0.008, 0.02), p.between(0.002, 0.005), p.colour()
    path = line(step * np.cumsum(np.cos(heading)), step * np.cumsum(np.sin(heading)))
    part = sweep(path, radius, radius, colour)
    plug = box((0.028, 0.014, 0.008), p.pick([colour, p.neutral()]))
    for end in (0, -1):
        part += moved(plug, path[end], turn(z=heading[end]))
    return shape(part)


def strip(p: Painter) -> Shape:
    """A ruler, remote control or telephone."""
    x, y, z = p.between(0.1, 0.28), p.between(0.02, 0.07), p.scale(0.003, 0.02)
    body = p.colour()
    keys = p.grid(body, p.neutral(), p.count(1, 3), p.count(1, 8))
    top = p.pick([keys, p.printed(p.palette(), x, y, 64)])
    return shape(box((x, y, z), [body] * 4 + [top, body], bevel=0.004), "glossy")


def utensil(p: Painter) -> Shape:
    return p.weighted({pen: 4, cutlery: 5, scissors: 1.5, tool: 2, cable: 0.8, strip: 1})(p)
