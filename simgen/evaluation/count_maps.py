"""Event count maps as they are scored: which time windows are taken, and how counts are drawn as RGB pictures.

The pictures follow EventCLIP's red and blue rule, without its hot-pixel step. They are not rounded to 8 bits, so
``to_counts`` undoes ``to_picture`` exactly for counts up to the scale.
"""

import numpy as np

from simgen.errors import InputError

Window = tuple[int, int]
"""A half-open time span (start_us, end_us), from the clip's start."""

WINDOW_US = 33_000
WINDOWS_PER_CLIP = 8


def fixed_windows(duration_us: int, window_us: int = WINDOW_US, count: int | None = WINDOWS_PER_CLIP) -> list[Window]:
    """Choose ``count`` of the windows that tile a clip, in time order. None, or too high a count, takes them all.

    They come in adjacent pairs, so that change over time can be scored, and the pairs are spread evenly over the clip.
    """
    if window_us < 1 or (count is not None and count < 1):
        raise InputError(f"a window needs at least 1 us and a clip at least 1 window, not {window_us} us and {count}")
    tiles = duration_us // window_us
    if count is None or count >= tiles:
        chosen = list(range(tiles))
    else:
        # Each pair lies in the middle of an equal share of the tiles that are not taken.
        pairs, spare = (count + 1) // 2, tiles - count
        chosen = [index + (2 * (index // 2) + 1) * spare // (2 * pairs) for index in range(count)]
    return [(tile * window_us, (tile + 1) * window_us) for tile in chosen]


def picture_scale(corners: np.ndarray) -> float:
    """Return the event count that maps to full colour in every view: the largest in the corner views, at least 1."""
    return max(float(np.max(corners)), 1.0)


def to_picture(counts: np.ndarray, scale: float) -> np.ndarray:
    """Draw counts (..., 2, H, W), OFF then ON, as RGB float32 (..., 3, H, W) in 0..1: ON red and OFF blue, on white.

    Counts above ``scale`` are clipped.
    """
    off, on = np.moveaxis(np.clip(np.asarray(counts, np.float32) / np.float32(scale), 0, 1), -3, 0)
    ink = np.minimum(on + off, 1)
    paper = 1 - ink
    return np.stack([ink * on + paper, paper, ink * off + paper], axis=-3)


def to_counts(picture: np.ndarray, scale: float) -> np.ndarray:
    """The inverse of ``to_picture``: float32 (..., 2, H, W), not rounded. Any colour gives counts in 0..scale.

    The total count comes from green, which is linear in it. Red and blue only split that total into ON and OFF: they
    are quadratic in small counts, and dividing them by the total would amplify a network's noise.
    """
    red, green, blue = np.moveaxis(np.clip(np.asarray(picture, np.float32), 0, 1), -3, 0)
    on, off = np.maximum(red - green, 0), np.maximum(blue - green, 0)
    colour = on + off
    total = np.maximum(1 - green, colour)
    on_share = np.divide(on, colour, out=np.full_like(on, 0.5), where=colour > 0)
    return np.minimum(np.stack([total * (1 - on_share), total * on_share], axis=-3), 1) * np.float32(scale)
