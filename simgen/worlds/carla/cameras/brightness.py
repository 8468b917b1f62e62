"""Tell a usable picture from a black or blown-out one."""

import numpy as np

from simgen.luminance import luminance

_BLACK, _WHITE = 12 / 255, 250 / 255
_MAX_BLACK, _MAX_WHITE = 0.75, 0.6
"""The largest shares of a picture that may be black and white. A white sky alone takes up to half."""
_SAMPLES_PER_SIDE = 32


def greys(rgb: np.ndarray) -> np.ndarray:
    """The brightness, from 0 to 1, of a sample of the pixels of uint8 (..., H, W, 3), as float32 (..., N)."""
    stride = max(min(rgb.shape[-3:-1]) // _SAMPLES_PER_SIDE, 1)
    return luminance(rgb[..., ::stride, ::stride, :]).reshape(*rgb.shape[:-3], -1)


def brightness_fault(rgb: np.ndarray) -> str | None:
    """Return "black" or "blown out" if that is true of any picture in uint8 (..., H, W, 3), or else None."""
    grey = greys(rgb)
    if ((grey < _BLACK).mean(axis=-1) > _MAX_BLACK).any():
        return "black"
    return "blown out" if ((grey > _WHITE).mean(axis=-1) > _MAX_WHITE).any() else None
