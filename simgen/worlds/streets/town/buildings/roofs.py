"""Model roofs on convex outlines, with their dormers, chimneys and machinery."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from simgen.render.materials import Material
from simgen.semantics import Semantic
from simgen.worlds.modelling.polygons import (
    UPRIGHTS,
    Wall,
    at_height,
    clip,
    fan,
    offset,
    outward_normals,
    prism,
    rectangle,
    walls,
)
from simgen.worlds.modelling.solids import UPRIGHT_UV, loft, tube
from simgen.worlds.modelling.textures.cladding import cladding
from simgen.worlds.streets.town.buildings.facade_textures import BAYS, FLOORS
from simgen.worlds.streets.town.buildings.ground_floors import IRON
from simgen.worlds.streets.town.buildings.shell import BuildingBuilder

_FELT = Material(Semantic.BUILDING, (0.15, 0.15, 0.15), grain=0.7)
_MACHINERY = cladding("corrugated", (0.4, 0.42, 0.43), 5.0)
_STAVES = cladding("planks", (0.2, 0.13, 0.08))
_STACK = cladding("brick", (0.28, 0.12, 0.075))
_POT = Material(Semantic.BUILDING, (0.4, 0.16, 0.08))
_SKYLIGHT = cladding("seams", (0.05, 0.08, 0.1), 12.0, gloss=1.0)
_THICKNESS_M = 0.2
_EAVES_M = 0.45
_MANSARD_RISE_M = 3.3
_MANSARD_RUN_M = 1.3


def flat(shell: BuildingBuilder, outline_m: np.ndarray, top_m: float) -> None:
    """Add a flat roof behind a parapet."""
    outer, inner = at_height(outline_m, top_m + 0.7), at_height(offset(outline_m, -0.3), top_m + 0.7)
    deck = at_height(inner[:, :2], top_m + 0.1)
    shell.add(loft(at_height(outline_m, top_m), outer), shell.materials.bare)
    shell.add(loft(outer, inner, deck), shell.materials.trim)
    shell.add(fan(deck), _FELT)


def roof_machinery(shell: BuildingBuilder, outline_m: np.ndarray, top_m: float) -> None:
    """Add machinery to a flat roof: lift housings, a water tank or a mast, each in a different corner."""
    rng, middle = shell.rng, outline_m.mean(axis=0)
    room_m = float(((outline_m - middle) * outward_normals(outline_m)).sum(axis=1).min())
    if room_m < 3.5:
        return
    wall = walls(outline_m)[0]
    spots = middle + np.array([[-1, 1], [1, -1], [1, 1], [-1, -1]]) * (room_m * 0.42) @ wall.axes[::2, :2]
    if "plant" in shell.features:
        for spot, material, height_m in (
            (spots[0], shell.materials.bare, 3.0),
            (spots[1], _MACHINERY, rng.uniform(1.4, 2.4)),
        ):
            housing = rectangle(spot, wall.facing_rad, *(room_m * rng.uniform(0.3, 0.55, 2)))
            shell.add(prism(housing, top_m, top_m + height_m), material)
    if "cistern" in shell.features:
        foot, up = np.append(spots[2], top_m), np.array([0, 0, 1.0])
        shell.add(tube(foot, foot + 2 * up, 0.5, 1.3, 4)[0], IRON)
        for (low_radius_m, low_m), (high_radius_m, high_m) in pairwise([(0, 1.9), (1.4, 2), (1.4, 4.8), (0, 5.7)]):
            faces, normals = tube(foot + low_m * up, foot + high_m * up, low_radius_m, high_radius_m, 8)
            shell.add(faces, _STAVES, normals=normals if low_radius_m == high_radius_m else None)
    if "mast" in shell.features:
        shell.add(prism(rectangle(spots[3], 0, 0.5, 0.5), top_m, top_m + rng.uniform(8, 20)), _MACHINERY)


def mansard(shell: BuildingBuilder, outline_m: np.ndarray, top_m: float, covering: Material) -> None:
    """Add a roof with steep sides and a flat top."""
    party = shell.lot.party
    knee = at_height(offset(outline_m, np.where(party, 0, -_MANSARD_RUN_M)), top_m + _MANSARD_RISE_M)
    faces = loft(at_height(outline_m, top_m), knee)
    shell.add(np.concatenate([faces[~party], fan(knee)]), covering)
    shell.add(faces[party], shell.materials.bare)
    for wall, is_street, is_party in zip(walls(outline_m), shell.lot.street, party, strict=True):
        if is_street and "dormers" in shell.features and wall.length_m > 5:
            for middle_m in shell.bay_middles_m(wall):
                _dormer(shell, wall, middle_m, top_m + 0.6, (0.2, _MANSARD_RUN_M), covering)
        if is_party and "chimneys" in shell.features and wall.length_m > 8:
            _chimney(shell, wall.spot(wall.length_m / 2, 0.5), wall.facing_rad, top_m, top_m + 4.8, 2.6)


def sawtooth(shell: BuildingBuilder, outline_m: np.ndarray, top_m: float, covering: Material) -> None:
    """Add a factory's roof of slopes and upright skylights. The outline must be a rectangle."""
    front, flank = walls(outline_m)[:2]
    edges_m = np.linspace(0, front.length_m, max(round(front.length_m / 7), 2) + 1)
    for left_m, right_m in pairwise(edges_m):
        ring = front.rectangle(left_m, right_m, 0, flank.length_m)
        faces = prism(ring, top_m, top_m + np.array([0, 2.6, 2.6, 0]))
        shell.add(faces[[0, 2]], shell.materials.bare)
        shell.add(faces[1], _SKYLIGHT)
        shell.add(faces[4], covering)


def pitched(
    shell: BuildingBuilder, outline_m: np.ndarray, top_m: float, kind: str, pitch: float, covering: Material
) -> None:
    """Add a hipped or gabled roof, as the lowest of some planes that each rise inward from the outline."""
    front = walls(outline_m)[0]
    axis = front.axes[0 if kind == "gable" else 2, :2]
    downhill = outward_normals(outline_m) if kind == "hip" else np.stack([axis, -axis])
    lines_m = (outline_m @ downhill.T).max(axis=0)

    def height_m(points_m: np.ndarray) -> np.ndarray:
        return top_m + pitch * (lines_m - points_m @ downhill.T).min(axis=-1)

    overhang_m = min(_EAVES_M / max(1.5 * pitch, 1), shell.lot.overhang_m / 2)
    eaves = offset(outline_m, np.where(shell.lot.party, 0, overhang_m))
    for index, (normal, line_m) in enumerate(zip(downhill, lines_m, strict=True)):
        # Each plane keeps the part of the roof where it is lower than every other.
        piece = eaves
        for other in np.delete(np.arange(len(downhill)), index):
            piece = clip(piece, downhill[other] - normal, lines_m[other] - line_m)
        if len(piece) >= 3:
            _roof_plane(shell, at_height(piece, top_m + pitch * (line_m - piece @ normal)), normal, pitch, covering)
    if kind != "hip":
        for half in (1, -1):
            piece = clip(outline_m, half * axis, half * (lines_m[0] - lines_m[1]) / 2)
            faces = loft(at_height(piece, top_m), at_height(piece, height_m(piece)))
            on_ridge = np.abs(outward_normals(piece) @ axis * half - 1) < 1e-6
            shell.add(faces[~on_ridge], shell.materials.bare)
    if kind == "gable":
        _attic_window(shell, front, top_m, height_m)
    elif "dormers" in shell.features and pitch > 0.6 and front.length_m > 7:
        for share in (0.28, 0.72):
            spots = np.array([front.spot(front.length_m * share, behind_m) for behind_m in (0.7, 0.7 + 1.7 / pitch)])
            low_m, high_m = height_m(spots)
            if high_m - low_m > 1.65:
                _dormer(shell, front, front.length_m * share, low_m, (0.7, 0.7 + 1.7 / pitch), covering)
    if "chimneys" in shell.features:
        middle = outline_m.mean(axis=0)
        middle += axis * ((outline_m @ axis).max() + (outline_m @ axis).min() - 2 * middle @ axis) / 2
        _ridge_chimneys(shell, outline_m - middle, np.append(middle, height_m(middle)), axis, top_m, kind)


def _roof_plane(
    shell: BuildingBuilder, under: np.ndarray, downhill: np.ndarray, pitch: float, covering: Material
) -> None:
    upper = np.add(under, (0, 0, _THICKNESS_M))
    faces = fan(upper)
    across = np.array([[-downhill[1], downhill[0]], downhill * np.hypot(1, pitch)])
    shell.add(faces, covering, (faces[..., :2] - upper[0, :2]) @ across.T / covering.tile_m)
    shell.add(np.concatenate([loft(under, upper), fan(under[::-1])]), shell.materials.trim)


def _window_uv(shell: BuildingBuilder, size_m: np.ndarray) -> np.ndarray:
    """Return texture coordinates (4, 2) that show a patch of facade of ``size_m``, with a window in its middle."""
    facade = shell.facade
    centre = (0.5, 1 - (facade.sill_m + facade.window_m[1] / 2) / facade.floor_m)
    in_bay = (UPRIGHT_UV - 0.5) * size_m / (facade.bay_m, facade.floor_m) + centre
    return shell.bays_uv(0, 0) + in_bay / (BAYS, FLOORS)


def _attic_window(
    shell: BuildingBuilder, front: Wall, top_m: float, roof_m: Callable[[np.ndarray], np.ndarray]
) -> None:
    width_m, height_m = shell.facade.window_m
    size_m = np.array([2 * width_m + 0.2 if shell.facade.shutters else width_m + 0.3, height_m + 0.3])
    left_m = (front.length_m - size_m[0]) / 2
    quad = front.quad(left_m, left_m + size_m[0], top_m + 0.3, top_m + 0.3 + size_m[1], 0.03)
    if (roof_m(quad[:, :2]) > quad[:, 2]).all() and not shell.facade.has("sparse"):
        shell.add(quad, shell.materials.upper, _window_uv(shell, size_m))


def _dormer(
    shell: BuildingBuilder, wall: Wall, middle_m: float, low_m: float, behind_m: tuple[float, float], covering: Material
) -> None:
    near_m, far_m = behind_m
    body = wall.boxes(middle_m, low_m - 0.1, (1.25, 1.6, far_m - near_m), -far_m, UPRIGHTS)
    shell.add(body[0], shell.materials.upper, _window_uv(shell, np.add(shell.facade.window_m, 0.25)))
    shell.add(body[1:], covering)
    section = [(middle_m - 0.78, low_m + 1.5), (middle_m + 0.78, low_m + 1.5), (middle_m, low_m + 1.95)]
    front, back = (wall.points([(x, z, -depth_m) for x, z in section]) for depth_m in (near_m - 0.12, far_m + 0.6))
    shell.add(loft(back, front), covering)
    shell.add(np.stack([front, back[::-1]]), shell.materials.trim)


def _ridge_chimneys(
    shell: BuildingBuilder, around_m: np.ndarray, ridge_m: np.ndarray, across: np.ndarray, top_m: float, kind: str
) -> None:
    """Add one or two chimneys near the ends of a ridge. ``around_m`` is the outline, relative to ``ridge_m``."""
    along, normals = np.array([-across[1], across[0]]), outward_normals(around_m)
    for direction in (along, -along)[: shell.rng.integers(1, 3)]:
        reach_m = ((around_m * normals).sum(axis=1) / np.maximum(normals @ direction, 1e-6)).min()
        spot = ridge_m[:2] + direction * (reach_m * 0.3 if kind == "hip" else reach_m - 0.9)
        _chimney(shell, spot, float(np.arctan2(along[1], along[0])), top_m, ridge_m[2] + shell.rng.uniform(1, 1.5), 1.1)


def _chimney(
    shell: BuildingBuilder, spot_m: np.ndarray, yaw_rad: float, low_m: float, high_m: float, width_m: float
) -> None:
    stack = rectangle(spot_m, yaw_rad + np.pi / 2, width_m, 0.6)
    shell.add(prism(stack, low_m, high_m), shell.materials.bare if shell.facade.bond == "rubble" else _STACK)
    wall = Wall.between(stack[0], stack[1])
    pots_m = np.linspace(0.28, width_m - 0.28, round(width_m / 0.7))
    shell.add(wall.boxes(pots_m, high_m, (0.22, 0.45, 0.22), -0.41, [0, 1, 2, 3, 5]), _POT)
