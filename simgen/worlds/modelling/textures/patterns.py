"""Paint small textures of wood, steel and garden walls. All but the walls take their colour from a tint."""

from itertools import pairwise

import cv2
import numpy as np

from simgen.render.noise import fractal_noise
from simgen.seeds import stream
from simgen.worlds.modelling.textures.canvas import Canvas

GAP = (0.8, 0.8, 0.8, 0.0)
"""A hole in a cut-out. It is as pale as the rest, so that filtering leaves no dark fringe."""


def wood_grain(shape: tuple[int, int], upright: bool) -> np.ndarray:
    """Return a streaky brightness factor (H, W) that varies around 1."""
    noise = fractal_noise(stream("wood grain"), (16, 128), 12)
    return 1 + 0.12 * cv2.resize(noise if upright else noise.T.copy(), shape[::-1])


def slats(count: int, upright: bool = False, open_gaps: bool = False) -> np.ndarray:
    """Paint boards of uneven shade, with dark or cut-out gaps between them."""
    canvas = Canvas((128, 128), GAP if open_gaps else 0.1, (0, 0, count, count))
    margin = 0.12 if open_gaps else 0.05
    for index, grey in enumerate(stream("slats").uniform(0.62, 0.9, count)):
        low, high = index + margin, index + 1 - margin
        canvas.box((low, 0, high, count) if upright else (0, low, count, high), grey)
    return canvas.picture(wood_grain((128, 128), upright))


def lattice() -> np.ndarray:
    """Paint one cross-braced bay of a steel truss, as a cut-out."""
    canvas = Canvas((64, 64), GAP)
    canvas.line([(0, 0), (1, 1), (0, 1), (1, 0), (0, 0)], 0.07, 0.8)
    canvas.box((0, 0, 0.07, 1), 0.9)
    canvas.box((0.93, 0, 1, 1), 0.9)
    return canvas.picture()


def straw() -> np.ndarray:
    return Canvas((128, 128), 0.75).picture(wood_grain((128, 128), True) ** 2)


def bricks() -> np.ndarray:
    """Paint a brick wall, eight bricks wide and 16 courses high."""
    rng, canvas = stream("garden bricks"), Canvas((256, 256), (0.36, 0.33, 0.28), (0, 0, 8, 16))
    for course in range(16):
        colours = rng.uniform(0.6, 1.2, (8, 1)) * rng.normal((0.28, 0.12, 0.075), (0.015, 0.005, 0.003), (8, 3))
        for index in range(-1, 8):
            left = index + course % 2 / 2
            canvas.box((left + 0.025, course + 0.08, left + 0.975, course + 0.92), tuple(colours[index]))
    return canvas.picture(1 + 0.1 * fractal_noise(rng, (256, 256), 12))


def rubble() -> np.ndarray:
    """Paint a dry-stone wall of ten uneven courses."""
    rng, canvas = stream("dry stone"), Canvas((256, 256), (0.045, 0.04, 0.033))
    levels = np.linspace(0, 1, 11) + np.pad(rng.uniform(-0.025, 0.025, 9), 1)
    corners = np.array([[0, 0.25], [0.12, 0], [0.88, 0], [1, 0.25], [1, 0.75], [0.85, 1], [0.15, 1], [0, 0.75]])
    for bottom, top in pairwise(levels):
        widths = rng.uniform(0.5, 1.6, 8)
        joints = np.concatenate([[0], widths.cumsum() / widths.sum()]) + rng.random()
        for left, right in pairwise(joints):
            outline = corners * [right - left - 0.005, top - bottom - 0.008] + [left, bottom + 0.004]
            outline += rng.normal(0, 0.004, outline.shape)
            colour = rng.uniform(0.6, 1.2) * rng.normal((0.34, 0.31, 0.255), 0.007)
            stone = np.array([outline, outline - [1, 0]])
            canvas.polygons(stone, np.tile(0.6 * colour, (2, 1)))
            canvas.polygons(stone + (stone[:, 5:6] - stone) * 0.16, np.tile(colour, (2, 1)))
    return canvas.picture(1 + 0.14 * fractal_noise(rng, (256, 256), 14))
