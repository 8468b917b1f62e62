"""Model road signs, billboards and sign gantries. Each stands on the origin and faces +x."""

import numpy as np

from simgen.render.materials import Material, Surface, Texture
from simgen.render.mesh import Mesh
from simgen.semantics import Semantic
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import SUNK_M, UPRIGHT_UV, SolidBuilder, box, cap
from simgen.worlds.modelling.textures import patterns
from simgen.worlds.modelling.textures.canvas import projected
from simgen.worlds.streets.assets import sign_textures

_POST = Material(Semantic.POLE, (0.3, 0.31, 0.32), gloss=0.2, grain=0.15)
_TRUSS = Material(Semantic.POLE, (0.4, 0.41, 0.42), Texture(patterns.lattice), grain=0.1, surface=Surface.CUTOUT)
_PLATE_SCALE_M = 0.38
_LANE_M = 3.7


def _face(texture: Texture, semantic: Semantic = Semantic.SIGN) -> Material:
    return Material(semantic, texture=texture, gloss=0.2, grain=0.05)


def _back(semantic: Semantic = Semantic.SIGN) -> Material:
    return Material(semantic, (0.24, 0.25, 0.26), gloss=0.2, grain=0.15)


def _post(builder: SolidBuilder, y_m: float, top_m: float, radius_m: float) -> None:
    builder.rod([(0, y_m, SUNK_M), (0, y_m, top_m)], radius_m, _POST, 5)


def _panel(builder: SolidBuilder, low_m: tuple[float, ...], high_m: tuple[float, ...], face: Material) -> None:
    faces = box(low_m, high_m)
    builder.add(faces[1], face, UPRIGHT_UV)
    builder.add(faces[[0, 2, 3, 4, 5]], _back(face.semantic))


def road_sign(kind: str, rng: np.random.Generator) -> Mesh:
    """Model a sign of up to 0.9 m on a post. ``kind`` is a key of ``sign_textures.DESIGNS``."""
    builder, outline = SolidBuilder(), sign_textures.DESIGNS[kind][0]
    centre_m = 1.3 if kind == "chevron" else rng.uniform(2.5, 2.7)
    _post(builder, 0, centre_m + 0.2, 0.04)
    plate = cap(np.column_stack([np.zeros(len(outline)), outline]))
    faces = plate * _PLATE_SCALE_M + [0.06, 0, centre_m]
    uv = projected(plate[..., 1:], sign_textures.EXTENT)
    builder.add(faces, _face(Texture(sign_textures.road_sign, (kind,))), uv)
    builder.add(faces[:, ::-1], _back())
    return builder.build()


def street_name_sign(rng: np.random.Generator) -> Mesh:
    """Model a post with two street names at right angles, above 2.4 m."""
    builder = SolidBuilder()
    _post(builder, 0, 3.0, 0.04)
    blades = box((0.03, 0.0, 2.5), (0.98, 0.0, 2.71))[[0, 2]], box((0.0, 0.03, 2.75), (0.0, 0.98, 2.96))[[1, 3]]
    for faces, index in zip(blades, rng.permutation(len(sign_textures.STREETS)), strict=False):
        builder.add(faces, _face(Texture(sign_textures.street_name, (sign_textures.STREETS[index],))), UPRIGHT_UV)
    return builder.build()


def direction_sign(rng: np.random.Generator) -> Mesh:
    """Model a direction board on two posts. It is 2.4 m long along y, and above 2.2 m."""
    builder, first = SolidBuilder(), int(rng.integers(len(sign_textures.PLACES)))
    for y_m in (-0.8, 0.8):
        _post(builder, y_m, 3.6, 0.05)
    colour = (sign_textures.BLUE, sign_textures.GREEN)[first % 2]
    _panel(builder, (0.04, -1.2, 2.25), (0.1, 1.2, 3.7), _face(Texture(sign_textures.directions, (first, colour))))
    return builder.build()


def billboard(rng: np.random.Generator) -> Mesh:
    """Model a billboard, 6.4 m long along y and 6.5 m high."""
    builder = SolidBuilder()
    for y_m in (-2.0, 2.0):
        _post(builder, y_m, 6.2, 0.14)
    builder.box((0.1, -3.2, 3.1), (0.3, 3.2, 6.5), Material(Semantic.STATIC, (0.07, 0.075, 0.08)))
    builder.box((0.1, -3.0, 2.9), (0.8, 3.0, 3.0), _back(Semantic.STATIC))
    poster = Texture(sign_textures.poster, (int(rng.integers(len(sign_textures.ADVERTS))),))
    _panel(builder, (0.28, -3.05, 3.25), (0.34, 3.05, 6.35), _face(poster, Semantic.STATIC))
    return builder.build()


def gantry(span_m: float, rng: np.random.Generator) -> Mesh:
    """Model a gantry with a board over each lane. Its posts are ``span_m`` apart along y, and it clears 5.5 m."""
    builder, half_m = SolidBuilder(), span_m / 2
    for y_m in (-half_m, half_m):
        builder.box((-0.2, y_m - 0.2, 5 * SUNK_M), (0.2, y_m + 0.2, 7.3), _POST)
    truss = box((-0.4, -half_m, 6.1), (0.4, half_m, 7.2))
    builder.add(truss[[1, 3, 5]], _TRUSS, UPRIGHT_UV * [round(span_m / 1.2), 1])
    count, colour = max(int((span_m - 1) / _LANE_M), 1), pick(rng, (sign_textures.BLUE, sign_textures.GREEN))
    places = np.resize(rng.permutation(len(sign_textures.PLACES)), count).tolist()
    for place, y_m in zip(places, (np.arange(count) - (count - 1) / 2) * _LANE_M, strict=True):
        board = _face(Texture(sign_textures.lane_board, (place, colour)))
        _panel(builder, (0.42, y_m - 1.7, 5.6), (0.52, y_m + 1.7, 7.65), board)
    return builder.build()
