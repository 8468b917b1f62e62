"""A picture with its words, and the tools that lay pictures out."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import View

Colour = tuple[int, int, int]

_MOSAIC_PX = 1400
SINGLE_PX = 1024
GAP_PX = 2


@dataclass(frozen=True)
class ColourBar:
    colours: np.ndarray
    """uint8 (N, 3), evenly spaced from left to right."""
    ticks: list[str]
    """Evenly spaced from end to end."""


@dataclass(frozen=True)
class Figure:
    file_name: str
    data: bytes
    title: str
    caption: str
    legend: ColourBar | dict[str, Colour] | None = None


def png(image: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "PNG", compress_level=3)
    return file.getvalue()


def shrink(image: np.ndarray, longest_px: int = SINGLE_PX) -> np.ndarray:
    """Reduce an image (H, W[, C]) by averaging until no side exceeds ``longest_px``. A smaller one stays as it is."""
    height, width = image.shape[:2]
    scale = min(1.0, longest_px / max(height, width))
    return cv2.resize(
        image, (max(round(width * scale), 1), max(round(height * scale), 1)), interpolation=cv2.INTER_AREA
    )


def tile_px(header: Header) -> int:
    """The longest side that a view may have in a mosaic."""
    across_px = max(header.cols * header.width, header.rows * header.height)
    return max(_MOSAIC_PX * max(header.width, header.height) // across_px, 1)


def mosaic(header: Header, tiles: dict[View, np.ndarray], background: int) -> np.ndarray:
    """Tiles, uint8 (H, W, C), in their views' places in the rig."""
    height, width, channels = next(iter(tiles.values())).shape
    step_y, step_x = height + GAP_PX, width + GAP_PX
    canvas = np.full((header.rows * step_y - GAP_PX, header.cols * step_x - GAP_PX, channels), background, np.uint8)
    for (u, v), tile in tiles.items():
        canvas[u * step_y :, v * step_x :][:height, :width] = tile
    return canvas
