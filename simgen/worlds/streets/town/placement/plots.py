"""Place plots along the road: gardens, yards and car parks, each with its building, fence and props."""

from collections.abc import Callable

import numpy as np

from simgen.render.materials import Material
from simgen.render.mesh import cross, unit
from simgen.semantics import Semantic
from simgen.worlds.modelling.polygons import Wall, offset, rectangle
from simgen.worlds.modelling.polylines import headings, resample, rightward, spaced
from simgen.worlds.modelling.randomness import pick, smooth_noise
from simgen.worlds.modelling.solids import grid_quads
from simgen.worlds.modelling.textures.cladding import flooring
from simgen.worlds.streets.roads.network import Roadside
from simgen.worlds.streets.town.buildings import designs
from simgen.worlds.streets.town.buildings.landmarks import CONTAINER_HEIGHT_M
from simgen.worlds.streets.town.catalogue import CARS, Prototype
from simgen.worlds.streets.town.site import Site, Use
from simgen.worlds.streets.town.styles import Plot, TownStyle

_BUILDING_VARIANTS = 36
_OUTBUILDING_VARIANTS = 8
_HAMLET_M = 330.0  # The wavelength of the random field that gathers plots into hamlets.
_DRIVEWAY_M = 5.2
_PAVING_LIFT_M = 0.04
_STEEPEST_FALL_M = 2.6
"""The most that the land may fall across a building's footprint. ``FOOTING_M`` reaches a little deeper."""
_PATH = flooring("paving", (0.36, 0.34, 0.31), semantic=Semantic.SIDEWALK)
_DRIVEWAYS = (flooring("paving", (0.3, 0.2, 0.16), 3.2), flooring("panel", (0.33, 0.32, 0.3)))


def build_plots(site: Site, style: TownStyle) -> None:
    """Walk along every open roadside, and lay out each plot that fits."""
    wildness = smooth_noise(site.rng, _HAMLET_M)
    for roadside in site.ground.roadsides:
        if not roadside.enclosed and len(roadside.kerb_m) > 10:
            _line_with_plots(site, style, roadside, wildness)


def _line_with_plots(site: Site, style: TownStyle, roadside: Roadside, wildness: Callable[..., np.ndarray]) -> None:
    kerb_m = resample(roadside.kerb_m)[:, :2]
    inward = rightward(headings(kerb_m))
    line_m = kerb_m + inward * (roadside.pavement_width_m or style.verge_m)
    wanted = site.are_free(line_m + 5 * inward, 2.5) & (wildness(line_m) < style.no_plots_above)
    start = 0
    while start < len(line_m) - 10:
        if not wanted[start]:
            start += 1
            continue
        plot = pick(site.rng, style.plots)
        main = site.building(plot.design, _BUILDING_VARIANTS) if plot.design else None
        width_m, depth_m = main.footprint_m if main else site.rng.uniform(26, 40, 2)
        setback_m = site.rng.uniform(*plot.setback_m)
        size_m = (width_m + 2 * plot.margin_m + _DRIVEWAY_M * plot.driveway, setback_m + depth_m + plot.back_m)
        frontage_m = line_m[start : start + int(size_m[0]) + 2]
        front = _front(site, frontage_m, size_m)
        if front is None:
            start += 3
            continue
        _lay_out(site, style, plot, front, size_m[1], main, setback_m)
        start += len(frontage_m) + int(site.rng.uniform(*style.gap_m))


def _front(site: Site, line_m: np.ndarray, size_m: tuple[float, float]) -> Wall | None:
    """Return the front of a plot behind a length of the road's edge, or None if it is too bent, steep or taken."""
    if np.linalg.norm(line_m[-1] - line_m[0]) < 0.92 * size_m[0]:
        return None
    chord = Wall.between(line_m[-1], line_m[0])
    bulge_m = ((line_m[0] - line_m) @ chord.axes[2, :2]).max() + 0.8
    left_m = (chord.length_m - size_m[0]) / 2
    outline = chord.rectangle(left_m, left_m + size_m[0], bulge_m, bulge_m + size_m[1])
    if bulge_m > 6 or not site.is_free(offset(outline, -0.3)):
        return None
    heights_m = site.ground.height_m(outline)
    return Wall.between(outline[0], outline[1]) if np.ptp(heights_m) < 0.2 * max(size_m) else None


def _lay_out(
    site: Site, style: TownStyle, plot: Plot, front: Wall, depth_m: float, main: Prototype | None, setback_m: float
) -> None:
    outline = front.rectangle(0, front.length_m, 0, depth_m)
    site.claim(outline, Use.PLOT)
    gate_m = (front.length_m / 2 - 4, front.length_m / 2 + 4)
    if main is not None:
        middle_m = plot.margin_m + main.footprint_m[0] / 2
        _place_on_plot(site, main, front, middle_m, setback_m)
        if not plot.driveway and not plot.parking:
            gate_m = (middle_m - 0.9, middle_m + 0.9)
            _pave(site, front, gate_m, setback_m + 0.2, _PATH)
    if plot.driveway:
        gate_m = (front.length_m - _DRIVEWAY_M - 0.2, front.length_m - 1.4)
        _driveway(site, front, gate_m, setback_m + 1)
    if plot.parking:
        _car_park(site, front, plot, setback_m)
    if plot.stock:
        _stock(site, front, depth_m, plot.stock)
    if plot.fences:
        _enclose(site, front, depth_m, gate_m, pick(site.rng, plot.fences))
    _furnish(site, front, depth_m, plot, style)


def _place_on_plot(site: Site, building: Prototype, front: Wall, middle_m: float, setback_m: float) -> None:
    centre_m = front.spot(middle_m, setback_m + building.footprint_m[1] / 2)
    place_building(site, building, centre_m, front.facing_rad + np.pi / 2)


def place_building(site: Site, building: Prototype, centre_m: np.ndarray, yaw_rad: float) -> bool:
    """Place a building with its floor above all its land. Return False if the land is built on or too steep."""
    footprint = rectangle(centre_m, yaw_rad, *building.footprint_m)
    if not site.is_free(footprint, Use.BUILT_ON):
        return False
    heights_m = site.ground.height_m(np.vstack([footprint, centre_m]))
    if np.ptp(heights_m) > _STEEPEST_FALL_M:
        return False
    site.place(building, (*centre_m, heights_m.max() + 0.03), yaw_rad)
    site.claim(footprint, Use.SOLID)
    return True


def _pave(site: Site, front: Wall, span_m: tuple[float, float], depth_m: float, material: Material) -> None:
    """Pave from the pavement to ``depth_m`` behind the plot's front, and keep that way clear."""
    along, behind = np.meshgrid(spaced(*span_m, 6.0), spaced(-0.7, depth_m, 3.5))
    flat = front.points(np.stack([along, 0 * along, -behind], axis=-1))[..., :2]
    grid = np.dstack([flat, site.ground.height_m(flat) + _PAVING_LIFT_M])
    uv = np.dstack([along, behind]) / material.tile_m
    corners, uvs = (grid_quads(each)[:, :, [0, 3, 2, 1]] for each in (grid, uv))  # Reversed, to face up.
    site.paving.add(corners, material, uvs)
    site.claim(front.rectangle(*span_m, 0, depth_m - 1), Use.SOLID)


def park(site: Site, kind: str, spot_m: np.ndarray, heading: np.ndarray) -> None:
    """Place a vehicle on paved terrain, tilted to suit the ground under its wheels."""
    left = -rightward(heading)
    wheels = site.on_ground(spot_m + np.array([1.4 * heading, -1.4 * heading, 0.8 * left, -0.8 * left]))
    forward = unit(wheels[0] - wheels[1])
    up = unit(cross(forward, wheels[2] - wheels[3]))
    pose = np.eye(4)
    pose[:3] = np.column_stack([forward, cross(up, forward), up, wheels.mean(axis=0) + _PAVING_LIFT_M * up])
    site.place_posed(site.prop(kind), pose[None])


def _driveway(site: Site, front: Wall, span_m: tuple[float, float], length_m: float) -> None:
    middle_m = sum(span_m) / 2
    if site.rng.random() < 0.65:
        garage = site.building(designs.GARAGE, _OUTBUILDING_VARIANTS)
        _place_on_plot(site, garage, front, middle_m, length_m)
    _pave(site, front, span_m, length_m + 0.2, pick(site.rng, _DRIVEWAYS))
    if length_m > 6 and site.rng.random() < 0.4:
        kind, direction = pick(site.rng, CARS), pick(site.rng, (1, -1))
        park(site, kind, front.spot(middle_m, length_m - 3.1), front.axes[2, :2] * direction)


def _car_park(site: Site, front: Wall, plot: Plot, setback_m: float) -> None:
    span_m = (front.length_m * 0.22, front.length_m * 0.78)
    _pave(site, front, span_m, setback_m + 0.2, _DRIVEWAYS[1])
    for along_m in np.arange(span_m[0] + 1.6, span_m[1] - 1.5, 2.9):
        if site.rng.random() < 0.33:
            park(site, pick(site.rng, plot.parking), front.spot(along_m, setback_m - 4.7), front.axes[2, :2])


def _stock(site: Site, front: Wall, depth_m: float, name: str) -> None:
    """Fill a yard with rows of tanks, or with stacks of containers."""
    stacked = name == "container"
    pitch_m = (6.5, 2.7) if stacked else (16.0, 16.0)
    for along_m in np.arange(1.5 + pitch_m[0] / 2, front.length_m - pitch_m[0] / 2 - 1, pitch_m[0]):
        for row, behind_m in enumerate(np.arange(2 + pitch_m[1] / 2, depth_m - pitch_m[1] / 2 - 1, pitch_m[1])):
            spot_m, yaw_rad = front.spot(along_m, behind_m), front.facing_rad + np.pi / 2
            levels = int(site.rng.integers(1, 5)) * (row % 5 < 3) if stacked else 1
            if levels:
                ground_m = float(site.ground.height_m(spot_m))
                site.claim(rectangle(spot_m, yaw_rad, *pitch_m), Use.SOLID)
                for level in range(levels):
                    site.place(site.prop(name), (*spot_m, ground_m + CONTAINER_HEIGHT_M * level), yaw_rad)


def _enclose(site: Site, front: Wall, depth_m: float, gate_m: tuple[float, float], kind: str) -> None:
    """Add a fence from each side of the gate, round the corner and down the plot's side."""
    for post_m, corner_m, reach_m in ((gate_m[0] - 0.3, 0.6, depth_m), (gate_m[1] + 0.3, front.length_m - 0.6, 5.0)):
        ends = [front.spot(post_m, 0.4), front.spot(corner_m, 0.4), front.spot(corner_m, reach_m)]
        legs = [resample(np.array(ends[leg : leg + 2]), step_m=8.0) for leg in (0, 1)]
        path_m = np.vstack([legs[0][:-1], legs[1]]) if abs(post_m - corner_m) > 1 else legs[1]
        site.fence(kind, site.on_ground(path_m))


def _furnish(site: Site, front: Wall, depth_m: float, plot: Plot, style: TownStyle) -> None:
    for name, per_100_m2 in plot.props:
        count = site.rng.poisson(per_100_m2 * front.length_m * depth_m / 100)
        # The exponent moves props towards the front, where the cameras see them.
        shares = site.rng.random((count, 3)) ** (1, 1, 1.8)
        spots = front.points((shares * (front.length_m - 4, 0, depth_m - 4) + (2, 0, 2)) * (1, 0, -1))[:, :2]
        for position_m in site.sunk_into_ground(spots) if count else ():
            is_tree = name == "tree"
            prop = site.prop(f"{pick(site.rng, style.trees)} near" if is_tree else name)
            scale = site.rng.uniform(0.55, 1.0) if is_tree else 1.0
            if site.claim_spot(position_m, 2.2 * scale if is_tree else 0.85 * prop.radius_m):
                site.place(prop, position_m, site.rng.uniform(0, 2 * np.pi), scale)
