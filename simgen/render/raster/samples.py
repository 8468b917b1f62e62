"""The patterns of coverage samples within a pixel, and which of them a partly opaque face covers."""

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, counting_from, to_float
from simgen.render.raster.records import record

# The usual 8x MSAA pattern, in pixels from the centre. No two samples share a row or a column.
SAMPLE_X = np.array([1, -1, 5, -3, -5, -7, 3, 7], np.float32) / 16
SAMPLE_Y = np.array([-3, 3, 1, -5, 5, -1, 7, -7], np.float32) / 16

PATTERN = record(x_px=8, y_px=8, spread="f4", opacity_shift="f4")
"""Eight samples. Their ``opacity_thresholds`` are scaled about 0.5 by ``spread``, and then shifted."""

CENTRES = np.zeros(1, PATTERN)
"""All eight samples at the pixel's centre, for labels."""
_SIXTEEN_X = np.arange(16).reshape(8, 2).T
PATTERNS = {
    8: np.array([(SAMPLE_X, SAMPLE_Y, 1, 0)], PATTERN),
    16: np.array(
        [((x - 7.5) / 16, ((3 * x + 1) % 16 - 7.5) / 16, 1, (half - 0.5) / 16) for half, x in enumerate(_SIXTEEN_X)],
        PATTERN,
    ),
}
"""The patterns to draw, by the number of samples a pixel. Sixteen samples form a lattice that is drawn in two passes of
eight, and are the reference for quality checks."""


@subkernel
def opacity_threshold(face: int, sample: Simd) -> Simd:
    """The opacity from which a cut-out covers a sample (alpha to coverage).

    The order is fixed for a face, so its coverage never flickers, and differs between faces, so that layers add up.
    """
    # Knuth's multiplicative hash picks an odd factor and an offset, which permute the eight samples.
    scrambled = np.int32((face * 2654435761 >> 12) & 31)
    return (to_float((sample * (scrambled >> 3 << 1 | 1) + scrambled) & 7) + 0.5) * (1 / 8)


@subkernel
def opacity_thresholds(face: int) -> Simd:
    return opacity_threshold(face, counting_from(0))
