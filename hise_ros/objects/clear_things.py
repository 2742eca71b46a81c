"""Glass and clear plastic, which depth sees through, are placed by their outline."""

from __future__ import annotations

import numpy as np

from hise_ros.objects.cuboids import Cuboids

# A silhouette stands upright, like a bottle or a glass, if its height is within these multiples of
# its width, and its middle line strays from the vertical by less than this share of its width.
SLIMNESS, MAX_SWAY = (0.7, 5.0), 0.12
# In metres. Anything narrower is cutlery or a pen that points away from the camera.
MIN_WIDTH, MAX_WIDTH = 0.035, 0.25
# From higher than this above the level, an outline says little about height.
STEEPEST = np.radians(70)
# A bottle is this slim, and this lowest share of its mask is this much narrower than it.
BOTTLE_SLIMNESS, FOOT, ROUND_FOOT = 1.6, 0.02, 0.85
SLICES, TOP = 6, 0.05


def from_outline(rays: np.ndarray, ground: float, surely_false: bool) -> Cuboids | None:
    """The box of a round thing that stands on z = `ground` and fills these (n, 3) level rays.

    Unless its depth is `surely_false` it may be a flat thing, so its shape must leave no doubt.
    """
    middle = rays.mean(axis=0)
    heading = np.arctan2(middle[1], middle[0])
    bearings = (np.arctan2(rays[:, 1], rays[:, 0]) - heading + np.pi) % (2 * np.pi) - np.pi
    slopes = rays[:, 2] / np.hypot(rays[:, 0], rays[:, 1])
    if not (-np.tan(STEEPEST) < slopes.min() < 0 and ground < 0):
        return None
    order = np.argsort(slopes)
    bearings, slopes, count = bearings[order], slopes[order], len(rays)
    starts = np.arange(SLICES) * count // SLICES
    lefts, rights = np.maximum.reduceat(bearings, starts), np.minimum.reduceat(bearings, starts)
    half_angle = np.sin((lefts - rights).max() / 2)
    distance = ground / slopes.min() / (1 - half_angle)
    width = 2 * distance * half_angle
    # The top of the outline is the far side of the thing's top, unless that is above the camera.
    top_radius = distance * np.sin(np.ptp(bearings[int(count * (1 - TOP)) :]) / 2)
    height = slopes.max() * (distance - np.sign(slopes.max()) * top_radius) - ground
    sway = np.ptp(lefts + rights) / 2 * distance
    upright = SLIMNESS[0] * width < height < SLIMNESS[1] * width and sway < MAX_SWAY * width
    if not (upright and MIN_WIDTH < width < MAX_WIDTH):
        return None
    foot = np.ptp(bearings[: int(count * FOOT) + 1]) * distance
    like_a_bottle = height > BOTTLE_SLIMNESS * width and foot < ROUND_FOOT * width
    if not (surely_false or like_a_bottle):
        return None
    heading += (bearings.max() + bearings.min()) / 2
    centre = distance * np.cos(heading), distance * np.sin(heading), ground + height / 2
    return Cuboids(np.array(centre), np.array([width, width, height]), np.eye(3))
