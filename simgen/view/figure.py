"""A picture with its words, and the tools that lay pictures out."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from simgen.dataset.header import Header
from simgen.dataset.layout import View

Colour = tuple[int, int, int]

_MOSAIC_PX = 1400
_SINGLE_PX = 1024
_GAP_PX = 2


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


def shrink(image: np.ndarray, longest_px: int = _SINGLE_PX) -> np.ndarray:
    """Reduce an image (H, W[, C]) by averaging until no side exceeds ``longest_px``. A smaller one stays as it is."""
    height, width = image.shape[:2]
    scale = min(1.0, longest_px / max(height, width))
    return cv2.resize(
        image, (max(round(width * scale), 1), max(round(height * scale), 1)), interpolation=cv2.INTER_AREA
    )


def mosaic(header: Header, views: list[View], picture: Callable[[View], np.ndarray], background: float) -> np.ndarray:
    """The views' pictures in their places in the rig, at a bounded size. Only one is at full size at a time."""
    across_px = max(header.cols * header.width, header.rows * header.height)
    tile_px = max(_MOSAIC_PX * max(header.width, header.height) // across_px, 1)
    tiles = [shrink(picture(view), tile_px) for view in views]
    height, width, *channels = tiles[0].shape
    step_y, step_x = height + _GAP_PX, width + _GAP_PX
    shape = (header.rows * step_y - _GAP_PX, header.cols * step_x - _GAP_PX, *channels)
    canvas = np.full(shape, background, tiles[0].dtype)
    for (u, v), tile in zip(views, tiles, strict=True):
        canvas[u * step_y :, v * step_x :][:height, :width] = tile
    return canvas


def seconds(t_us: float) -> str:
    return f"{t_us / 1e6:.6g} s"
