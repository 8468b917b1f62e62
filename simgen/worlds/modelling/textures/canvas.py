"""Draw anti-aliased shapes and lettering into a texture, in the units of the thing that it covers."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

Rgb = tuple[float, float, float]
Colour = float | tuple[float, ...]
"""A linear grey, RGB or RGBA value."""

Extent = tuple[float, float, float, float]
"""A rectangle: left, bottom, right and top."""

_OVERSAMPLING = 2  # Pillow does not anti-alias shapes, so they are drawn larger and then averaged.
# Pillow's 8 bits hold the square root of the albedo, which keeps dark colours apart.
_ALBEDO = (np.arange(256, dtype=np.float32) / 255) ** 2
_DECODE = np.stack([_ALBEDO, _ALBEDO, _ALBEDO, np.sqrt(_ALBEDO)], axis=-1)[None]
FONTS = ("DejaVuSans-Bold", "DejaVuSerif-Bold", "DejaVuSans-BoldOblique", "DejaVuSansMono-Bold")
"""Fonts that come with matplotlib, so that lettering is the same on every machine."""


def _encoded(colour: Colour) -> tuple[int, ...]:
    channels = (*colour, 1.0) if isinstance(colour, tuple) else (colour, colour, colour, 1.0)
    return (*(round(255 * min(channel, 1.0) ** 0.5) for channel in channels[:3]), round(255 * channels[3]))


def shaded(colour: tuple[float, ...], gain: float) -> Rgb:
    """Multiply an RGB colour by ``gain``, up to white."""
    return (min(colour[0] * gain, 1.0), min(colour[1] * gain, 1.0), min(colour[2] * gain, 1.0))


class Canvas:
    """A picture of ``shape`` (H, W) that covers ``extent``, with y up. Drawing overwrites colour and alpha."""

    def __init__(self, shape: tuple[int, int], background: Colour, extent: Extent = (0, 0, 1, 1)) -> None:
        left, bottom, right, top = extent
        size = (shape[1] * _OVERSAMPLING, shape[0] * _OVERSAMPLING)
        self._image = Image.new("RGBA", size, _encoded(background))
        self._draw = ImageDraw.Draw(self._image)
        self._origin = np.array([left, top])
        self._scale = np.array([size[0] / (right - left), size[1] / (bottom - top)])

    def _pixels(self, points: ArrayLike) -> np.ndarray:
        return (np.asarray(points) - self._origin) * self._scale

    def _bounds(self, extent: Extent) -> tuple[int, int, int, int]:
        (x0, y0), (x1, y1) = self._pixels([extent[:2], extent[2:]]).round().astype(int).tolist()
        left, top = min(x0, x1), min(y0, y1)
        return left, top, max(x0 - 1, x1 - 1, left), max(y0 - 1, y1 - 1, top)

    def box(self, extent: Extent, colour: Colour, radius: float = 0.0) -> None:
        self._draw.rounded_rectangle(self._bounds(extent), radius * np.abs(self._scale).min(), _encoded(colour))

    def disc(self, x: float, y: float, radius: float, colour: Colour, tall: float = 1.0) -> None:
        bounds = self._bounds((x - radius, y - radius * tall, x + radius, y + radius * tall))
        self._draw.ellipse(bounds, _encoded(colour))

    def polygon(self, points: ArrayLike, colour: Colour) -> None:
        self._draw.polygon(self._pixels(points).ravel().tolist(), _encoded(colour))

    def polygons(self, points: np.ndarray, colours: np.ndarray) -> None:
        """Draw many opaque polygons (P, N, 2) in order, with RGB ``colours`` (P, 3)."""
        inks = (255 * np.sqrt(colours.clip(0, 1))).astype(int).tolist()
        for outline, ink in zip(self._pixels(points).reshape(len(inks), -1).tolist(), inks, strict=True):
            self._draw.polygon(outline, (*ink, 255))

    def line(self, points: ArrayLike, width: float, colour: Colour) -> None:
        width_px = max(1, round(width * np.abs(self._scale).mean()))
        self._draw.line(self._pixels(points).ravel().tolist(), _encoded(colour), width_px, "curve")

    def text(self, text: str, extent: Extent, colour: Colour, font: str = FONTS[0], mirrored: bool = False) -> None:
        """Write text as large as fits in ``extent``."""
        left, top, right, bottom = self._bounds(extent)
        size = (right - left + 1, bottom - top + 1)
        true_width = round(size[0] * abs(self._scale[1] / self._scale[0]))
        ink = cv2.resize(lettering(text, (size[1], true_width), font, 0.96), size, interpolation=cv2.INTER_AREA)
        self.stamp((ink[:, :: -1 if mirrored else 1] * 255).astype(np.uint8), extent, colour)

    def texels(self, extent: Extent) -> tuple[int, int]:
        """Return the height and width of a rectangle in texels of the finished picture, rounded up."""
        left, top, right, bottom = self._bounds(extent)
        return (bottom - top) // _OVERSAMPLING + 1, (right - left) // _OVERSAMPLING + 1

    def stamp(self, ink: np.ndarray, extent: Extent, colour: Colour) -> None:
        """Paint through a mask, uint8 (H, W), that is stretched over ``extent``."""
        corner, mask = self._stretched(ink, extent)
        self._image.paste(_encoded(colour), corner, mask)

    def paste(self, picture: np.ndarray, extent: Extent) -> None:
        """Stretch a picture of linear albedo, float32 (H, W, 3), over ``extent``."""
        coded = cv2.cvtColor(cv2.convertScaleAbs(np.sqrt(picture.clip(0, 1)), alpha=255), cv2.COLOR_RGB2RGBA)
        corner, image = self._stretched(coded, extent)
        self._image.paste(image, corner)

    def _stretched(self, pixels: np.ndarray, extent: Extent) -> tuple[tuple[int, int], Image.Image]:
        left, top, right, bottom = self._bounds(extent)
        size = (right - left + 1, bottom - top + 1)
        return (left, top), Image.fromarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))

    def picture(self, shade: np.ndarray | None = None) -> np.ndarray:
        """Return the finished texture, float32 (H, W, 4), with its colour multiplied by ``shade`` (H, W)."""
        size = (self._image.width // _OVERSAMPLING, self._image.height // _OVERSAMPLING)
        picture = cv2.LUT(cv2.resize(np.asarray(self._image), size, interpolation=cv2.INTER_AREA), _DECODE)
        if shade is not None:
            picture[..., :3] = (picture[..., :3] * shade[..., None]).clip(0, 1)
        return picture


def projected(points: np.ndarray, extent: Extent) -> np.ndarray:
    """Return the texture coordinates of ``points`` (..., 2) on a canvas that covers ``extent``."""
    left, bottom, right, top = extent
    return (points - [left, top]) / [right - left, bottom - top]


def font_face(font: str, size_px: float) -> ImageFont.FreeTypeFont:
    """Open one of the fonts that come with matplotlib."""
    import matplotlib  # Only now, since it is slow to import and most textures come from the cache.

    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{font}.ttf")
    # Pillow's other layout engine is optional, and spaces letters differently on machines that have it.
    return ImageFont.truetype(path, size_px, layout_engine=ImageFont.Layout.BASIC)


def lettering(text: str, shape: tuple[int, int], font: str = FONTS[0], fill: float = 0.8) -> np.ndarray:
    """Return the ink coverage, float32 ``shape`` in 0..1, of centred text that takes up to ``fill`` of each side."""
    image = Image.new("L", shape[::-1])
    draw = ImageDraw.Draw(image)
    left, top, right, bottom = draw.textbbox((0, 0), text, font_face(font, 100), align="center")
    fitted = font_face(font, 100 * fill * min(shape[1] / (right - left), shape[0] / (bottom - top)))
    left, top, right, bottom = draw.textbbox((0, 0), text, fitted, align="center")
    draw.text(((shape[1] - left - right) / 2, (shape[0] - top - bottom) / 2), text, 255, fitted, align="center")
    return np.asarray(image, np.float32) / 255
