"""Crockery, fruit, toys, machined parts and things on desks."""

from __future__ import annotations

import math

import numpy as np

from hise_ros.training.rendering.meshes import (
    QUARTER,
    Look,
    Part,
    Shape,
    arc,
    box,
    lathe,
    moved,
    rod,
    shape,
    sheet,
    sweep,
    turn,
)
from hise_ros.training.rendering.painting import BLACK, Painter, filled
from hise_ros.training.rendering.products import book, bottle, can, product


def _vessel(p: Painter, foot: float, radius: float, height: float) -> Part:
    glaze = p.colour()
    outside = p.printed([glaze, *p.palette()[1:]], 3, 1) if p.chance(0.4) else glaze
    wall = np.array([(foot, 0), (0.3 * foot + 0.7 * radius, 0.45 * height), (radius, height)])
    inner = [(radius, height), *(wall[::-1] + np.array([-0.004, 0.003])), (0, 0.003)]
    part = lathe(wall, outside, 20) + lathe([(0, 0), (foot, 0)], glaze, 20)
    return part + lathe(inner, p.pick([glaze, p.pale()]), 20)


def cup(p: Painter) -> Shape:
    radius, height = p.between(0.03, 0.048), p.between(0.06, 0.13)
    part = _vessel(p, radius * p.between(0.7, 1), radius, height)
    if p.chance(0.65):
        handle = sweep(arc(0.03, 0.3 * height, -1.8, 1.8), 0.005, 0.006, part[1].look)
        part += moved(handle, (radius, 0, height / 2), turn(QUARTER))
    return shape(part, "clear" if p.chance(0.15) else "glossy")


def dish(p: Painter) -> Shape:
    """A bowl or a plate."""
    radius = p.between(0.06, 0.13)
    height = p.pick([p.between(0.015, 0.025), radius * p.between(0.5, 0.8)])
    finish = p.weighted({"glossy": 8, "shiny": 1, "clear": 1})
    return shape(_vessel(p, radius * p.between(0.4, 0.65), radius, height), finish, "cylinder")


def blob(p: Painter, radii: np.ndarray, look: Look, lumps: float) -> Part:
    around, up = np.meshgrid(np.linspace(0, 2 * math.pi, 15), np.linspace(-1.56, 1.56, 9))
    ball = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1)
    swell = 1 + lumps * np.sin(ball @ p.rng.normal(0, 2, (3, 3)) + p.angle()).sum(-1, keepdims=True)
    return sheet(ball * swell * radii, look)


def fruit(p: Painter) -> Shape:
    skin = p.mottled(p.colour())
    if p.chance(0.2):
        radii = p.between(0.013, 0.02) * np.array([0.3, 0.8, 1, 1, 1, 1, 0.9, 0.6, 0.25])
        return shape(sweep(arc(0.1, p.between(0.03, 0.1), 0.5, 2.6), radii, radii, skin))
    radii = p.between(0.022, 0.05) * np.array([p.between(1, 1.4), 1, p.between(0.85, 1)])
    look = p.printed(p.palette(), 2, 1, 64) if p.chance(0.15) else skin
    return shape(blob(p, radii, look, p.between(0, 0.06)), "glossy", "ellipsoid")


def toy(p: Painter) -> Shape:
    """A few lumps and blocks that make one thing, as a drill, a stapler or a doll is."""
    span, looks = p.between(0.04, 0.12), [p.colour(), p.mottled(p.colour()), p.neutral()]
    part, at = [], np.zeros(3)
    for _ in range(p.count(2, 5)):
        size, look = span * p.rng.uniform(0.35, 1.2, 3) * (1, 0.8, 0.6), p.pick(looks)
        piece = blob(p, size / 1.7, look, 0.05) if p.chance(0.5) else box(size, look, bevel=0.008)
        part += moved(piece, at, turn(z=p.pick([0, QUARTER, p.angle()])))
        at = at + size * p.rng.uniform(-0.45, 0.45, 3) * (1, 1, 0.4)
    return shape(part, p.pick(["matt", "glossy"]))


def fitting(p: Painter) -> Shape:
    """A bolt, ring or bracket."""
    span, metal = p.between(0.04, 0.1), p.chance(0.6)
    look, kind = p.steel() if metal else p.colour(), p.count(0, 2)
    if kind == 0:
        part = rod(span / 8, 0, span, look) + rod(span / 4, span, 1.2 * span, look)
        part = moved(part, rotation=turn(y=QUARTER))
    elif kind == 1:
        outer, inner, high = span / 2, span * p.between(0.2, 0.42), span * p.between(0.15, 0.6)
        corners = [(inner, 0), (outer, 0), (outer, high), (inner, high), (inner, 0)]
        part = [patch for i in range(4) for patch in lathe(corners[i : i + 2], look)]
    else:
        part = box((span, span / 2, 0.005), look)
        part += box((0.005, span / 2, span / 2), look, (span / 2, 0, span / 4))
    return shape(part, "shiny" if metal else "matt", "cylinder" if kind == 1 else "box")


def paper(p: Painter) -> Shape:
    page, length = p.page(), p.pick([0.297, 0.21, p.between(0.07, 0.2)])
    return shape(box((0.707 * length, length, 0.001), [page[0, 0]] * 4 + [page] * 2))


def _screen(p: Painter, width: float, body: Look) -> Part:
    """Upright, facing -y, with its lower edge at the origin."""
    picture = p.crop(64, 96) if p.chance(0.35) else p.mottled(BLACK, 64)
    picture[:3] = picture[-4:] = picture[:, :2] = picture[:, -2:] = body
    faces = [body] * 3 + [picture, body, body]
    return box((width, 0.04 * width, 0.62 * width), faces, (0, 0, 0.31 * width), bevel=0.002)


def monitor(p: Painter) -> Shape:
    body, lift = p.neutral(), p.between(0.05, 0.15)
    part = moved(_screen(p, p.between(0.35, 0.6), body), (0, -0.02, lift))
    part += box((0.06, 0.025, lift + 0.1), body, (0, 0, lift / 2 + 0.05))
    return shape(part + box((0.22, 0.16, 0.015), body, bevel=0.007), "glossy")


def keyboard(p: Painter) -> Shape:
    """With a screen, a laptop."""
    body, width, laptop = p.neutral(), p.between(0.28, 0.42), p.chance(0.45)
    keys = p.grid(body // 2, p.neutral(), 6, 16, 8)
    top = filled(body, 88 if laptop else 56, 136)
    top[4:52, 4:-4] = keys
    deep = width * (0.65 if laptop else 0.33)
    part = box((width, deep, 0.018), [body] * 4 + [top, body], bevel=0.004)
    if laptop:
        part += moved(_screen(p, width, body), (0, deep / 2, 0), turn(-p.between(0.1, 0.5)))
    return shape(part)


def oddment(p: Painter) -> Shape:
    """Anything that fits in a hand or two."""
    weights = {product: 6, can: 1, bottle: 1.5, cup: 2, dish: 1.2, fruit: 3, toy: 2.5, book: 1}
    return p.weighted({**weights, fitting: 1})(p)
