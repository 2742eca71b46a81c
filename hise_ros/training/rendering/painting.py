"""Colours, printed packaging and surface textures."""

from __future__ import annotations

import colorsys
import string
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from hise_ros.camera.pixels import read_color
from hise_ros.training.rendering.chance import Dice
from hise_ros.training.rendering.meshes import Look

_PHOTO_SIDE = 320
_SURFACE_SIDE = 384
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX)
_LETTERS = np.array(list(string.ascii_lowercase + "aeiou0123    "))
WHITE, BLACK = np.full(3, 238, np.uint8), np.full(3, 22, np.uint8)


@lru_cache(maxsize=1024)
def _photo(path: Path) -> np.ndarray:
    return cv2.resize(read_color(path), (_PHOTO_SIDE,) * 2, interpolation=cv2.INTER_AREA)


def _hsv(hue: float, saturation: float, value: float) -> Look:
    return (np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value)) * 255).astype(np.uint8)


def shaded(look: Look, gain: np.ndarray) -> Look:
    """A colour or picture, times an image of brightness."""
    return cv2.convertScaleAbs(cv2.merge([gain * look[..., channel] for channel in range(3)]))


def filled(colour: Look, height: int, width: int) -> Look:
    return np.tile(colour, (height, width, 1))


class Painter(Dice):
    """Dice that also draw colours and pictures, partly from the user's photographs."""

    def __init__(self, photos: Sequence[Path], *keys: int) -> None:
        super().__init__(*keys)
        self._photos = photos

    def colour(self) -> Look:
        if self.chance(0.35):
            return self.neutral()
        hue = self.pick([0, 0.07, 0.14, 0.6, self.between(0, 1), self.between(0, 1)])
        return _hsv(hue + self.about(0.03), self.between(0.3, 0.95), self.between(0.3, 0.95))

    def neutral(self) -> Look:
        value = self.pick([self.between(0.06, 0.25), self.between(0.3, 0.8), 0.85, 0.93])
        return _hsv(self.between(0, 1), self.between(0, 0.1), value)

    def pale(self) -> Look:
        return _hsv(self.pick([0.1, self.about(1)]), self.scale(0.02, 0.3), self.between(0.6, 0.95))

    def brown(self) -> Look:
        return _hsv(self.between(0.06, 0.11), self.between(0.3, 0.6), self.between(0.4, 0.85))

    def steel(self) -> Look:
        return shaded(filled(WHITE, 1, 1), 0.62 + 0.2 * self.noise((24, 12), 8, 4))

    def crop(self, height: int, width: int, most: float = 1.0) -> Look:
        """Part of a photograph, or coloured clouds if there are none."""
        if not self._photos:
            inks = np.array([self.colour(), self.neutral(), self.pale()])
            clouds = inks[self.rng.integers(0, 3, (self.count(2, 7), self.count(2, 7)))]
            return cv2.resize(clouds, (width, height), interpolation=cv2.INTER_CUBIC)
        side = int(_PHOTO_SIDE * most * self.between(0.3, 1))
        y, x = self.count(0, _PHOTO_SIDE - side), self.count(0, _PHOTO_SIDE - side)
        return cv2.resize(_photo(self.pick(self._photos))[y:, x:][:side, :side], (width, height))

    def palette(self) -> list[Look]:
        """A product's ground colour, and then its inks."""
        ground = WHITE if self.chance(0.25) else self.colour()
        return [ground, self.colour(), self.colour(), WHITE, self.pick([BLACK, ground])]

    def printed(self, palette: list[Look], across: float, up: float, side: int = 128) -> Look:
        """One face of a package that measures `across` by `up`."""
        width, height = (max(24, int(side * each / max(across, up))) for each in (across, up))
        sideways = self.chance(0.7 if height > 2 * width else 0.15)
        face = filled(palette[0], *((width, height) if sideways else (height, width)))
        if self.chance(0.15):
            face = self.crop(*face.shape[:2])
        elif self.chance(0.3):
            face = shaded(palette[0], 0.9 + 0.15 * self.noise(face.shape, side))
        for _ in range(self.count(0, 3)):
            self._panel(face, self.pick(palette[1:]).tolist())
        for _ in range(self.count(1, 4)):
            self._motif(face, palette)
        if self.chance(0.85):
            self._words(self._window(face, 0.6, 0.95), self.pick(palette[1:]), self.count(1, 2))
        if self.chance(0.3):  # Card shows white, or dirty, where it is folded.
            edge = self.pick([WHITE, palette[0] // 2]).tolist()
            cv2.rectangle(face, (0, 0), (face.shape[1] - 1, face.shape[0] - 1), edge, 3)
        return np.ascontiguousarray(np.rot90(face, sideways + 2 * self.chance(0.2)))

    def cardboard(self, colour: Look, taped: bool) -> Look:
        face = shaded(colour, 1 + 0.025 * self.noise((96, 96), 30, self.pick([2, 30])))
        if taped:
            half = self.count(4, 12)
            face[47:49] //= 2
            tape = self.pick([self.brown(), self.brown(), self.pale(), self.colour()])
            face[48 - half : 48 + half] = face[48 - half : 48 + half] // 2 + tape // 2
        if self.chance(0.5):
            self._words(self._window(face, 0.3, 0.7), self.pick([BLACK, self.colour()]), 3)
        if self.chance(0.4):
            self._sticker(self._window(face, 0.2, 0.5))
        return face

    def page(self) -> Look:
        face = filled(self.pick([WHITE, WHITE, self.pale()]), 160, 112)
        if self.chance(0.8):
            self._words(face[12:-12, 10:-10], BLACK + 50, self.count(10, 22))
        if self.chance(0.4):
            self._motif(face, self.palette())
        return face

    def page_edges(self) -> Look:
        return shaded(self.pale(), 1 + 0.06 * self.noise((32, 16), 1.5, 40))

    def mottled(self, colour: Look, side: int = 48) -> Look:
        grain = self.noise((side, side), self.scale(2, side / 2))
        return shaded(colour, 1 + self.scale(0.008, 0.08) * grain)

    def grid(self, ground: Look, cell: Look, rows: int, columns: int, pitch: int = 10) -> Look:
        """Keys, tiles, drawers or vents."""
        tile = filled(ground, pitch, pitch)
        tile[1:-1, 1:-1] = cell
        return np.tile(tile, (rows, columns, 1))

    def wood(self, side: int = _SURFACE_SIDE) -> Look:
        size = side, side
        grain = self.noise(size, self.scale(1.5, 5), side / 4) + self.noise(size, 14, side / 2)
        gain = 1 + self.scale(0.02, 0.1) * grain
        if self.chance(0.4):
            plank = self.count(side // 24, side // 5)
            for top in range(0, side, plank):
                gain[top : top + plank] *= self.between(0.85, 1.1)
                gain[top] *= 0.7
        return shaded(self.brown(), gain)

    def surface(self) -> Look:
        """A table top, floor or cloth."""
        side, size = _SURFACE_SIDE, (_SURFACE_SIDE, _SURFACE_SIDE)
        kind = self.weighted({"wood": 3, "plain": 3.5, "cloth": 1.5, "tiles": 1, "print": 1.3})
        ground = self.pick([self.pale, self.neutral, self.colour])()
        if kind == "wood":
            return self.wood()
        if kind == "plain":
            stains = self.noise(size, 90) + self.between(0, 1) * self.noise(size, 3)
            return shaded(ground, 1 + self.scale(0.005, 0.04) * stains)
        if kind == "cloth":
            stripes = np.sin(np.arange(side, dtype=np.float32) * self.scale(0.1, 1.2)) > 0
            weave = (stripes[:, None] + stripes * self.between(0, 1)).astype(np.float32)
            gain = 1 - self.scale(0.01, 0.3) * weave + 0.04 * self.noise(size)
            return shaded(ground, gain + 0.04 * self.noise(size, 20, 80))
        count = self.count(4, 16)
        if kind == "tiles":
            return self.grid(self.neutral() // 2 + ground // 2, ground, count, count, side // count)
        motif = self.crop(side // count, side // count, 0.5)
        motif = cv2.addWeighted(motif, 0.6, filled(ground, *motif.shape[:2]), 0.4, 0)
        motif = np.hstack([motif, motif[:, ::-1]])
        return np.tile(np.vstack([motif, motif[::-1]]), (count // 2, count // 2, 1))

    def _window(self, face: Look, least: float, most: float) -> Look:
        height, width = (max(4, int(n * self.between(least, most))) for n in face.shape[:2])
        y, x = self.count(0, len(face) - height), self.count(0, face.shape[1] - width)
        return face[y : y + height, x : x + width]

    def _panel(self, face: Look, ink: list[int]) -> None:
        """Colour that runs to the face's edges, as a neighbouring box would."""
        height, width = face.shape[:2]
        start = self.pick([0, self.between(0, 0.9), self.between(0.4, 0.8)])
        end = start + self.pick([0.02, 0.08, 0.25, 0.4, 0.5])
        kind = self.count(0, 4)
        if kind < 2:
            face[int(start * height) : int(end * height) + 1] = ink
        elif kind == 2:
            face[:, int(start * width) : int(end * width) + 1] = ink
        else:
            x = np.linspace(0, 1, 12)
            y = start + self.about(0.5) * x + self.about(0.15) * np.sin(x * self.between(0, 7))
            outline = np.r_[np.c_[x, y], np.c_[x, y + end - start][::-1]] * (width, height)
            cv2.fillPoly(face, [outline.astype(np.int32)], ink, cv2.LINE_AA)

    def _motif(self, face: Look, palette: list[Look]) -> None:
        window, ink = self._window(face, 0.2, 0.7), self.pick(palette[1:])
        height, width = window.shape[:2]
        middle = width // 2, height // 2
        kind = self.count(0, 7)
        if kind < 2:
            mask = np.full((height, width), kind, np.uint8)
            cv2.ellipse(mask, middle, middle, 0, 0, 360, 1, -1)
            np.copyto(window, self.crop(height, width), where=mask[..., None] > 0)
        elif kind == 2:
            self._sticker(window[: height // 2 + 4])
        elif kind == 3:
            self._words(window, ink, self.count(3, 9))
        elif kind == 4:
            corners = self.rng.random((self.count(3, 6), 2)) * (width, height)
            cv2.fillPoly(window, [corners.astype(np.int32)], ink.tolist(), cv2.LINE_AA)
        else:
            if kind == 5:
                cv2.ellipse(window, middle, middle, 0, 0, 360, ink.tolist(), -1, cv2.LINE_AA)
            else:
                cv2.rectangle(window, (0, 0), (width - 1, height - 1), ink.tolist(), 13 - 2 * kind)
            self._words(window[2:-1, 2:-1], self.pick(palette), self.count(1, 4))

    def _sticker(self, window: Look) -> None:
        window[:] = WHITE
        bars = window[2 : len(window) * 2 // 3, 2:-2]
        bars[:, self.rng.random(bars.shape[1]) < 0.5] = BLACK
        self._words(window[len(window) * 2 // 3 :], BLACK, 1)

    def _words(self, window: Look, ink: Look, rows: int) -> None:
        height, width = window.shape[:2]
        pitch = max(4, min(height // rows, width // 3))
        font, capitals = self.pick(_FONTS), self.chance(0.5)
        for base in range(pitch, min(height, pitch * rows) + 1, pitch):
            letters = self.rng.integers(0, len(_LETTERS), int(1.7 * width / pitch) + 1)
            text = "".join(_LETTERS[letters])
            where, bold = (0, base - pitch // 5), 1 + pitch // 12
            text = text.upper() if capitals else text
            cv2.putText(window, text, where, font, pitch / 32, ink.tolist(), bold, cv2.LINE_AA)
