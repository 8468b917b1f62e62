"""Paint the ground's textures, such as asphalt, paving, grass and water. Each tiles without a seam."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from simgen.render.noise import fractal_noise
from simgen.seeds import stream

SKEW_RAD = 0.3649
"""Ground textures are laid at this angle, so that their repeats do not line up with a grid of streets."""
_LARGE = 1024
_SMALL = 512
_MANHOLE_PX = 44


def _picture(
    brightness: np.ndarray, colour: ArrayLike, other: ArrayLike | None = None, share: ArrayLike = 0.0
) -> np.ndarray:
    """Return a matte texture of one colour, or of two mixed by ``share``, times a brightness (H, W)."""
    first = np.asarray(colour, np.float32)
    second = first if other is None else np.asarray(other, np.float32)
    share = np.clip(np.asarray(share, np.float32), 0, 1)
    channels = [np.clip((a + (b - a) * share) * brightness, 0.002, 1) for a, b in zip(first, second, strict=True)]
    return np.stack([*channels, np.ones_like(brightness)], axis=-1, dtype=np.float32)


def _noise(rng: np.random.Generator, size: int, largest_px: float, smallest_px: float = 2.0) -> np.ndarray:
    """Return square fractal noise. If it has no fine detail it is made small and enlarged, which is quicker."""
    shrink = 4 if smallest_px >= 8 else 1
    noise = fractal_noise(rng, (size // shrink,) * 2, largest_px / shrink, smallest_px / shrink)
    if shrink == 1:
        return noise
    return cv2.resize(np.pad(noise, 1, "wrap"), None, fx=shrink, fy=shrink)[shrink:-shrink, shrink:-shrink]


def _speckle(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.standard_normal((size, size), np.float32)


def _draw(canvas: np.ndarray, lines_px: list[np.ndarray], value: int, width_px: int = 1, filled: bool = False) -> None:
    """Draw lines (N, 2) or polygons that wrap round the canvas."""
    size = len(canvas)
    # Each line is drawn in the four tiles that it may reach, in OpenCV's fixed point with 4 bits of fraction.
    for shift in ((0, 0), (size, 0), (0, size), (size, size)):
        moved = [
            np.round((line - size * (line.min(axis=0) // size) - shift) * 16).astype(np.int32) for line in lines_px
        ]
        if filled:
            cv2.fillPoly(canvas, moved, (value,), cv2.LINE_AA, 4)
        else:
            cv2.polylines(canvas, moved, False, (value,), width_px, cv2.LINE_AA, 4)


def _cracks(rng: np.random.Generator, size: int, count: int, steps: int) -> list[np.ndarray]:
    """Return cracks as random walks (N, 2) in pixels. Every second one branches off the one before."""
    lines = []
    for _ in range(count):
        start, angle = rng.uniform(0, size, 2), rng.uniform(0, 2 * np.pi)
        for length in (steps, steps // 2):
            angles = angle + np.cumsum(rng.normal(0, 0.14, length)) + rng.normal(0, 0.55, length)
            lines.append(start + np.cumsum(4 * np.column_stack([np.cos(angles), np.sin(angles)]), axis=0))
            start, angle = lines[-1][rng.integers(length)], angle + rng.choice([-1.1, 1.1])
    return lines


def _strokes(rng: np.random.Generator, size: int, count: int, length_px: float) -> np.ndarray:
    """Return an image of short straight lines in all directions, lighter and darker than its background of zero."""
    canvas = np.full((size, size), 128, np.uint8)
    for value in (30, 220, 70, 255):
        starts = rng.uniform(0, size, (count // 4, 2))
        lines = np.stack([starts, starts + rng.normal(0, length_px, starts.shape)], axis=1).astype(np.int32)
        cv2.polylines(canvas, list(lines), False, (value,))
    return canvas.astype(np.float32) / 128 - 1


def _stamp_manhole(square: np.ndarray) -> None:
    """Paint a studded iron cover in a pale ring."""
    y, x = np.indices(square.shape) - (len(square) - 1) / 2
    radius = np.hypot(x, y) / (len(square) / 2)
    studs = 92 + 34 * np.sign(np.sin(x * 1.3) * np.sin(y * 1.3))
    square[:] = np.select([radius < 0.68, radius < 0.77, radius < 1], [studs, 45, 185], square)


def asphalt(name: str, wear: float, manholes: int) -> np.ndarray:
    """Paint about 20 m of road, with grit, stains, patches, and open and sealed cracks."""
    rng = stream("asphalt", name)
    # Marks multiply the brightness, and 128 stands for 1.
    marks = np.full((_LARGE, _LARGE), 128, np.uint8)
    _draw(marks, _cracks(rng, _LARGE, round(16 * wear), 46), 58)
    _draw(marks, _cracks(rng, _LARGE, round(4 * wear), 80), 78, 2)
    cos, sin = np.cos(SKEW_RAD), np.sin(SKEW_RAD)
    for _ in range(round(7 * wear)):
        half_px = rng.permutation([rng.uniform(16, 45), rng.uniform(35, 120)])
        patch = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) * half_px @ [[cos, sin], [-sin, cos]]
        patch += rng.uniform(0, _LARGE, 2)
        _draw(marks, [patch], int(rng.choice([84, 96, 106, 156])), filled=True)
        _draw(marks, [patch], 66, 2)
    for x, y in rng.integers(_LARGE - _MANHOLE_PX, size=(manholes, 2)):
        _stamp_manhole(marks[y : y + _MANHOLE_PX, x : x + _MANHOLE_PX])
    stains = np.clip(_noise(rng, _LARGE, 70, 8) - 1.7, 0, 1)
    mottle = _noise(rng, _LARGE, 160)
    brightness = np.exp(0.17 * _speckle(rng, _LARGE) + 0.11 * mottle - 0.4 * stains) * marks / np.float32(128)
    return _picture(brightness, (0.105, 0.107, 0.113), (0.125, 0.12, 0.112), 0.5 + 0.25 * mottle)


def _blocks(rng: np.random.Generator, size: int, rows: int, columns: int, wobble_px: float) -> tuple[np.ndarray, ...]:
    """Lay blocks in staggered rows. Return each pixel's distance to a joint, and two random numbers for its block."""
    y, x = np.mgrid[:size, :size].astype(np.float32) + 0.5
    if wobble_px:
        x, y = x + wobble_px * _noise(rng, size, 40, 14), y + wobble_px * _noise(rng, size, 90, 16)
    down = y * (rows / size)
    row = np.floor(down).astype(int) % rows
    stagger = np.arange(rows) % 2 / 2 + (rng.random(rows) if wobble_px else 0)
    along = x * (columns / size) + stagger.astype(np.float32)[row]
    to_row_px = np.abs(down - np.rint(down)) * (size / rows)
    joint_px = np.minimum(to_row_px, np.abs(along - np.rint(along)) * (size / columns))
    block = row * columns + np.floor(along).astype(int) % columns
    return joint_px, *(rng.standard_normal(rows * columns, np.float32)[block] for _ in range(2))


def cobblestones(rows: int, columns: int) -> np.ndarray:
    """Paint rough stones in rows, for cobbled streets and walls."""
    rng = stream("setts", rows, columns)
    joint_px, shade, hue = _blocks(rng, _LARGE, rows, columns, 1.1)
    rounded = 0.3 + 0.7 * np.clip(joint_px / 2.6, 0, 1)
    brightness = rounded * np.exp(0.19 * shade + 0.1 * _noise(rng, _LARGE, 120) + 0.08 * _speckle(rng, _LARGE))
    return _picture(brightness, (0.17, 0.17, 0.18), (0.23, 0.19, 0.15), 0.45 + 0.3 * hue)


def slabs(rows: int, columns: int) -> np.ndarray:
    """Paint paving slabs with dark joints, a few of them cracked, replaced or spotted."""
    rng = stream("slabs", rows, columns)
    joint_px, shade, hue = _blocks(rng, _SMALL, rows, columns, 0)
    marks = np.full((_SMALL, _SMALL), 128, np.uint8)
    _draw(marks, _cracks(rng, _SMALL, 5, 12), 84)
    _draw(marks, list(rng.uniform(0, _SMALL, (70, 1, 2)).repeat(2, axis=1)), 80, 2)
    mottle = 0.07 * _noise(rng, _SMALL, 90) + 0.06 * _speckle(rng, _SMALL)
    brightness = (0.35 + 0.65 * np.clip(joint_px / 1.4, 0, 1)) * np.exp(0.07 * shade - 0.22 * (shade < -1.8) + mottle)
    return _picture(brightness * marks / np.float32(128), (0.31, 0.31, 0.31), (0.34, 0.31, 0.27), 0.5 + 0.25 * hue)


def grass() -> np.ndarray:
    """Paint about 22 m of turf, with tufts, dry patches and daisies."""
    rng = stream("grass")
    clumps = _noise(rng, _LARGE, 36)
    brightness = np.exp(0.2 * clumps + 0.2 * _speckle(rng, _LARGE) + 0.4 * _strokes(rng, _LARGE, 24_000, 3))
    dryness = 0.3 + 0.22 * _noise(rng, _LARGE, 150, 8) + 0.12 * clumps
    picture = _picture(brightness, (0.058, 0.115, 0.028), (0.17, 0.175, 0.06), dryness)
    picture[tuple(rng.integers(_LARGE, size=(2, 700)))] = (0.55, 0.55, 0.4, 1)
    return picture


def forest_floor() -> np.ndarray:
    """Paint needles and twigs between cushions of moss."""
    rng = stream("forest floor")
    clumps = _noise(rng, _LARGE, 50)
    brightness = np.exp(0.25 * clumps + 0.22 * _speckle(rng, _LARGE) + 0.7 * _strokes(rng, _LARGE, 16_000, 6))
    moss = 0.5 + 0.7 * _noise(rng, _LARGE, 170, 8) + 0.3 * clumps
    return _picture(brightness, (0.115, 0.085, 0.045), (0.055, 0.105, 0.028), moss)


def sand() -> np.ndarray:
    """Paint wind ripples between stony patches."""
    rng = stream("sand")
    drift, patches = _noise(rng, _LARGE, 200, 40), _noise(rng, _LARGE, 170, 8)
    ripples = np.sin(np.arange(_LARGE, dtype=np.float32) * np.float32(2 * np.pi * 72 / _LARGE) + 5 * drift)
    grit = _noise(rng, _LARGE, 9)
    stones = np.clip(grit + 0.5 * patches - 1.9, 0, 0.8)
    brightness = np.exp(0.1 * ripples * np.clip(0.6 - patches, 0, 1) + 0.06 * grit - 1.2 * stones)
    return _picture(brightness, (0.5, 0.38, 0.23), (0.38, 0.26, 0.15), 0.4 + 0.22 * patches)


def gravel() -> np.ndarray:
    """Paint loose stones with weeds among them."""
    rng = stream("gravel")
    stones = _noise(rng, _SMALL, 6)
    weeds = _noise(rng, _SMALL, 70) - 0.7
    return _picture(np.exp(0.3 * stones + 0.15 * _speckle(rng, _SMALL)), (0.24, 0.21, 0.17), (0.09, 0.125, 0.04), weeds)


def concrete(panels: int) -> np.ndarray:
    """Paint cast panels with joints, stains and hairline cracks."""
    rng = stream("concrete", panels)
    marks = np.kron(rng.normal(128, 7, (panels, panels)), np.ones((_SMALL // panels,) * 2)).astype(np.uint8)
    _draw(marks, _cracks(rng, _SMALL, 7, 24), 92)
    marks[:: _SMALL // panels] = marks[:, :: _SMALL // panels] = 50
    stains = _noise(rng, _SMALL, 110)
    brightness = np.exp(0.08 * stains + 0.07 * _speckle(rng, _SMALL) - 0.3 * np.clip(-stains - 1.3, 0, 1))
    return _picture(brightness * marks / np.float32(128), (0.32, 0.315, 0.3))


def crop(colour: tuple[float, float, float], cover: float) -> np.ndarray:
    """Paint rows of plants on bare earth, with a tractor's tracks."""
    rng = stream("crop")
    across = np.arange(_SMALL, dtype=np.float32)
    rows = np.sin(across * np.float32(2 * np.pi * 32 / _SMALL))
    tracks = np.exp(-(((across - 236) / 7) ** 2)) + np.exp(-(((across - 284) / 7) ** 2))
    clods = _noise(rng, _SMALL, 40)
    brightness = np.exp(0.13 * clods + 0.18 * _speckle(rng, _SMALL) + 0.14 * rows)
    return _picture(brightness, (0.125, 0.082, 0.05), colour, cover + 0.45 * rows + 0.2 * clods - 1.2 * tracks)


def water() -> np.ndarray:
    """Paint water with lighter ripples, which stand in for reflections of the sky."""
    rng = stream("water")
    ripples = fractal_noise(rng, (_SMALL, _SMALL // 4), 22, 5).repeat(4, axis=1)
    return _picture(np.exp(0.16 * ripples), (0.018, 0.05, 0.065), (0.09, 0.15, 0.2), 0.15 + 0.25 * ripples)


def countryside(arid: bool, wooded: float) -> np.ndarray:
    """Paint about 1.5 km of distant land: fields, hedges and woods, or rock and scrub."""
    rng = stream("countryside")
    trees, woods = _noise(rng, _SMALL, 5), _noise(rng, _SMALL, 110)
    if arid:
        return _picture(np.exp(0.1 * trees), (0.47, 0.35, 0.21), (0.27, 0.18, 0.11), 0.4 + 0.35 * woods)
    joint_px, shade, hue = _blocks(rng, _SMALL, 11, 8, 3.0)
    picture = _picture(np.exp(0.14 * shade + 0.05 * trees), (0.075, 0.13, 0.035), (0.24, 0.21, 0.08), 0.25 + 0.35 * hue)
    dark = (woods > 1.2 - 3 * wooded) | (joint_px < 0.9 + 0.6 * trees)
    return np.where(dark[..., None], _picture(np.exp(0.35 * trees), (0.028, 0.058, 0.022)), picture)
