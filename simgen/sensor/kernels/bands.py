"""Keep each pixel's *band*: the range of brightness in which it surely does not fire.

Screening against a band needs no logarithm. Its speed is that of the memory, so a band takes only four bytes. They are
its upper end as a float32, whose lowest bits also say what fraction of that the lower end is.
"""

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, bits_as_float, bits_as_int, to_float, to_int
from simgen.sensor.kernels.comparator import SCREENING_SLACK
from simgen.sensor.kernels.response import rough_brightness

EMPTY_BAND = np.float32(-1)
"""It holds no brightness, so its pixel is a candidate in the next step, and then gets its true band."""
_FRACTIONS = 1024


@subkernel
def band_around(references: Simd, pos: Simd, neg: Simd, log_eps: np.float32) -> Simd:
    """The bands of pixels with these float32 references and thresholds. Both ends are rounded inwards."""
    low = rough_brightness(references - (neg - SCREENING_SLACK), log_eps)
    high = rough_brightness(references + (pos - SCREENING_SLACK), log_eps)
    # The fraction's bits will add to the upper end, so that is first lowered by as much as they can add.
    rounded = max(bits_as_int(high) - _FRACTIONS, 0) & -_FRACTIONS
    fraction = to_int(min(max(low / bits_as_float(rounded) * _FRACTIONS + 1, 0), _FRACTIONS - 1))
    return bits_as_float(rounded | fraction)


@subkernel
def leaves_band(bands: Simd, lowest: Simd, highest: Simd) -> Simd:
    """Which pixels may fire, if their brightness stays from ``lowest`` to ``highest``."""
    low = to_float(bits_as_int(bands) & _FRACTIONS - 1) * (bands * (1 / _FRACTIONS))
    return max(highest - bands, low - lowest) > 0
