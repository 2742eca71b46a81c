"""Packaged goods and books."""

from __future__ import annotations

import numpy as np

from hise_ros.training.rendering.meshes import (
    QUARTER,
    Shape,
    Vector,
    box,
    disc,
    lathe,
    moved,
    rod,
    shape,
    sheet,
    turn,
)
from hise_ros.training.rendering.painting import Painter


def carton(p: Painter, size: Vector | None = None, detail: int = 128) -> Shape:
    """A printed box, whose largest face is up."""
    if size is None:
        length = p.scale(0.06, 0.22)
        width = max(0.028, length * p.scale(0.2, 0.95))
        size = length, width, max(0.015, width * p.between(0.3, 1))
    x, y, z = size
    palette = p.palette()
    faces = []
    for across, up in ((y, z), (x, z), (x, y)):
        inks = palette if p.chance(0.75) else palette[1:] + palette[:1]
        front = p.printed(inks, across, up, detail)
        faces += [front, p.printed(inks, across, up, detail) if p.chance(0.4) else front]
    finish = p.pick(["matt", "glossy"])
    return shape(box(size, faces, bevel=p.scale(0.0007, 0.004)), finish)


def parcel(p: Painter, size: Vector | None = None) -> Shape:
    """A box of plain card."""
    if size is None:
        size = p.scale(0.08, 0.25) * np.array([1, p.between(0.5, 1), p.between(0.25, 0.8)])
    colour = p.pick([p.brown, p.brown, p.pale, p.colour])()
    side, top = p.cardboard(colour, False), p.cardboard(colour, p.chance(0.7))
    return shape(box(size, [side] * 4 + [top] * 2, bevel=p.scale(0.001, 0.004)))


def can(p: Painter) -> Shape:
    radius = p.between(0.022, 0.05)
    height = radius * p.between(1, 4.5)
    palette, metal = p.palette(), p.chance(0.6)
    lid = p.steel() if metal else p.pick([p.colour(), p.printed(palette, 1, 1, 64)])
    rim, label = p.steel() if metal else palette[1], p.printed(palette, 4 * radius, height)
    part = lathe([(radius, 0), (radius, height)], label) + disc(radius, 0, lid, upward=False)
    lip = [(radius, height), (radius, height + 0.003), (0.9 * radius, height + 0.003)]
    part += lathe([*lip, (0.88 * radius, height)], rim) + disc(0.9 * radius, height, lid)
    return shape(part, p.pick(["glossy", "shiny" if metal else "matt"]), "cylinder")


def bottle(p: Painter) -> Shape:
    radius = p.between(0.02, 0.045)
    height, neck = radius * p.between(2, 4.5), radius * p.between(0.3, 0.8)
    top, body = height + (radius - neck) * p.between(0.6, 3), p.colour()
    low, high = height * p.between(0.05, 0.3), height * p.between(0.7, 0.97)
    shoulder = [(radius, high), (radius, height), (0.6 * radius + 0.4 * neck, (height + top) / 2)]
    part = lathe([(0, 0), (0.9 * radius, 0), (radius, low)], body)
    part += lathe([(radius, low), (radius, high)], p.printed(p.palette(), 4 * radius, high - low))
    part += lathe([*shoulder, (neck, top)], body)
    part += rod(1.1 * neck, top, top + p.between(0.012, 0.03), p.colour())
    return shape(part, "clear" if p.chance(0.2) else "glossy", "cylinder")


def blister(p: Painter) -> Shape:
    """A card with its goods under a bubble."""
    x = p.between(0.09, 0.22)
    y, z = x * p.between(0.3, 0.75), p.between(0.008, 0.025)
    palette = p.palette()
    faces = [palette[0]] * 4 + [p.printed(palette, x, y), p.printed(palette, x, y, 64)]
    bubble = x * p.between(0.4, 0.75), y * p.between(0.4, 0.8), z
    goods = p.pick([p.crop(32, 32), p.grid(palette[0], p.colour(), p.count(1, 4), 2)])
    part = box((x, y, 0.002), faces) + box(bubble, goods, (-0.1 * x, 0, z / 2), bevel=0.006)
    return shape(part, p.pick(["glossy", "shiny"]))


def pouch(p: Painter) -> Shape:
    """A crumpled bag."""
    x = p.between(0.08, 0.24)
    y, z = x * p.between(0.4, 0.85), x * p.between(0.06, 0.17)
    u, v = np.meshgrid(np.linspace(-1, 1, 9), np.linspace(-1, 1, 9))
    puff = z * (1 - u**2) ** 0.7 * (1 - v**4) ** 0.6 * (1 + 0.15 * p.noise(u.shape))
    outline = u * x / 2, v * y / 2 * (0.9 + 0.1 * u**2)
    palette = p.palette()
    front, back = (
        sheet(np.stack([*outline, puff], -1), p.printed(palette, x, y)) for _ in range(2)
    )
    return shape(front + moved(back, rotation=turn(2 * QUARTER)), p.pick(["glossy", "shiny"]))


def book(p: Painter, length: float = 0) -> Shape:
    """Lying flat, with its spine towards -y."""
    x = length or p.between(0.16, 0.29)
    y, z, board = x * p.between(0.62, 0.8), p.scale(0.009, 0.05), p.between(0.0005, 0.0025)
    palette = p.palette()
    cover = [palette[0]] * 4 + [p.printed(palette, x, y)] * 2
    spine = [palette[0]] * 3 + [p.printed(palette, x, z)] + [palette[0]] * 2
    part = box((x - 3 * board, y - 3 * board, z - board), p.page_edges())
    part += box((x, 2 * board, z), spine, (0, -y / 2, 0))
    for side in (-1, 1):
        part += box((x, y, board), cover, (0, 0, side * (z - board) / 2))
    return shape(part, p.pick(["matt", "glossy"]))


def product(p: Painter) -> Shape:
    weights = {carton: 12, parcel: 2, can: 2, bottle: 1.5, blister: 1.2, pouch: 1.3}
    return p.weighted(weights)(p)
