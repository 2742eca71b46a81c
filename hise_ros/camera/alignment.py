"""Deciding from where a depth image was taken, when headers and camera info can mislead."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.camera.agreement import CLEARLY, GOOD_FIT, NO_FIT, ColorEdges, Outline, depth_outline
from hise_ros.camera.calibration import Size
from hise_ros.errors import InputError
from hise_ros.vision.frame import Camera

# Intrinsics that agree to this share of the width describe one view.
SAME_LENS = 0.002
SAME_PLACE = 1e-4
# A Kinect v1's depth camera sits 25 mm to the left of its colour camera. Its focal lengths are
# shares of the image's width.
KINECT_OFFSET = (-0.025, 0.0, 0.0)
KINECT_COLOR_FOCAL, KINECT_DEPTH_FOCAL, KINECT_TOLERANCE = 525 / 640, 585 / 640, 0.03
# The sideways offsets that are tried when nothing states one, in metres.
BASELINES = np.linspace(-0.1, 0.1, 41)
# The best one counts if it clearly beats all that are more than this many steps from it.
PEAK_WIDTH = 5
# Depth that fits this well when zoomed by one of these factors was taken through another lens.
# Smaller factors are left to pass, as slightly misaligned real recordings have them.
OTHER_LENS_FIT, ZOOMS = 1.3, 1.04 ** np.array([*range(-10, -5), *range(5, 15)])
# After this many frames with edges that settle nothing, the stated reading stands.
MAX_TRIES = 5
MAX_REMEMBERED = 16

Matrix = tuple[float, ...]  # 4x4, row by row
IDENTITY: Matrix = tuple(np.eye(4).ravel().tolist())


class Alignment(NamedTuple):
    """The camera that took the depth image, and the 4x4 from it to the colour camera."""

    camera: Camera
    to_color: Matrix = IDENTITY

    @property
    def matrix(self) -> np.ndarray:
        return np.reshape(self.to_color, (4, 4))


@dataclass(frozen=True)
class Claims:
    """What is said of a pair of images, apart from their pixels.

    own: the depth image's camera info, if any. to_color: the stated transform, if any.
    shares_frame: whether the headers put both images in one frame.
    unaligned: whether frames, shapes or the camera info say that depth has a view of its own.
    undistorted: whether the driver is known to align depth to the rectified colour image.
    stated: the `depth_alignment` setting.
    """

    color: Camera
    color_size: Size
    depth_size: Size
    own: Camera | None = None
    to_color: Matrix | None = None
    shares_frame: bool = True
    unaligned: bool = False
    undistorted: bool = False
    stated: str = "auto"


class Readings(NamedTuple):
    """likely: what stands unless the scene prefers another. With None, the scene must choose.

    unplaced: a depth camera whose sideways offset is to be searched for.
    """

    likely: Alignment | None
    others: tuple[Alignment, ...] = ()
    unplaced: Camera | None = None


def offset_matrix(offset: tuple[float, ...]) -> Matrix:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return tuple(matrix.ravel().tolist())


def as_it_is(claims: Claims) -> Alignment:
    """Depth that lies on the colour image already, whatever its size."""
    (width, height), (color_width, color_height) = claims.depth_size, claims.color_size
    return Alignment(claims.color.scaled(width / color_width, height / color_height))


class Aligner:
    """Remembers what the scene has settled, so that only the first frames pay for the check."""

    def __init__(self) -> None:
        self._settled: dict[Claims, Alignment] = {}
        self._belied: Claims | None = None
        self._tries = 0

    def __call__(self, claims: Claims, color: np.ndarray, depth: np.ndarray) -> Alignment:
        if settled := self._settled.get(claims):
            return settled
        readings = _readings(replace(claims, unaligned=True) if claims == self._belied else claims)
        likely = readings.likely
        is_unchecked = claims.stated == "auto" and likely is not None and claims.own is None
        has_choice = readings.others or readings.unplaced
        if (has_choice or is_unchecked) and (outline := depth_outline(depth)):
            edges = ColorEdges(color)
            shown = _shown_by_scene(readings, claims, outline, edges)
            if is_unchecked and not shown and _shows_other_lens(claims, outline, edges):
                self._belied, likely = claims, None
            self._tries += 1
            if chosen := shown or (likely if self._tries >= MAX_TRIES else None):
                if len(self._settled) >= MAX_REMEMBERED:
                    self._settled = {}
                self._settled[claims], self._tries = chosen, 0
                return chosen
        if likely is None:
            raise InputError(_what_is_missing(claims))
        return likely


@lru_cache(maxsize=MAX_REMEMBERED)
def _readings(claims: Claims) -> Readings:
    plain, own = as_it_is(claims), claims.own
    if claims.stated == "aligned":
        return Readings(plain)
    if own is None:
        return _readings_without_info(claims, plain)
    if claims.to_color is None:
        return _readings_without_transform(claims, plain, own)
    moved = Alignment(own, claims.to_color)
    if _is_same_lens(own, plain.camera, claims) and np.allclose(
        claims.to_color, IDENTITY, atol=SAME_PLACE
    ):
        return _lens_readings(plain, not own.distortion)
    if claims.stated == "unaligned":
        return Readings(moved)
    return Readings(moved, (plain,)) if claims.unaligned else Readings(plain, (moved,))


def _readings_without_info(claims: Claims, plain: Alignment) -> Readings:
    kinect: tuple[Alignment, ...] = ()
    if _has_focal(claims.color, claims.color_size, KINECT_COLOR_FOCAL):
        focal, (width, height) = KINECT_DEPTH_FOCAL * claims.depth_size[0], claims.depth_size
        lens = Camera(focal, focal, (width - 1) / 2, (height - 1) / 2)
        kinect = (Alignment(lens, offset_matrix(KINECT_OFFSET)),)
    if claims.stated == "unaligned":
        return Readings(None, kinect)
    if claims.unaligned:
        return Readings(None, (plain, *kinect))
    readings = _lens_readings(plain, claims.undistorted)
    return readings._replace(others=readings.others + kinect)


def _readings_without_transform(claims: Claims, plain: Alignment, own: Camera) -> Readings:
    same_lens, is_open = _is_same_lens(own, plain.camera, claims), claims.stated == "auto"
    if is_open and same_lens and claims.shares_frame:
        return _lens_readings(plain, not own.distortion)
    if is_open and (same_lens or not claims.unaligned):
        return Readings(plain, (), own)
    others = (plain,) if is_open else ()
    if _has_focal(claims.color, claims.color_size, KINECT_COLOR_FOCAL) and _has_focal(
        own, claims.depth_size, KINECT_DEPTH_FOCAL
    ):
        return Readings(Alignment(own, offset_matrix(KINECT_OFFSET)), others, own)
    return Readings(Alignment(own) if claims.shares_frame else None, others, own)


def _lens_readings(plain: Alignment, undistorted: bool) -> Readings:
    """Aligned depth may follow the colour image as it is, or as it would be if rectified."""
    if not plain.camera.distortion:
        return Readings(plain)
    straight = Alignment(replace(plain.camera, distortion=()))
    return Readings(straight, (plain,)) if undistorted else Readings(plain, (straight,))


def _shown_by_scene(
    readings: Readings, claims: Claims, outline: Outline, edges: ColorEdges
) -> Alignment | None:
    """The reading that puts depth's outline on the colour image's edges, if one clearly does."""
    points_from = cache(partial(_points, outline, claims))

    def moved(reading: Alignment) -> Outline:
        places = _projected(points_from(reading.camera), reading.matrix, claims)
        return outline._replace(places=places)

    candidates = [each for each in (readings.likely, *readings.others) if each]
    if readings.unplaced:
        shifted = [Alignment(readings.unplaced, offset_matrix((x, 0, 0))) for x in BASELINES]
        fits = np.array([edges.fit(moved(each)) for each in shifted])
        distant = np.abs(np.arange(len(fits)) - fits.argmax()) > PEAK_WIDTH
        if fits.max() > CLEARLY * fits[distant].max():
            candidates.append(shifted[fits.argmax()])
    best, best_fit = None, 0.0
    for candidate in candidates:  # The earlier, the likelier.
        if (fit := edges.fit(moved(candidate))) > CLEARLY * best_fit:
            best, best_fit = candidate, fit
    return best if best and best_fit > GOOD_FIT and edges.is_in_place(moved(best)) else None


def _shows_other_lens(claims: Claims, outline: Outline, edges: ColorEdges) -> bool:
    """Whether depth misses the colour image's edges, but meets them when zoomed and shifted."""
    if edges.fit(outline) > NO_FIT:
        return False
    parallax = np.outer(claims.color.fx / claims.color_size[0] / outline.depths, (1, 0))
    return any(
        edges.fit(outline._replace(places=(outline.places - 0.5) * zoom + 0.5 + x * parallax))
        > OTHER_LENS_FIT
        for zoom in ZOOMS
        for x in BASELINES[::2]
    )


def _points(outline: Outline, claims: Claims, camera: Camera) -> np.ndarray:
    pixels, distortion = outline.places * claims.depth_size - 0.5, camera.distortion or [0.0] * 4
    rays = cv2.undistortPoints(pixels[:, None], camera.matrix, np.array(distortion))
    return np.column_stack([rays[:, 0], np.ones(len(rays))]) * outline.depths[:, None]


def _projected(points: np.ndarray, to_color: np.ndarray, claims: Claims) -> np.ndarray:
    """Their places in the colour image."""
    color = claims.color
    points = points @ to_color[:3, :3].T + to_color[:3, 3]
    if color.distortion:
        still = np.zeros(3)
        seen = cv2.projectPoints(points, still, still, color.matrix, np.array(color.distortion))[0]
    else:
        seen = points[:, :2] / points[:, 2:] * (color.fx, color.fy) + (color.cx, color.cy)
    return (seen.reshape(-1, 2) + 0.5) / claims.color_size


def _is_same_lens(own: Camera, color: Camera, claims: Claims) -> bool:
    return np.allclose(own.matrix, color.matrix, rtol=0, atol=SAME_LENS * claims.depth_size[0])


def _has_focal(camera: Camera, size: Size, share: float) -> bool:
    return abs(camera.fx / size[0] / share - 1) < KINECT_TOLERANCE


def _what_is_missing(claims: Claims) -> str:
    unproven = "it is not known to be aligned to the colour image, and their edges do not show it"
    if claims.own is None:
        return (
            f"{unproven}. It has no camera_info to register it with: supply that, or set "
            "depth_alignment to aligned"
        )
    return (
        f"{unproven}. TF has no transform between the two cameras: publish that, or set "
        "depth_offset or depth_alignment"
    )
