"""Paint the faces of road signs, direction boards and posters. Every name is invented."""

from collections.abc import Callable

import numpy as np

from simgen.seeds import stream
from simgen.worlds.modelling.textures.canvas import FONTS, Canvas, Colour, shaded

WHITE, BLACK = 0.82, 0.015
RED, BLUE, GREEN, YELLOW = (0.58, 0.015, 0.015), (0.012, 0.1, 0.48), (0.008, 0.17, 0.075), (0.85, 0.58, 0.02)
PLACES = ("Aldermoor", "Westfold", "Old Quay", "Brenwick", "Centre", "Marlstow", "Airport", "Fennick", "Ostley")
STREETS = ("Alder Road", "Mill Lane", "Quay Street", "Linden Way", "Foundry Row", "Market Hill")
ADVERTS = (
    ("Solvane", "Summer starts here", (0.05, 0.32, 0.62), (0.9, 0.55, 0.06)),
    ("KOBBI", "Wake up to better coffee", (0.42, 0.04, 0.03), (0.85, 0.66, 0.4)),
    ("Fernwell", "Room to breathe", (0.03, 0.22, 0.12), (0.55, 0.72, 0.2)),
    ("Night Tide", "In cinemas Friday", (0.025, 0.02, 0.13), (0.85, 0.25, 0.35)),
)


def _regular(sides: int, turn_rad: float) -> np.ndarray:
    """Return the corners (sides, 2) of a regular polygon of radius 1."""
    angles = turn_rad + np.arange(sides) * (2 * np.pi / sides)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


_ROUND, _OCTAGON, _DIAMOND = _regular(16, 0), _regular(8, np.pi / 8), _regular(4, 0)
_SQUARE = 0.85 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
# A triangle with its corners cut off, which looks rounded from a distance.
_TRIANGLE = 1.24 * _regular(3, np.pi / 2)[[0, 0, 1, 1, 2, 2]] * 0.92 + 0.1 * _regular(3, np.pi / 2)[[2, 1, 0, 2, 1, 0]]
_ARROW = np.array([[-0.14, -0.7], [0.14, -0.7], [0.14, 0.15], [0.45, 0.1], [0, 0.75], [-0.45, 0.1], [-0.14, 0.15]])
EXTENT = (-1.2, -1.2, 1.2, 1.2)
"""The rectangle that a sign's texture covers, in the units of the sign's outline."""


def _arrow(canvas: Canvas, x: float, y: float, size: float, turn_rad: float = 0.0) -> None:
    cos, sin = np.cos(turn_rad), np.sin(turn_rad)
    canvas.polygon(size * _ARROW @ [[cos, sin], [-sin, cos]] + [x, y], WHITE)


def _walker(canvas: Canvas, x: float, y: float, size: float) -> None:
    canvas.disc(x + 0.1 * size, y + 0.85 * size, 0.16 * size, BLACK)
    for stroke in (
        [(0.05, 0.6), (-0.05, 0), (0.25, -0.35), (0.35, -0.85)],
        [(-0.05, 0.1), (-0.15, -0.4), (-0.45, -0.8)],
        [(-0.38, 0.1), (-0.25, 0.45), (0.05, 0.58), (0.2, 0.3), (0.45, 0.18)],
    ):
        canvas.line(size * np.array(stroke) + [x, y], 0.19 * size, BLACK)


def _crossing(canvas: Canvas) -> None:
    canvas.polygon([(-0.72, -0.62), (0.72, -0.62), (0, 0.7)], WHITE)
    _walker(canvas, 0, -0.12, 0.42)
    for x in (-0.5, -0.22, 0.06, 0.34):
        canvas.box((x, -0.57, x + 0.16, -0.5), BLACK)


def _children(canvas: Canvas) -> None:
    _walker(canvas, -0.1, 0.04, 0.38)
    _walker(canvas, 0.24, -0.07, 0.26)


def _signals(canvas: Canvas) -> None:
    for y, colour in ((0.34, RED), (0.06, YELLOW), (-0.22, (0.02, 0.4, 0.12))):
        canvas.disc(0, y, 0.125, colour)


def _bus(canvas: Canvas) -> None:
    canvas.box((-0.62, -0.02, 0.62, 0.56), WHITE, 0.1)
    for x in (-0.53, -0.25, 0.03, 0.31):
        canvas.box((x, 0.26, x + 0.22, 0.48), BLUE)
    for x in (-0.34, 0.34):
        canvas.disc(x, -0.04, 0.12, WHITE)
    canvas.text("BUS", (-0.6, -0.66, 0.6, -0.26), WHITE)


Pictogram = Callable[[Canvas], None]


def _words(text: str, half_width: float, colour: Colour, half_height: float = 0.42) -> Pictogram:
    return lambda canvas: canvas.text(text, (-half_width, -half_height, half_width, half_height), colour)


def _stroke(points: list[tuple[float, float]], width: float, colour: Colour = BLACK) -> Pictogram:
    return lambda canvas: canvas.line(points, width, colour)


# The outline, the colour of the rim, the colour and size of the field inside it, and what is drawn on that.
DESIGNS: dict[str, tuple[np.ndarray, Colour, Colour, float, Pictogram | None]] = {
    "stop": (_OCTAGON, WHITE, RED, 0.92, _words("STOP", 0.76, WHITE)),
    "give_way": (-_TRIANGLE, RED, WHITE, 0.66, None),
    "no_entry": (_ROUND, WHITE, RED, 0.94, _stroke([(-0.7, 0), (0.7, 0)], 0.32, WHITE)),
    "no_parking": (_ROUND, RED, BLUE, 0.76, _stroke([(-0.6, 0.6), (0.6, -0.6)], 0.2, RED)),
    **{f"speed_{kph}": (_ROUND, RED, WHITE, 0.76, _words(str(kph), 0.6, BLACK)) for kph in (30, 50, 80, 100)},
    "crossing": (_SQUARE, WHITE, BLUE, 0.94, _crossing),
    "parking": (_SQUARE, WHITE, BLUE, 0.94, _words("P", 0.6, WHITE, 0.6)),
    "one_way": (_SQUARE * [0.7, 1], WHITE, BLUE, 0.93, lambda canvas: _arrow(canvas, 0, 0, 0.95)),
    "ahead": (_ROUND, WHITE, BLUE, 0.94, lambda canvas: _arrow(canvas, 0, 0, 1)),
    "priority": (1.15 * _DIAMOND, WHITE, YELLOW, 0.62, None),
    "warning": (_TRIANGLE, RED, WHITE, 0.7, _words("!", 0.2, BLACK, 0.33)),
    "bend": (_TRIANGLE, RED, WHITE, 0.7, _stroke([(-0.1, -0.32), (-0.1, 0), (0.1, 0.12), (0.05, 0.42)], 0.13)),
    "junction": (_TRIANGLE, RED, WHITE, 0.7, _stroke([(0, -0.33), (0, 0.4), (0, 0), (-0.26, 0), (0.26, 0)], 0.13)),
    "children": (_TRIANGLE, RED, WHITE, 0.7, _children),
    "signals": (_TRIANGLE, RED, WHITE, 0.7, _signals),
    "bus_stop": (_SQUARE, WHITE, BLUE, 0.94, _bus),
    "chevron": (_SQUARE, WHITE, RED, 0.94, _stroke([(-0.35, 0.62), (0.3, 0), (-0.35, -0.62)], 0.36, WHITE)),
}


def road_sign(kind: str) -> np.ndarray:
    outline, rim, field, field_size, pictogram = DESIGNS[kind]
    canvas = Canvas((128, 128), rim, EXTENT)
    canvas.polygon(field_size * (_regular(48, 0) if outline is _ROUND else outline), field)
    if pictogram:
        pictogram(canvas)
    return canvas.picture()


def street_name(name: str) -> np.ndarray:
    canvas = Canvas((32, 128), WHITE, (0, 0, 4.5, 1))
    canvas.box((0.07, 0.07, 4.43, 0.93), shaded(BLUE, 0.6), 0.1)
    canvas.text(name, (0.25, 0.18, 4.25, 0.82), WHITE)
    return canvas.picture()


def _board(colour: Colour) -> Canvas:
    canvas = Canvas((128, 256), WHITE, (0, 0, 5, 3))
    canvas.box((0.08, 0.08, 4.92, 2.92), colour, 0.15)
    return canvas


def directions(first: int, colour: Colour) -> np.ndarray:
    """Paint three places, from ``PLACES[first]`` on, each with an arrow and a distance."""
    canvas = _board(colour)
    for row, turn_rad in enumerate((0, np.pi / 2, -np.pi / 2)):
        y, place = 2.35 - 0.85 * row, PLACES[(first + row) % len(PLACES)]
        _arrow(canvas, 0.62, y, 0.46, turn_rad)
        canvas.text(place, (1.15, y - 0.27, 1.15 + 0.33 * len(place), y + 0.27), WHITE)
        canvas.text(str(2 + (5 * first + 3 * row) % 8), (4.3, y - 0.2, 4.75, y + 0.2), WHITE)
    return canvas.picture()


def lane_board(place: int, colour: Colour) -> np.ndarray:
    """Paint a gantry's board for one lane, with a place and a road number."""
    canvas = _board(colour)
    canvas.box((1.85, 2.15, 3.15, 2.75), YELLOW, 0.08)
    canvas.text(f"N {11 + 7 * place}", (1.95, 2.24, 3.05, 2.66), BLACK)
    canvas.text(PLACES[place], (0.4, 1.2, 4.6, 1.95), WHITE)
    _arrow(canvas, 2.5, 0.65, 0.6, np.pi)
    return canvas.picture()


def poster(number: int, upright: bool = False) -> np.ndarray:
    """Paint an advertisement: a sun over ranges of hills, a name and a slogan."""
    name, slogan, ground, accent = ADVERTS[number]
    width, height = (1.0, 1.6) if upright else (2.0, 1.0)
    rng, canvas = stream("poster", number), Canvas((128, 64) if upright else (128, 256), ground, (0, 0, width, height))
    canvas.disc(width - 0.38, 0.55, 0.28, accent)
    x = np.linspace(0, width, 14 if number % 2 else 60)
    for level, gain in ((0.36, 1.9), (0.25, 0.6), (0.13, 0.25)):
        ridge = level + 0.05 * np.sin(5 * x + rng.uniform(0, 7)) + 0.025 * np.sin(13 * x + rng.uniform(0, 7))
        canvas.polygon([(0, 0), *zip(x, ridge, strict=True), (width, 0)], shaded(ground, gain))
    right = min(1.28, width - 0.07)
    canvas.text(name, (0.07, height - 0.38, right, height - 0.08), WHITE, FONTS[number % 3])
    canvas.text(slogan, (0.07, height - 0.54, right, height - 0.41), accent)
    return canvas.picture()
