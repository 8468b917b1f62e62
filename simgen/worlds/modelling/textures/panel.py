"""Paint and shade in place on the pixels of an existing texture, such as the cells of an atlas.

Unlike ``Canvas``, a ``Panel`` has no anti-aliasing and can darken what is already there, which suits facades with
thousands of small strokes. Positions are in metres, with x to the right and y up.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from simgen.worlds.modelling.textures.canvas import Extent, Rgb, lettering

GLASS = 0.0
"""The alpha of bare glass."""
BEHIND_GLASS = 0.35
"""The alpha of things seen through glass. It makes the glass in front of them reflect less sky than bare glass does."""


def grown(rect: Extent, margin_m: float) -> Extent:
    """Return the rectangle with a margin added on every side."""
    return rect[0] - margin_m, rect[1] - margin_m, rect[2] + margin_m, rect[3] + margin_m


@dataclass(frozen=True)
class Panel:
    """A view of float32 pixels (H, W, 4) that cover ``width_m`` by ``height_m``."""

    pixels: np.ndarray
    width_m: float
    height_m: float

    def cells(self, rows: int, columns: int) -> Iterator["Panel"]:
        """Yield equal parts of this panel in reading order. They share its pixels."""
        for strip in np.split(self.pixels, rows):
            for part in np.split(strip, columns, axis=1):
                yield Panel(part, self.width_m / columns, self.height_m / rows)

    def fill(self, rect: Extent, colour: Rgb, alpha: float = 1.0) -> None:
        self._region(rect)[:] = (*colour, alpha)

    def fade(self, rect: Extent, top: float, bottom: float | None = None) -> None:
        """Multiply the colour by a factor that runs from ``top`` to ``bottom``."""
        region = self._region(rect)
        if bottom is None:
            region[..., :3] *= top
        else:
            region[..., :3] *= top + (bottom - top) / max(len(region), 1) * np.arange(len(region))[:, None, None]

    def ledge(self, rect: Extent, colour: Rgb) -> None:
        """Paint something that stands out from a wall, with a shadow below it."""
        self.fade((rect[0], rect[1] - 0.1, rect[2], rect[1]), 0.45, 0.95)
        self.fill(rect, colour)

    def bars(self, rect: Extent, columns: int, rows: int, width_m: float, colour: Rgb) -> None:
        """Paint a frame around ``rect``, and bars that divide it into equal panes."""
        left, bottom, right, top = rect
        for column in range(columns + 1):
            x = left + (right - left - width_m) * column / columns
            self.fill((x, bottom, x + width_m, top), colour)
        for row in range(rows + 1):
            y = bottom + (top - bottom - width_m) * row / rows
            self.fill((left, y, right, y + width_m), colour)

    def slats(self, rect: Extent, pitch_m: float, colour: Rgb, alpha: float = 1.0) -> None:
        """Paint horizontal ribs, as on a blind or a shutter."""
        region = self._region(rect)
        phase = np.arange(len(region)) * (2 * np.pi * self.height_m / len(self.pixels) / pitch_m)
        region[:] = (*colour, alpha)
        region[..., :3] *= 0.85 + 0.2 * np.sin(phase)[:, None, None]

    def polygon(self, points_m: ArrayLike, colour: Rgb, alpha: float = 1.0) -> None:
        height, width = self.pixels.shape[:2]
        points = np.asarray(points_m) * (width / self.width_m, -height / self.height_m) + (-0.5, height - 0.5)
        cv2.fillPoly(self.pixels, [np.rint(points).astype(np.int32)], (*colour, alpha))

    def oval(self, rect: Extent, colour: Rgb, alpha: float = 1.0, turn: float = 1.0) -> None:
        """Paint an ellipse, or only its upper half if ``turn`` is 0.5."""
        angles = np.linspace(0, 2 * np.pi * turn, 20)
        shares = (np.column_stack([np.cos(angles), np.sin(angles)]) + 1) / 2
        self.polygon(rect[:2] + shares * (rect[2] - rect[0], rect[3] - rect[1]), colour, alpha)

    def write(self, rect: Extent, text: str, colour: Rgb, font: str) -> None:
        region = self._region(rect)
        stretch = len(self.pixels) / self.height_m / (self.pixels.shape[1] / self.width_m)
        height, width = region.shape[:2]
        ink = cv2.resize(lettering(text, (height, round(width * stretch)), font), (width, height))[..., None]
        region += ink * (np.array([*colour, 1.0], np.float32) - region)

    def _region(self, rect: Extent) -> np.ndarray:
        """Return a view of a rectangle's pixels, at least one wide and high so that thin lines never vanish."""
        height, width = self.pixels.shape[:2]
        across, up = width / self.width_m, height / self.height_m
        left, top = max(round(rect[0] * across), 0), max(round(height - rect[3] * up), 0)
        right, bottom = round(rect[2] * across), round(height - rect[1] * up)
        return self.pixels[top : max(bottom, top + 1), left : max(right, left + 1)]


def blank_panel(shape: tuple[int, int], width_m: float, height_m: float) -> Panel:
    """Return a black panel with alpha 0, which is transparent in a cut-out."""
    return Panel(np.zeros((*shape, 4), np.float32), width_m, height_m)
