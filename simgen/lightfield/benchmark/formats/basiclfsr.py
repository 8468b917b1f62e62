"""The files that BasicLFSR's and EPIT's own loaders read."""

import io
import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from simgen.errors import InputError
from simgen.lightfield.benchmark.formats.plain_hdf5 import Pieces, hdf5_pieces
from simgen.lightfield.benchmark.manifest import SceneEntry
from simgen.lightfield.colour import rgb_to_y, rgb_to_ycbcr
from simgen.lightfield.field import LightField, to_float
from simgen.lightfield.pairs import Pair, degraded_pair, make_pair, make_target, whole_multiple
from simgen.lightfield.resize import imresize
from simgen.lightfield.variants import Recipe, Variant
from simgen.seeds import stream

EPIT_VIEWS = 9
"""EPIT's scripts look in ``SSR_9x9``, whatever their options say."""
_BASICLFSR_PATCH_PX = 32
"""Of the input, with a stride of half that."""
_ANGULAR_PATCH_PX = 64
_EPIT_PATCH_PX, _EPIT_STRIDE_PX = 143, 64
_EPIT_MULTIPLE = 4


class PeerFile(NamedTuple):
    folder: str
    name: str | None
    """None for a training patch, whose number depends on the scenes before it."""
    content: Pieces


def basiclfsr_files(field: LightField, entry: SceneEntry, recipe: Recipe) -> Iterator[PeerFile]:
    for variant in recipe.variants():
        root = "" if recipe.shears == (0,) else f"shear{variant.shear:+g}/"
        grid = f"{variant.views}x{variant.views}"
        if variant.task == "spatial":
            folder = f"SR_{grid}_{variant.scale}x/{entry.set}"
        else:  # The test loader looks one level deeper, under its --data_name.
            folder = f"RE_2x2_{grid}/{'' if entry.split == 'train' else 'ALL/'}{entry.set}"
        if entry.split == "train":
            for content in _basiclfsr_patches(field, variant, entry.name):
                yield PeerFile(f"{root}data_for_training/{folder}", None, content)
        else:
            pair = make_pair(field, variant, name=entry.name)
            yield PeerFile(f"{root}data_for_{entry.split}/{folder}", f"{entry.name}.h5", _basiclfsr_test(pair, variant))
            if pair.disparity is not None:
                yield _disparity_file(root, folder, entry, target=pair.disparity, input=pair.input_disparity)


def epit_files(field: LightField, entry: SceneEntry, recipe: Recipe) -> Iterator[PeerFile]:
    """EPIT reduces its inputs itself, so scales differ only where shears, which are in input pixels, make them."""
    is_plain, variants = recipe.shears == (0,), recipe.variants()
    for variant in variants[:1] if is_plain else variants:
        root = "" if is_plain else f"{variant.name}/"
        folder = f"{'SSR' if variant.task == 'spatial' else 'ASR'}_{variant.views}x{variant.views}/{entry.set}"
        target = make_target(field, variant, entry.name)
        if entry.split == "train":
            for top, left in _patch_corners(target, _EPIT_PATCH_PX, _EPIT_STRIDE_PX, entry.name):
                patch = target.crop(top, left, _EPIT_PATCH_PX, _EPIT_PATCH_PX)
                yield PeerFile(f"{root}data_for_training/{folder}", None, _epit_file(patch))
            continue
        if variant.task == "angular":  # The test loader lists the folders in its set's.
            folder += f"/{entry.set}"
        scales = recipe.crops_px() if is_plain else [variant.scale]
        target = whole_multiple(target, math.lcm(_EPIT_MULTIPLE, *scales), entry.name)
        yield PeerFile(f"{root}data_for_{entry.split}/{folder}", f"{entry.name}.h5", _epit_file(target))
        if target.disparity is not None:
            yield _disparity_file(root, folder, entry, target=target.disparity)


def _basiclfsr_patches(field: LightField, variant: Variant, name: str) -> Iterator[Pieces]:
    """Each patch is cut first and reduced afterwards. Patches overlap, so the scene is transposed, not each of them."""
    target = make_target(field, variant, name)
    turned = np.ascontiguousarray(rgb_to_y(target.views).transpose(1, 0, 3, 2), np.float32)[..., None]
    size_px = _ANGULAR_PATCH_PX if variant.task == "angular" else _BASICLFSR_PATCH_PX * variant.scale
    rng = stream(variant.seed, name, "noise")
    for top, left in _patch_corners(target, size_px, size_px // 2, name):
        pair = degraded_pair(LightField(turned).crop(left, top, size_px, size_px), variant, rng, luma=True)
        low, high = (_mosaic(views[..., 0].swapaxes(1, 2)) for views in (pair.input, pair.target))
        yield hdf5_pieces(Lr_SAI_y=low, Hr_SAI_y=high)


def _basiclfsr_test(pair: Pair, variant: Variant) -> Pieces:
    low = _tiles(rgb_to_ycbcr(pair.input))
    if variant.task == "spatial":
        chroma = imresize(low[1:], variant.scale, axes=(4, 2))
    else:
        position = np.linspace(0, 1, variant.views, dtype=np.float32)
        weights = np.column_stack([1 - position, position])
        chroma = np.einsum("va,ub,cawbh->cvwuh", weights, weights, low[1:], optimize=True)
    (luma,) = _tiles(rgb_to_y(pair.target)[..., None])
    return hdf5_pieces(Lr_SAI_y=_mosaic(low[0]), Sr_SAI_cbcr=_mosaic(chroma), Hr_SAI_y=_mosaic(luma))


def _tiles(views: np.ndarray) -> np.ndarray:
    """(U, V, H, W, C) as (C, V, W, U, H): the order of a mosaic that is transposed, as MATLAB would write it."""
    return views.transpose(4, 1, 3, 0, 2)


def _mosaic(tiles: np.ndarray) -> np.ndarray:
    *channels, cols, width, rows, height = tiles.shape
    return tiles.reshape(*channels, cols * width, rows * height)


def _epit_file(field: LightField) -> Pieces:
    return hdf5_pieces(LF=to_float(np.ascontiguousarray(np.moveaxis(field.views, -1, 0))))


def _patch_corners(field: LightField, size_px: int, stride_px: int, name: str) -> Iterator[tuple[int, ...]]:
    """Each patch's top and left, row by row."""
    height, width = field.size
    if min(height, width) < size_px:
        raise InputError(f"{name}: views of {width}x{height} are too small for training patches of {size_px} pixels")
    return product(*(range(0, length - size_px + 1, stride_px) for length in field.size))


def _disparity_file(root: str, folder: str, entry: SceneEntry, **maps: np.ndarray | None) -> PeerFile:
    """In a tree of its own, since the loaders take every file in theirs for a scene."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **{name: np.asarray(values) for name, values in maps.items()})
    return PeerFile(f"{root}disparity_for_{entry.split}/{folder}", f"{entry.name}.npz", [buffer.getvalue()])
