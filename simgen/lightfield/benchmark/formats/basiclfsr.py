"""The files that BasicLFSR's loaders read: input and target in YCbCr, each as one mosaic of all views."""

from collections.abc import Iterator

import numpy as np

from simgen.lightfield.benchmark.formats.external import ExternalFile, disparity_file, patch_corners
from simgen.lightfield.benchmark.formats.plain_hdf5 import Pieces, hdf5_pieces
from simgen.lightfield.benchmark.manifest import SceneEntry
from simgen.lightfield.colour import rgb_to_y, rgb_to_ycbcr
from simgen.lightfield.field import LightField, swap_first_axes
from simgen.lightfield.pairs import crop_to_multiple, degraded_pair, make_target, reduced_disparity
from simgen.lightfield.resize import imresize
from simgen.lightfield.variants import Recipe, Variant
from simgen.seeds import stream

_PATCH_PX = 32
"""The side of a training patch's input. The stride is half of it."""
_ANGULAR_PATCH_PX = 64


def make_files(field: LightField, entry: SceneEntry, recipe: Recipe) -> Iterator[ExternalFile]:
    """Yield a scene's files: numbered patches for the split ``train``, and otherwise the whole scene."""
    for variant in recipe.variants():
        root = "" if recipe.shears == (0,) else f"shear{variant.shear:+g}/"
        grid = f"{variant.views}x{variant.views}"
        if variant.task == "spatial":
            folder = f"SR_{grid}_{variant.scale}x/{entry.set}"
        else:  # The test loader looks one level deeper, under its --data_name.
            folder = f"RE_2x2_{grid}/{'' if entry.split == 'train' else 'ALL/'}{entry.set}"
        if entry.split == "train":
            for content in _training_patches(field, variant, entry.name):
                yield ExternalFile(f"{root}data_for_training/{folder}", None, content)
        else:
            target = crop_to_multiple(make_target(field, variant, entry.name), variant.multiple, entry.name)
            make_file = _spatial_test_file if variant.task == "spatial" else _angular_test_file
            content = make_file(target, variant, stream(variant.seed, entry.name, "noise"))
            yield ExternalFile(f"{root}data_for_{entry.split}/{folder}", f"{entry.name}.h5", content)
            if target.disparity is not None:
                reduced = reduced_disparity(target.disparity, variant.scale if variant.task == "spatial" else 1)
                yield disparity_file(root, folder, entry, target=target.disparity, input=reduced)


def _training_patches(field: LightField, variant: Variant, name: str) -> Iterator[Pieces]:
    """Cut each patch first and reduce it afterwards. Patches overlap, so the scene is transposed once, not each."""
    target = make_target(field, variant, name)
    transposed = np.empty((*target.grid, *target.size[::-1], 1), np.float32)
    for u, v in np.ndindex(target.grid):
        transposed[v, u, ..., 0] = _transposed_luma(target.views[u, v])
    size_px = _ANGULAR_PATCH_PX if variant.task == "angular" else _PATCH_PX * variant.scale
    rng = stream(variant.seed, name, "noise")
    for top, left in patch_corners(target, size_px, size_px // 2, name):
        pair = degraded_pair(LightField(transposed).crop(left, top, size_px, size_px), variant, rng, luma=True)
        low, high = (_mosaic(views[..., 0].swapaxes(1, 2)) for views in (pair.input, pair.target))
        yield hdf5_pieces(Lr_SAI_y=low, Hr_SAI_y=high)


def _spatial_test_file(target: LightField, variant: Variant, rng: np.random.Generator) -> Pieces:
    """Return a whole scene. Its chroma is the input's, enlarged, since the networks restore Y alone.

    It is made a view at a time, so that no step needs a copy of all views at full size.
    """
    (rows, cols), (height, width), scale = target.grid, target.size, variant.scale
    inputs = np.empty((rows, cols, height // scale, width // scale, 3), np.float32)
    luma, chroma = (np.empty((*planes, cols, width, rows, height), np.float32) for planes in ((), (2,)))
    for u, v in np.ndindex(rows, cols):
        pair = degraded_pair(LightField(target.views[u : u + 1, v : v + 1]), variant, rng)
        inputs[u, v] = pair.input[0, 0]
        luma[v, :, u] = _transposed_luma(pair.target[0, 0])
    low = _tiles(rgb_to_ycbcr(inputs))
    for u, v in np.ndindex(rows, cols):
        chroma[:, v, :, u] = imresize(low[1:, v, :, u].copy(), scale, axes=(2, 1))
    return hdf5_pieces(Lr_SAI_y=_mosaic(low[0]), Sr_SAI_cbcr=_mosaic(chroma), Hr_SAI_y=_mosaic(luma))


def _angular_test_file(target: LightField, variant: Variant, rng: np.random.Generator) -> Pieces:
    """Return a whole scene. Its chroma is the four corner views', interpolated bilinearly across the grid."""
    pair = degraded_pair(target, variant, rng)
    low = _tiles(rgb_to_ycbcr(pair.input))
    position = np.linspace(0, 1, variant.views, dtype=np.float32)
    weights = np.column_stack([1 - position, position])
    chroma = np.einsum("va,ub,cawbh->cvwuh", weights, weights, low[1:], optimize=True)
    (luma,) = _tiles(rgb_to_y(pair.target)[..., None])
    return hdf5_pieces(Lr_SAI_y=_mosaic(low[0]), Sr_SAI_cbcr=_mosaic(chroma), Hr_SAI_y=_mosaic(luma))


def _transposed_luma(view: np.ndarray) -> np.ndarray:
    """Turn RGB (H, W, 3) into Y (W, H)."""
    return swap_first_axes(rgb_to_y(view)[..., None])[..., 0]


def _tiles(views: np.ndarray) -> np.ndarray:
    """Turn (U, V, H, W, C) into (C, V, W, U, H): the order of a transposed mosaic, as MATLAB would write it."""
    return views.transpose(4, 1, 3, 0, 2)


def _mosaic(tiles: np.ndarray) -> np.ndarray:
    *channels, cols, width, rows, height = tiles.shape
    return tiles.reshape(*channels, cols * width, rows * height)
