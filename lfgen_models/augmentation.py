"""Augmentation that keeps a light field's geometry."""

from typing import NamedTuple

import numpy as np


class Symmetry(NamedTuple):
    """One of the square's eight flips and rotations.

    Apply it to the two axes of the views and to the two axes of the pixels, so that every disparity stays the same.
    """

    flip_rows: bool = False
    flip_columns: bool = False
    transpose: bool = False

    def apply(self, array: np.ndarray, axes: tuple[int, int]) -> np.ndarray:
        """Return a view of ``array`` with its ``axes`` (rows, columns) flipped and swapped."""
        flipped = [axis for axis, flip in zip(axes, (self.flip_rows, self.flip_columns), strict=True) if flip]
        array = np.flip(array, tuple(flipped))
        return array.swapaxes(*axes) if self.transpose else array
