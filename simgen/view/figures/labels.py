"""Draw each kind of label in false colour, with its legend."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import hsv_to_rgb

from simgen.dataset.format.labels import Occlusion
from simgen.dataset.format.layout import View
from simgen.dataset.read.label_series import LabelSeries
from simgen.dataset.read.shard import Shard
from simgen.formatting import clip_time_text, counted
from simgen.luminance import LINEAR_WEIGHTS
from simgen.semantics import Semantic
from simgen.view.drawing import Colour, ColourBar, Figure, Legend, png, shrink
from simgen.view.excerpt import Excerpt
from simgen.view.figures.boxes import boxes_picture

# The colours of Cityscapes, as CARLA extends them.
CLASS_COLOURS: dict[int, Colour] = {
    Semantic.NONE: (0, 0, 0),
    Semantic.ROAD: (128, 64, 128),
    Semantic.SIDEWALK: (244, 35, 232),
    Semantic.BUILDING: (70, 70, 70),
    Semantic.WALL: (102, 102, 156),
    Semantic.FENCE: (190, 153, 153),
    Semantic.POLE: (153, 153, 153),
    Semantic.TRAFFIC_LIGHT: (250, 170, 30),
    Semantic.SIGN: (220, 220, 0),
    Semantic.VEGETATION: (107, 142, 35),
    Semantic.TERRAIN: (152, 251, 152),
    Semantic.SKY: (70, 130, 180),
    Semantic.PEDESTRIAN: (220, 20, 60),
    Semantic.RIDER: (255, 0, 0),
    Semantic.CAR: (0, 0, 142),
    Semantic.TRUCK: (0, 0, 70),
    Semantic.BUS: (0, 60, 100),
    Semantic.TRAIN: (0, 80, 100),
    Semantic.MOTORCYCLE: (0, 0, 230),
    Semantic.BICYCLE: (119, 11, 32),
    Semantic.STATIC: (110, 190, 160),
    Semantic.DYNAMIC: (170, 120, 50),
    Semantic.OTHER: (55, 90, 80),
    Semantic.WATER: (45, 60, 150),
    Semantic.ROAD_LINE: (157, 234, 50),
    Semantic.GROUND: (81, 0, 81),
    Semantic.BRIDGE: (150, 100, 100),
    Semantic.RAIL_TRACK: (230, 150, 140),
    Semantic.GUARD_RAIL: (180, 165, 180),
}
_UNKNOWN_CLASS = (255, 255, 255)
_CLASS_TABLE = np.array([CLASS_COLOURS.get(number, _UNKNOWN_CLASS) for number in range(256)], np.uint8)
_OCCLUSION_COLOURS: dict[Occlusion, Colour] = {
    Occlusion.VISIBLE: (255, 255, 255),
    Occlusion.HIDDEN: (230, 85, 13),
    Occlusion.OUTSIDE: (20, 80, 215),
    Occlusion.UNKNOWN: (0, 0, 0),
}
_FAR_TICKS_M, _NEAR_TICKS_M = (2, 6, 18, 54, 162), (0.25, 0.5, 1, 2, 4, 8, 16)
"""The evenly spaced ticks of two logarithmic depth scales. They are fixed, so that clips can be compared."""
_NEAR_SCENE_M = 6
"""A picture that is mostly nearer than this gets the near scale."""
_BAR_STEPS = 17
_GOLDEN_RATIO = 1.618033988749895
_FULL_PERCENTILE = 98


class LabelPicture(NamedTuple):
    image: np.ndarray
    """uint8 (H, W, 3)."""
    caption: str
    legend: Legend


class Colouring(NamedTuple):
    title: str
    draw: Callable[[np.ndarray], LabelPicture] | None
    """None for boxes, which are no image."""
    is_exact: bool = False
    """Whether each colour names something, so that no compression may change it."""


def label_figures(excerpt: Excerpt) -> list[Figure]:
    """Draw each of the clip's labels for the central view."""
    figures, shard = [], excerpt.shard
    for series in densest_series(shard):
        t_us = shard.frame_times_us[excerpt.frame] if len(shard.frame_times_us) else excerpt.start_us
        view, index = excerpt.central(series.views), series.nearest(t_us)
        ((image, caption, legend),) = label_pictures(series, index, [view])
        caption = f"View {view} at {clip_time_text(series.t_us[index])}. {caption}"
        figures.append(Figure(f"{series.name}.png", png(shrink(image)), COLOURINGS[series.name].title, caption, legend))
    return figures


def densest_series(shard: Shard) -> list[LabelSeries]:
    """Return each label that the clip has, at its highest rate."""
    names = {series.name for series in shard.all_label_series() if len(series)}
    return [shard.label_series(name) for name in COLOURINGS if name in names]


def label_pictures(series: LabelSeries, index: int, views: list[View]) -> Iterator[LabelPicture]:
    """Draw each view. They are read together, since opening the file takes longer than drawing a small one."""
    if draw := COLOURINGS[series.name].draw:
        return map(draw, series.at(index, views))
    return (_boxes_picture(series, index, view) for view in views)


def _boxes_picture(series: LabelSeries, index: int, view: View) -> LabelPicture:
    values = series.at(index, [view])
    colours = {number: CLASS_COLOURS.get(number, (0, 0, 0)) for number in values["semantic"].tolist()}
    image = boxes_picture(series.shard, values, view, int(series.t_us[index]), colours)
    caption = f"{counted(len(values), 'object')}, in 2D and, fainter, in 3D."
    return LabelPicture(image, caption, _class_legend(values["semantic"]))


def colour_depth(depth_m: np.ndarray) -> LabelPicture:
    colours = colormaps["turbo_r"]
    ticks_m = _NEAR_TICKS_M if np.sum(depth_m < _NEAR_SCENE_M) > np.sum(depth_m >= _NEAR_SCENE_M) else _FAR_TICKS_M
    near, far = ticks_m[0], ticks_m[-1]
    image = colours(np.log(np.clip(depth_m, near, far) / near) / np.log(far / near), bytes=True)[..., :3]
    image[~np.isfinite(depth_m)] = 0
    bar = ColourBar(colours(np.linspace(0, 1, _BAR_STEPS), bytes=True)[:, :3], [f"{m} m" for m in ticks_m])
    return LabelPicture(image, "Metres along the optical axis; the sky is black.", bar)


def colour_classes(classes: np.ndarray) -> LabelPicture:
    return LabelPicture(_CLASS_TABLE.take(classes, axis=0), "Classes are numbered as in CARLA.", _class_legend(classes))


def _class_legend(classes: np.ndarray) -> dict[str, Colour]:
    present = set(np.flatnonzero(np.bincount(classes.ravel())).tolist())
    return {kind.name.lower().replace("_", " "): CLASS_COLOURS[kind] for kind in Semantic if kind in present}


def colour_disparity(disparity_px: np.ndarray) -> LabelPicture:
    """The scale ends on a power of two, so that it seldom changes while a clip plays."""
    colours, known = colormaps["RdBu_r"], np.isfinite(disparity_px)
    largest_px = np.percentile(np.abs(disparity_px[known]), _FULL_PERCENTILE) if known.any() else 0
    full = 2 ** np.ceil(np.log2(max(largest_px, 0.25)))
    image = colours(disparity_px / (2 * full) + 0.5, bytes=True)[..., :3]
    ticks = [f"{px:g} px" for px in (-full, 0, full)]
    bar = ColourBar(colours(np.linspace(0, 1, _BAR_STEPS), bytes=True)[:, :3], ticks)
    return LabelPicture(image, "How much further left a point is in the next column.", bar)


def colour_normals(normals: np.ndarray) -> LabelPicture:
    """Use the colours of a normal map, whose axes are right, up and towards the camera."""

    def colours(vectors: np.ndarray) -> np.ndarray:
        return np.rint(127.5 + 127.5 * np.nan_to_num(vectors) * (1, -1, -1)).astype(np.uint8)

    facing = {"right": (1, 0, 0), "left": (-1, 0, 0), "up": (0, -1, 0), "down": (0, 1, 0), "camera": (0, 0, -1)}
    legend = {name: tuple(colours(np.array(vector)).tolist()) for name, vector in facing.items()}
    return LabelPicture(colours(normals), "Which way a surface faces; the sky is grey.", legend)


def colour_occlusion(states: np.ndarray) -> LabelPicture:
    table = np.array([_OCCLUSION_COLOURS[state] for state in Occlusion], np.uint8)
    legend = {state.name.lower(): colour for state, colour in _OCCLUSION_COLOURS.items()}
    return LabelPicture(table.take(states, axis=0, mode="clip"), "Each point, where its displacement ends.", legend)


def colour_instances(instances: np.ndarray) -> LabelPicture:
    # Steps of the golden ratio put consecutive numbers far apart on the colour circle.
    hue = instances * _GOLDEN_RATIO % 1
    image = _from_hsv(hue, 0.5 + 0.2 * (instances % 3), instances > 0)
    count = np.count_nonzero(np.unique(instances))
    return LabelPicture(image, f"A colour for each object ({count} in view); black is none.", None)


def colour_flow(flow: np.ndarray, unit: str = "pixels a second") -> LabelPicture:
    flow = np.nan_to_num(flow)
    speed = np.linalg.norm(flow, axis=-1)
    full = max(float(np.percentile(speed, _FULL_PERCENTILE)), 1.0)
    hue = np.arctan2(flow[..., 1], flow[..., 0]) / (2 * np.pi) % 1
    bar = ColourBar(_from_hsv(np.linspace(0, 1, _BAR_STEPS), 1, 1), ["right", "down", "left", "up", "right"])
    caption = f"Hue is direction. White is still, and full colour is at least {full:.0f} {unit}."
    return LabelPicture(_from_hsv(hue, np.minimum(speed / full, 1), 1), caption, bar)


def tone_map(light_cd_m2: np.ndarray) -> LabelPicture:
    """Show the logarithm of the luminance, and keep a paler form of each pixel's colour."""
    luminance = np.maximum(light_cd_m2 @ np.array(LINEAR_WEIGHTS), 1e-6)
    low, high = np.floor(np.log10(np.percentile(luminance, 1))), np.floor(np.log10(luminance.max())) + 1
    grey = np.clip((np.log10(luminance) - low) / (high - low), 0, 1)
    image = np.rint(255 * np.minimum(grey[..., None] * (light_cd_m2 / luminance[..., None]) ** 0.3, 1)).astype(np.uint8)
    greys = _from_hsv(np.zeros(_BAR_STEPS), 0, np.linspace(0, 1, _BAR_STEPS))
    bar = ColourBar(greys, [f"{10**low:g}", f"{10**high:g}"])
    return LabelPicture(image, "The sharp, unclipped picture, on a logarithmic scale of cd/m².", bar)


def _from_hsv(hue: np.ndarray, saturation: np.ndarray | float, value: np.ndarray | float) -> np.ndarray:
    return np.rint(255 * hsv_to_rgb(np.stack(np.broadcast_arrays(hue, saturation, value), axis=-1))).astype(np.uint8)


COLOURINGS = {
    "depth": Colouring("Depth", colour_depth),
    "disparity": Colouring("Disparity", colour_disparity),
    "normals": Colouring("Normals", colour_normals),
    "semantic": Colouring("Semantic", colour_classes, is_exact=True),
    "instance": Colouring("Instance", colour_instances, is_exact=True),
    "boxes": Colouring("Boxes", None, is_exact=True),
    "flow": Colouring("Flow", colour_flow),
    "displacement": Colouring("Displacement", partial(colour_flow, unit="pixels to the next label")),
    "occlusion": Colouring("Occlusion", colour_occlusion, is_exact=True),
    "displacement_backward": Colouring("Backward displacement", partial(colour_flow, unit="pixels to the last label")),
    "occlusion_backward": Colouring("Backward occlusion", colour_occlusion, is_exact=True),
    "hdr": Colouring("HDR", tone_map),
}
"""How each label is drawn. A new label needs a row here."""
