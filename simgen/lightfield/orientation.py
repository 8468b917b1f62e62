"""Detect a grid of views with one axis reversed, or with rows and columns swapped, and put it right.

Networks assume that a point moves as far left in the next column as it moves up in the next row.
"""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from simgen.errors import InputError
from simgen.lightfield.field import LightField, to_float

Orientation = Literal["check", "auto", "keep", "flip-rows", "flip-cols", "flip-both", "transpose"]

_SIDE_PX = 256
"""Views are compared at this size."""
_FARTHEST_STEP = 2
_CLEARLY_BETTER = 0.8
"""An order of views wins only if its warping error is at most this share of its rival's."""
_MIN_GAIN = 0.02
"""Its error must also be lower by this many 8-bit levels, so that views without parallax decide nothing."""
_FLIPPED_AXES = {"flip-rows": (0,), "flip-cols": (1,), "flip-both": (0, 1)}
_FAULTS = {
    "flip-cols": "one axis of its grid is reversed (its rows and columns show opposite parallax)",
    "transpose": "its grid's rows and columns are swapped",
    "transpose,flip-cols": "its grid's rows and columns are swapped, and one axis is reversed",
}


def orient(field: LightField, orientation: Orientation, name: object) -> LightField:
    """Apply what was asked for, then refuse (or with ``auto``, correct) a grid whose axes disagree."""
    if orientation == "keep":
        return field
    if orientation not in ("check", "auto"):
        field = _reorder(field, orientation)
    reordering = find_reordering(field.views)
    if reordering and orientation != "auto":
        after = f"after --orientation {orientation}, " if field.reordered else ""
        raise InputError(
            f"{name}: {after}{_FAULTS[reordering]}; give --orientation auto to correct it, flip-rows, flip-cols or "
            "transpose to choose how, or keep to take it as it is"
        )
    return _reorder(field, reordering) if reordering else field


def find_reordering(views: np.ndarray) -> str:
    """Return the steps that make the axes of (U, V, H, W, C) agree; empty if they do or if the images cannot tell.

    Disparity measured along the central row must predict the central column, and the other way round.
    """
    u, v = views.shape[0] // 2, views.shape[1] // 2
    attempts = [(views, step) for step in range(min(_FARTHEST_STEP, u, v), 0, -1)]
    if attempts and max(views.shape[2:4]) > _SIDE_PX:  # Reducing a large image can hide a small disparity.
        top, left = (max(side - _SIDE_PX, 0) // 2 for side in views.shape[2:4])
        attempts.append((views[:, :, top : top + _SIDE_PX, left : left + _SIDE_PX], attempts[0][1]))
    for part, step in attempts:
        errors = _errors(part[u, v], part[u, v - step], part[u - step, v])
        best = min(errors, key=errors.__getitem__)
        rival = errors[""] if best else min(errors[reordering] for reordering in _FAULTS)
        if errors[best] < min(_CLEARLY_BETTER * rival, rival - _MIN_GAIN):
            return best
    return ""


def _errors(*images: np.ndarray) -> dict[str, float]:
    """Return the warping error of each reordering ("" is none), from the central view and one beside and above it."""
    aspect = images[0].shape[1] / images[0].shape[0]
    centre, beside, above = map(_grey, images)
    neighbours = [(other, _flow(centre, other)) for other in (beside, above)]

    def error(swapped: bool, sign: int) -> float:
        (across, flow_across), (down, flow_down) = neighbours[:: -1 if swapped else 1]
        shift_y, shift_x = sign * flow_across[..., 0] * aspect, sign * flow_down[..., 1] / aspect
        return _mismatch(centre, down, 0, shift_y) + _mismatch(centre, across, shift_x, 0)

    return dict(
        zip(("", *_FAULTS), (error(swapped, sign) for swapped in (False, True) for sign in (1, -1)), strict=True)
    )


def measured_median_disparity(views: np.ndarray) -> float:
    """Return the median disparity of (U, V, H, W, C) in pixels, from optical flow along its central row."""
    u, v = views.shape[0] // 2, views.shape[1] // 2
    flow = _flow(_grey(views[u, v]), _grey(views[u, v - 1]))
    return float(np.median(flow[..., 0])) * views.shape[3] / _SIDE_PX


def _reorder(field: LightField, steps: str) -> LightField:
    """Apply the steps. Disparity is dropped, since nothing says which order of views it was made for."""
    views = field.views
    for step in steps.split(","):
        views = views.swapaxes(0, 1) if step == "transpose" else np.flip(views, _FLIPPED_AXES[step])
    return replace(field, views=views, disparity=None, reordered=steps)


def _grey(image: np.ndarray) -> np.ndarray:
    """Return float32 in 8-bit levels with a fixed mean and contrast, as a plenoptic camera's outer views are darker."""
    grey = cv2.transform(to_float(image), np.ones((1, image.shape[2])))
    grey = cv2.resize(
        grey, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA if min(grey.shape) > _SIDE_PX else cv2.INTER_LINEAR
    )
    return (grey - grey.mean()) * (48 / max(grey.std(), 1e-4)) + 128


def _flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    images = [np.clip(np.rint(image), 0, 255).astype(np.uint8) for image in (first, second)]
    return cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*images, None)  # type: ignore[call-overload]


def _mismatch(centre: np.ndarray, other: np.ndarray, shift_x: np.ndarray | int, shift_y: np.ndarray | int) -> float:
    """Return the mean difference in fine detail between the central view and another that is warped onto it."""
    y, x = np.indices(centre.shape, np.float32)
    positions = np.dstack([x + shift_x, y + shift_y])
    difference = cv2.remap(other, positions, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE) - centre
    # A difference of Gaussians, which removes pixel noise and smooth changes of brightness.
    detail = cv2.GaussianBlur(difference, (0, 0), 1) - cv2.GaussianBlur(difference, (0, 0), 6)
    rim = _SIDE_PX // 16
    return float(np.abs(detail[rim:-rim, rim:-rim]).mean())
