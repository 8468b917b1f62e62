"""Convert between RGB and YCbCr as MATLAB does (BT.601, studio range), but without rounding.

Black has Y = 16/255 and white 235/255. Inputs are (..., 3): uint8, uint16, or float with white at 1. Results are
float64 for float64, and otherwise float32.
"""

import cv2
import numpy as np

from simgen.lightfield.field import white_of

_MATRIX = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112.0], [112.0, -93.786, -18.214]]) / 255
_OFFSET = np.array([16.0, 128.0, 128.0]) / 255
_PIECE_PIXELS = 1 << 16
"""Converting this many pixels at a time avoids a float copy of the whole input."""


def rgb_to_ycbcr(rgb: np.ndarray) -> np.ndarray:
    """Convert RGB (..., 3) to MATLAB's YCbCr (..., 3), as floats with black at Y = 16/255."""
    return _transform(rgb, _MATRIX, _OFFSET)


def rgb_to_y(rgb: np.ndarray) -> np.ndarray:
    """Convert RGB (..., 3) to MATLAB's Y (...), on which super-resolution is scored. Black is 16/255."""
    return _transform(rgb, _MATRIX[:1], _OFFSET[:1])[..., 0]


def ycbcr_to_rgb(ycbcr: np.ndarray) -> np.ndarray:
    """Convert MATLAB's YCbCr (..., 3) to float RGB (..., 3), without clipping."""
    inverse = np.linalg.inv(_MATRIX)
    return _transform(ycbcr, inverse, -inverse @ _OFFSET)


def _transform(colours: np.ndarray, matrix: np.ndarray, offset: np.ndarray) -> np.ndarray:
    if colours.shape[-1] != 3:
        raise ValueError(f"colours must be (..., 3), not {colours.shape}")
    dtype = np.float64 if colours.dtype == np.float64 else np.float32
    affine = np.column_stack([matrix / white_of(colours), offset])
    pixels = colours.reshape(1, -1, 3)
    result = np.empty((pixels.shape[1], len(matrix)), dtype)
    for start in range(0, len(result), _PIECE_PIXELS):
        piece = slice(start, start + _PIECE_PIXELS)
        result[piece] = cv2.transform(pixels[:, piece].astype(dtype, copy=False), affine).reshape(-1, len(matrix))
    return result.reshape(*colours.shape[:-1], len(matrix))
