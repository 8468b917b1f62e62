"""The files that EPIT's loaders read: RGB targets as ``LF`` (3, U, V, H, W)."""

import math
from collections.abc import Iterator

import numpy as np

from simgen.lightfield.benchmark.formats.external import ExternalFile, disparity_file, patch_corners
from simgen.lightfield.benchmark.formats.plain_hdf5 import Pieces, hdf5_pieces
from simgen.lightfield.benchmark.manifest import SceneEntry
from simgen.lightfield.field import LightField, to_float
from simgen.lightfield.pairs import crop_to_multiple, make_target
from simgen.lightfield.variants import Recipe

EPIT_VIEWS = 9
"""EPIT's scripts look in ``SSR_9x9``, whatever their options say."""
_PATCH_PX, _STRIDE_PX = 143, 64
_SIDE_MULTIPLE = 4


def make_files(field: LightField, entry: SceneEntry, recipe: Recipe) -> Iterator[ExternalFile]:
    """Yield a scene's files. EPIT reduces inputs itself, so scales need files of their own only when sheared."""
    is_plain, variants = recipe.shears == (0,), recipe.variants()
    for variant in variants[:1] if is_plain else variants:
        root = "" if is_plain else f"{variant.name}/"
        folder = f"{'SSR' if variant.task == 'spatial' else 'ASR'}_{variant.views}x{variant.views}/{entry.set}"
        target = make_target(field, variant, entry.name)
        if entry.split == "train":
            for top, left in patch_corners(target, _PATCH_PX, _STRIDE_PX, entry.name):
                patch = target.crop(top, left, _PATCH_PX, _PATCH_PX)
                yield ExternalFile(f"{root}data_for_training/{folder}", None, _hdf5_file(patch))
            continue
        if variant.task == "angular":  # The test loader expects one more level of folders below the set's.
            folder += f"/{entry.set}"
        scales = recipe.crops_px() if is_plain else [variant.scale]
        target = crop_to_multiple(target, math.lcm(_SIDE_MULTIPLE, *scales), entry.name)
        yield ExternalFile(f"{root}data_for_{entry.split}/{folder}", f"{entry.name}.h5", _hdf5_file(target))
        if target.disparity is not None:
            yield disparity_file(root, folder, entry, target=target.disparity)


def _hdf5_file(field: LightField) -> Pieces:
    return hdf5_pieces(LF=to_float(np.ascontiguousarray(np.moveaxis(field.views, -1, 0))))
