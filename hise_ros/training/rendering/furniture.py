"""Furniture, bins and the gripper. Fronts face -y."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from hise_ros.training.rendering.household import blob
from hise_ros.training.rendering.meshes import (
    QUARTER,
    Look,
    Part,
    Shape,
    Vector,
    assembly,
    box,
    lathe,
    moved,
    rod,
    shape,
    turn,
)
from hise_ros.training.rendering.painting import Painter

BOARD = 0.02
BIN_WALL = 0.006


def _veneer(p: Painter) -> Look:
    return p.wood(96) if p.chance(0.45) else p.pick([p.neutral, p.pale, p.colour])()


def _legs(x: float, y: float, height: float, thick: float, look: Look) -> list[Part]:
    return [
        box((thick, thick, height), look, (i * (x / 2 - thick), j * (y / 2 - thick), height / 2))
        for i, j in product((-1, 1), repeat=2)
    ]


def table(p: Painter, size: Vector) -> Shape:
    x, y, z = size
    top, thick = p.surface(), p.between(0.02, 0.05)
    edge = p.pick([top[5, 5], p.neutral()])
    slab = box((x, y, thick), [edge] * 4 + [top, edge], (0, 0, z - thick / 2))
    legs = _legs(x, y, z - thick, p.between(0.03, 0.06), p.pick([edge, p.neutral()]))
    return assembly([slab, *legs], p.pick(["matt", "glossy"]))


def shelving(p: Painter, width: float, deep: float, levels: Vector) -> Shape:
    """`levels` are the heights of the boards' upper faces."""
    look, height = _veneer(p), levels[-1]
    pieces = [box((width, deep, BOARD), look, (0, 0, z - BOARD / 2)) for z in levels]
    if p.chance(0.25):
        return assembly(pieces + _legs(width + 0.09, deep + 0.03, height, 0.03, p.neutral()))
    for side in (-1, 1):
        pieces.append(box((BOARD, deep, height), look, (side * (width + BOARD) / 2, 0, height / 2)))
    back = box((width, 0.004, height), p.pick([look, _veneer(p)]), (0, deep / 2, height / 2))
    return assembly([*pieces, back])


def tote(p: Painter, inside: Vector) -> Shape:
    """A plastic bin, a tray or an open carton, with a flat floor of this size."""
    x, y, z = inside
    card = p.chance(0.3)
    colour = p.brown() if card else p.colour()
    floor = wall = p.mottled(colour)
    if card:
        wall = p.cardboard(colour, False)
    elif p.chance(0.4):
        wall = p.grid(colour, (colour * p.between(0.4, 0.9)).astype(np.uint8), p.count(1, 4), 9)
    flare, rim = 0 if card else p.between(0, 0.2), p.between(0.008, 0.03)
    pieces = [box((x + 2 * BIN_WALL, y + 2 * BIN_WALL, BIN_WALL), floor, (0, 0, BIN_WALL / 2))]
    for quarter, (long, out) in enumerate([(x, y), (y, x)] * 2):
        panel = box((long + 2 * BIN_WALL, BIN_WALL, z), wall, (0, BIN_WALL / 2, z / 2))
        for patch in panel:
            patch.points[:, :2] += (
                flare * patch.points[:, 2:] * np.c_[np.sign(patch.points[:, 0]), np.ones(4)]
            )
        if not card:
            lip = long + 2 * (flare * z + rim), rim, 0.012
            panel += box(lip, colour, (0, flare * z + rim / 2, z), bevel=0.003)
        elif p.chance(0.4):
            flap = box((long, out / 3, 0.003), floor, (0, out / 6, 0))
            panel += moved(flap, (0, BIN_WALL, z), turn(p.between(-1, 1.2)))
        pieces.append(moved(moved(panel, (0, out / 2, 0)), rotation=turn(z=quarter * QUARTER)))
    return assembly(pieces, "matt" if card else "glossy")


def chair(p: Painter) -> Shape:
    seat, frame, wide = _veneer(p), p.neutral(), p.between(0.38, 0.5)
    back, thick = p.between(0.15, 0.45), p.between(0.02, 0.08)
    part = box((wide, wide, thick), seat, (0, 0, 0.45), bevel=0.02)
    part += box((wide, thick, back), seat, (0, wide / 2, 0.92 - back / 2), bevel=0.02)
    for side in (-1, 1):
        part += box((0.025, 0.025, 0.4), frame, (side * 0.4 * wide, wide / 2, 0.65))
    if p.chance(0.6):
        return shape(
            part + [patch for leg in _legs(wide, wide, 0.45, 0.03, frame) for patch in leg]
        )
    for spoke in range(5):
        foot = box((0.3, 0.04, 0.04), frame, (0.15, 0, 0.04))
        part += moved(foot, rotation=turn(z=0.4 * math.pi * spoke))
    return shape(part + rod(0.025, 0.04, 0.45, frame))


def sofa(p: Painter) -> Shape:
    cloth, seats = p.mottled(p.colour()), p.count(1, 3)
    wide = 0.6 * seats
    part = box((wide, 0.22, 0.85), cloth, (0, 0.35, 0.425), bevel=0.06)
    for x in np.arange(seats) * 0.6 - wide / 2 + 0.3:
        part += box((0.6, 0.7, 0.42), cloth, (x, 0, 0.21), bevel=0.04)
    for side in (-1, 1):
        part += box((0.18, 0.8, 0.6), cloth, (side * (wide / 2 + 0.09), 0.05, 0.3), bevel=0.05)
    return shape(part)


def cabinet(p: Painter) -> Shape:
    x, y, z = p.between(0.4, 1.2), p.between(0.35, 0.6), p.between(0.5, 1.8)
    look, knob, rows, columns = _veneer(p), p.neutral(), p.count(1, 4), p.count(1, 2)
    part = box((x, y, z), look, (0, 0, z / 2))
    for row, column in product(range(rows), range(columns)):
        at = np.array([x * ((column + 0.5) / columns - 0.5), -y / 2, z * (row + 0.5) / rows])
        part += box((x / columns - 0.012, 0.03, z / rows - 0.012), look, at)
        part += box((0.1, 0.07, 0.015), knob, at)
    return shape(part)


def basket(p: Painter) -> Shape:
    radius, height, look = p.between(0.11, 0.2), p.between(0.25, 0.55), p.mottled(p.colour())
    inner = [(radius, height), (radius - 0.012, height), (0.75 * radius, 0.02), (0, 0.02)]
    return shape(lathe([(0.8 * radius, 0), (radius, height)], look) + lathe(inner, look), "glossy")


def lamp(p: Painter) -> Shape:
    height, stem = p.between(0.4, 1.6), p.neutral()
    shade = lathe([(0, height - 0.2), (0.17, height - 0.2), (0.1, height), (0, height)], p.pale())
    return shape(rod(0.12, 0, 0.025, stem) + rod(0.012, 0, height - 0.1, stem) + shade)


def sack(p: Painter) -> Shape:
    radii = p.between(0.12, 0.28) * p.rng.uniform(0.6, 1.2, 3)
    return shape(blob(p, radii, p.pick([p.mottled(p.colour()), p.crop(64, 64, 0.4)]), 0.1))


def picture(p: Painter) -> Shape:
    frame, canvas = p.neutral(), p.pick([p.crop(96, 96), p.printed(p.palette(), 1, 1)])
    rim = p.count(2, 8)
    canvas[:rim] = canvas[-rim:] = canvas[:, :rim] = canvas[:, -rim:] = frame
    size = p.between(0.25, 0.9), p.between(0.008, 0.04), p.between(0.25, 0.8)
    return shape(box(size, [frame] * 3 + [canvas, frame, frame]))


def gripper(p: Painter) -> Shape:
    """Two fingers or a suction cup, pointing along z."""
    body, tips = p.neutral(), p.pick([p.neutral, p.colour])()
    part = rod(0.03, -0.2, 0, body)
    if p.chance(0.3):
        cup = lathe([(0.008, 0.09), (0.02, 0.11), (0, 0.11)], tips)
        return shape(part + rod(0.008, 0, 0.09, p.steel()) + cup, "glossy")
    gap = p.between(0.012, 0.05)
    part += box((0.13, 0.04, 0.04), body, bevel=0.008)
    for side in (-1, 1):
        part += box((0.016, 0.024, 0.06), body, (side * (gap + 0.004), 0, 0.045), bevel=0.003)
        part += box((0.009, 0.018, 0.05), tips, (side * gap, 0, 0.09), bevel=0.003)
    return shape(part, "glossy")
