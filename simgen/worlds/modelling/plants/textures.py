"""Paint leaves, needles and bark. Foliage is nearly grey, and takes its colour from the material's tint.

Points on the canvas are complex numbers, so that multiplying turns and scales a leaf's outline.
"""

import numpy as np

from simgen.render.noise import fractal_noise
from simgen.seeds import stream
from simgen.worlds.modelling.textures.canvas import Canvas

# The background is transparent, but as grey as the leaves, so that texture filtering gives them no dark fringe.
_BEHIND_LEAVES = (0.45, 0.45, 0.45, 0.0)
_TWIG = (0.3, 0.14, 0.2)
_CENTRED = (-1, -1, 1, 1)
_LEAF = np.array([0, 0.3 + 0.5j, 0.65 + 0.42j, 1, 0.65 - 0.42j, 0.3 - 0.5j])
_BLADE = np.array([0, 0.3 + 0.5j, 1, 0.3 - 0.5j])


def _leaves(
    canvas: Canvas,
    rng: np.random.Generator,
    stalks: np.ndarray,
    reaches: np.ndarray,
    light: np.ndarray,
    slender: float = 1.0,
) -> None:
    """Draw leaves from ``stalks`` to ``stalks + reaches``, each as bright as its ``light``."""
    shape = _LEAF if slender < 2 else _BLADE
    outlines = stalks.reshape(-1, 1) + reaches.reshape(-1, 1) * (shape.real + 0.65j * shape.imag / slender)
    warmth = rng.normal(0, 0.09, (stalks.size, 1)) * [1, 0, -1]
    colours = light.reshape(-1, 1) * rng.uniform(0.72, 1.15, (stalks.size, 1)) * (1 + warmth)
    canvas.polygons(np.stack([outlines.real, outlines.imag], axis=-1), colours)


def _in_disc(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return np.sqrt(rng.random(shape)) * np.exp(2j * np.pi * rng.random(shape))


def clump(leaf_size: float, slender: float = 1.0) -> np.ndarray:
    """Paint a ragged, round mass of leafy twigs, each lit from above. ``leaf_size`` is a share of the radius."""
    rng, canvas = stream("leaf clump", str(leaf_size)), Canvas((256, 256), _BEHIND_LEAVES, _CENTRED)
    count, each = 34, round(min(0.3 * slender**0.5 / leaf_size**2, 75))
    order = np.arange(count)[::-1, None]
    radii = rng.uniform(0.15, 0.25, (count, 1)) - 0.04 * order / count
    twigs = np.sqrt(order / count) * (0.98 - radii - leaf_size) * rng.uniform(0.85, 1.04, (count, 1))
    twigs = twigs * np.exp(1j * (2.4 * order + rng.normal(0, 0.2, (count, 1))))  # 2.4 rad is the golden angle.
    for twig in twigs[:14, 0]:
        canvas.line([(0, -0.3), (0.5 * twig.real, 0.4 * twig.imag - 0.15), (twig.real, twig.imag)], 0.012, _TWIG)
    offsets = _in_disc(rng, (count, each))
    heading = np.angle(offsets + twigs - 0.4j) + rng.normal(0, 0.6 / slender, offsets.shape)
    light = (0.62 + 0.27 * offsets.imag) * rng.uniform(0.75, 1.2, (count, 1)) * (1 + 0.15 * twigs.imag)
    reaches = leaf_size * rng.uniform(0.7, 1.15, offsets.shape) * np.exp(1j * heading)
    _leaves(canvas, rng, twigs + radii * offsets, reaches, light, slender)
    return canvas.picture()


def fir() -> np.ndarray:
    """Paint a whole fir, from its lowest branches to its tip."""
    rng, canvas = stream("fir"), Canvas((256, 128), _BEHIND_LEAVES, (-1, 0, 1, 4))
    canvas.polygon([(-0.45, 0.25), (0.45, 0.25), (0, 3.5)], 0.25)
    canvas.line([(0, 0.1), (0, 3.94)], 0.03, 0.4)
    height = np.linspace(0.42, 3.85, 90)[:, None]
    side = np.resize([1, -1, 0.5, -1, 1, -0.5], (90, 1)) * rng.uniform(0.65, 1, (90, 1))
    along = np.linspace(0.1, 1, 16)
    length = 0.85 * (4 - height) / 3.6
    stalks = side * length * along + 1j * (height - length * (0.55 * along - 0.32 * along**2))
    heading = -np.pi / 2 + side * along * 1.1 + rng.normal(0, 0.45, stalks.shape)
    light = (0.3 + 0.55 * along) * rng.uniform(0.75, 1.15, (90, 1))
    _leaves(canvas, rng, stalks, (0.06 + 0.12 * length) * np.exp(1j * heading), light, 1.5)
    return canvas.picture()


def bough() -> np.ndarray:
    """Paint a fir's branch, growing upwards from the middle of the bottom edge."""
    rng, canvas = stream("bough"), Canvas((128, 128), _BEHIND_LEAVES, (-1, 0, 1, 2))
    start = np.linspace(0.1, 1.72, 36)[:, None]
    side, along = np.resize([1, -1], (36, 1)), np.linspace(0, 1, 16)
    length = np.interp(start, [0, 0.7, 1.8], [0.45, 1.0, 0.1]) * rng.uniform(0.65, 1, (36, 1))
    stalks = 1j * start + length * along * np.exp(1j * (np.pi / 2 - 0.85 * side))
    heading = np.pi / 2 - 0.7 * side + rng.normal(0, 0.55, stalks.shape)
    _leaves(canvas, rng, stalks, 0.17 * np.exp(1j * heading), 0.3 + 0.3 * along + 0.2 * start, 1.5)
    return canvas.picture()


def frond() -> np.ndarray:
    """Paint a palm's leaf, growing upwards from the middle of the bottom edge."""
    rng, canvas = stream("frond"), Canvas((256, 64), _BEHIND_LEAVES, (-0.5, 0, 0.5, 4))
    start, side = np.linspace(0.4, 3.6, 96), np.resize([1, -1], 96)
    heading = np.pi / 2 - side * np.interp(start, [0.4, 3, 3.6], [1.0, 0.8, 0.15]) + rng.normal(0, 0.05, 96)
    length = np.interp(start, [0.4, 1.3, 2.8, 3.6], [0.25, 0.54, 0.55, 0.33])
    _leaves(canvas, rng, 1j * start, length * np.exp(1j * heading), 0.55 + 0.08 * start, 4)
    canvas.polygon([(-0.035, 0.04), (0.035, 0.04), (0, 3.7)], (1.0, 0.85, 0.6))
    return canvas.picture()


def palm_head() -> np.ndarray:
    """Paint a palm's whole crown, seen from the side."""
    rng, canvas = stream("palm head"), Canvas((128, 128), _BEHIND_LEAVES, _CENTRED)
    for bearing in np.linspace(-2.2, 2.2, 14) + rng.normal(0, 0.08, 14):
        heading = np.pi / 2 - bearing - np.sin(bearing) * np.linspace(0, 0.9, 24)
        spine = (np.exp(1j * heading) * rng.uniform(0.027, 0.035)).cumsum()
        leaflets = 0.15 * np.exp(1j * (heading[:, None] + [-0.7, 0.7]))
        light = np.full(leaflets.shape, rng.uniform(0.75, 0.95) - 0.15 * abs(bearing))
        _leaves(canvas, rng, np.repeat(spine, 2), leaflets, light, 3)
    return canvas.picture()


def grass() -> np.ndarray:
    rng, canvas = stream("grass tuft"), Canvas((128, 128), _BEHIND_LEAVES, (-1, 0, 1, 2))
    root = rng.uniform(-0.42, 0.42, 110)
    heading = np.pi / 2 - (0.55 * root + rng.uniform(-0.14, 0.14, 110))
    reaches = rng.uniform(0.7, 1.9, 110) * (1 - 0.5 * abs(root)) * np.exp(1j * heading)
    _leaves(canvas, rng, root + 0.04j, reaches, rng.uniform(0.5, 1, 110), 9)
    return canvas.picture(np.linspace(1.15, 0.55, 128)[:, None])


def hedge(ragged: bool) -> np.ndarray:
    """Paint clipped leaves that tile, or, if ``ragged``, a cut-out fringe of shoots for a hedge's top."""
    rng = stream("hedge")
    canvas = Canvas((64, 256), _BEHIND_LEAVES, (0, 0, 1, 0.25)) if ragged else Canvas((256, 256), 0.13)
    count = 700 if ragged else 2200
    across, up = rng.random((2, count))
    patches = fractal_noise(rng, (64, 64), 12, 4)[(up * 64).astype(int), (across * 64).astype(int)]
    if ragged:
        up = 0.035 + up**1.5 * np.interp(across, np.linspace(0, 1, 25), np.resize(rng.uniform(0.06, 0.18, 24), 25))
    # Each leaf is repeated one tile away, so that those on an edge wrap round.
    stalks = (across + 1j * up)[:, None] + np.array([0, 1, -1] if ragged else [0, 1, -1, 1j, -1j])
    reaches = np.broadcast_to(0.036 * np.exp(1j * rng.uniform(-0.6, 3.8, (count, 1))), stalks.shape)
    light = np.broadcast_to((0.62 + 0.15 * patches)[:, None], stalks.shape)
    seen = np.maximum(abs(stalks.real - 0.5), abs(stalks.imag - 0.5)) < 0.54
    _leaves(canvas, rng, stalks[seen], reaches[seen], light[seen])
    return canvas.picture()


def bark(kind: str) -> np.ndarray:
    """Paint grey bark of one kind: furrowed, mottled, birch, ringed or ribbed."""
    rng = stream("bark", kind)
    fine, broad = fractal_noise(rng, (128, 128), 8), fractal_noise(rng, (128, 128), 30, 8)
    upright = np.repeat(fractal_noise(rng, (32, 128), 6), 4, axis=0)
    wave = np.arange(128) * (2 * np.pi / 128)
    greys = {
        "furrowed": 0.35 + 0.4 * abs(upright).clip(0, 1.3),
        "mottled": np.array([0.4, 0.62, 0.92])[np.digitize(broad, [-0.3, 0.7])],
        "birch": np.where(upright.T + 0.6 * broad > 1.3, 0.08, 0.9),
        "ringed": 0.65 + 0.22 * np.sin(10 * wave[:, None] + 0.7 * broad),
        "ribbed": np.broadcast_to(0.68 + 0.25 * np.sin(12 * wave), (128, 128)),
    }
    grey = (greys[kind] * (1 + 0.1 * fine)).clip(0, 1)
    return np.stack([grey, grey, grey, np.ones_like(grey)], axis=-1).astype(np.float32)
