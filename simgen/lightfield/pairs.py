"""Make a network's input and target from a scene: shear, crop, blur, reduce and add noise."""

from typing import NamedTuple

import cv2
import numpy as np

from simgen.errors import InputError
from simgen.lightfield.colour import rgb_to_y
from simgen.lightfield.field import LightField, central_ranges, to_float
from simgen.lightfield.resize import imresize
from simgen.lightfield.scene import LightFieldScene
from simgen.lightfield.shearing import shear
from simgen.lightfield.variants import Variant
from simgen.seeds import stream


class Pair(NamedTuple):
    """A network's input, the target that it should give, and the target's disparity."""

    input: np.ndarray
    """float32 (A, A, H / scale, W / scale, C), not clipped; (2, 2, H, W, C) for the angular task."""
    target: np.ndarray
    """float32 (A, A, H, W, C), with white at 1."""
    disparity: np.ndarray | None
    """float32 (H, W): the target's, in its own pixels and with the shear, where it is known."""

    @property
    def input_disparity(self) -> np.ndarray | None:
        """The disparity reduced to the input's size by each block's median, in input pixels per target view step."""
        if self.disparity is None:
            return None
        return reduced_disparity(self.disparity, len(self.disparity) // self.input.shape[2])


def reduced_disparity(disparity: np.ndarray, scale: int) -> np.ndarray:
    blocks = disparity.reshape(len(disparity) // scale, scale, -1, scale)
    return np.median(blocks, axis=(1, 3)) / np.float32(scale)


def make_pair(scene: LightFieldScene | LightField, variant: Variant, *, name: str = "", luma: bool = False) -> Pair:
    """Return the input and target for one variant of a scene, as RGB or, with ``luma``, as Y with C = 1.

    For several variants, load the scene once and pass the light field with the scene's ``name``, which seeds the noise.
    """
    if isinstance(scene, LightFieldScene):
        return make_pair(scene.load(variant.views), variant, name=scene.name, luma=luma)
    field = crop_to_multiple(make_target(scene, variant, name), variant.multiple, name)
    return degraded_pair(field, variant, stream(variant.seed, name, "noise"), luma=luma)


def make_target(field: LightField, variant: Variant, name: str = "") -> LightField:
    """Return the central views, sheared and cropped."""
    check_fit(field, variant, name)
    return shear(field.central(variant.views), variant.shear_px, variant.margin_px)


def check_fit(field: LightField, variant: Variant, name: str = "") -> None:
    """Raise ``InputError`` unless the variant can be made."""
    name, (height, width) = name or "the light field", field.size
    central_ranges(field.grid, variant.views, name)
    if variant.margin_px < variant.least_crop_px:
        raise InputError(f"{variant.name} needs a crop of {variant.least_crop_px} pixels, not {variant.margin_px}")
    if min(height, width) < 2 * variant.margin_px + variant.multiple:
        raise InputError(
            f"{name}: views of {width}x{height} are too small for {variant.name}, "
            f"with {variant.margin_px} pixels cropped from each side"
        )


def crop_to_multiple(field: LightField, multiple: int, name: str) -> LightField:
    """Cut off the last rows and columns, so that both sides are multiples of ``multiple``."""
    height, width = field.size
    if min(height, width) < multiple:
        raise InputError(f"{name or 'the scene'}: only {width}x{height} pixels are left after the shears' crop")
    return field.crop(0, 0, height - height % multiple, width - width % multiple)


def degraded_pair(
    target: LightField, variant: Variant, rng: np.random.Generator | None = None, *, luma: bool = False
) -> Pair:
    """Blur, reduce and add noise to views that are already sheared and cropped, such as a training patch.

    With ``luma``, views of one channel are taken to be Y already.
    """
    views = _luma(target.views) if luma and target.views.shape[-1] > 1 else to_float(target.views)
    low = views[:: len(views) - 1, :: views.shape[1] - 1] if variant.task == "angular" else views
    if variant.blur:
        images = [cv2.GaussianBlur(image, (0, 0), variant.blur) for image in low.reshape(-1, *low.shape[2:])]
        low = np.reshape(images, low.shape)
    if variant.task == "spatial":
        low = imresize(low, 1 / variant.scale)
    if variant.noise:
        # Noise is drawn for R, G and B even for luma, so that RGB and luma networks get the same input.
        shape = (*low.shape[:-1], 3) if luma else low.shape
        noise = (rng or stream(variant.seed, "noise")).standard_normal(shape, np.float32) * (variant.noise / 255)
        low = low + (_luma(noise) - _luma(np.zeros(3, np.float32)) if luma else noise)
    return Pair(low, views, target.disparity)


def _luma(rgb: np.ndarray) -> np.ndarray:
    return rgb_to_y(rgb).astype(np.float32, copy=False)[..., None]
