"""Where a pixel is sampled."""

import numpy as np

from simgen.jit import subkernel
from simgen.lanes import Lanes, counting_from, to_float

# The usual 8x pattern, in pixels from the centre. No two samples share a row or a column.
SAMPLE_X = np.array([1, -1, 5, -3, -5, -7, 3, 7], np.float32) / 16
SAMPLE_Y = np.array([-3, 3, 1, -5, 5, -1, 7, -7], np.float32) / 16


@subkernel
def opacity_thresholds(face: int) -> Lanes:
    """The opacity from which a cut-out covers each sample.

    The order is fixed for a face, so its cover never flickers, and differs between faces, so that layers add up.
    """
    scrambled = (face * 2654435761 >> 12) & 31
    return (to_float((counting_from(0) * (scrambled >> 3 << 1 | 1) + scrambled) & 7) + 0.5) * (1 / 8)
