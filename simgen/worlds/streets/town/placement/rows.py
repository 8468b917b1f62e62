"""Place rows of buildings that stand wall to wall at the back of the pavement.

Seed points are set around each block, with one on every corner. A lot is its seed's Voronoi cell, clipped to the street
and to the building's depth, so lots are convex, share their side walls and never overlap.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from simgen.render.mesh import unit
from simgen.worlds.modelling.polygons import Wall, area_m2, clip, next_corners, outward_normals, without_short_walls
from simgen.worlds.modelling.polylines import boundary_lines, interpolate, stations_m
from simgen.worlds.modelling.randomness import pick, smooth_noise
from simgen.worlds.streets.town.buildings.build import building
from simgen.worlds.streets.town.buildings.designs import Design
from simgen.worlds.streets.town.buildings.shell import Lot
from simgen.worlds.streets.town.site import Site, Use
from simgen.worlds.streets.town.styles import Rows

_STRAIGHTENING_M = 0.3  # Building lines may stray this far from a curved pavement, so that walls are straight.
_SEED_INSET_M = 6.0
_CORNER_COS = 0.8  # A block has a corner where the cosine of its outline's turn is below this.
_SMALLEST_LOT_M2 = 35.0
_NARROWEST_PAVEMENT_M = 1.9
_STEEPEST_DROP_M = 2.5
_DISTRICT_M = 260.0  # The wavelength of the random field that leaves gaps in the rows.


def build_rows(site: Site, rows: Rows) -> None:
    planned = list(_plan_lots(site, rows))
    footprints = shapely.STRtree([shapely.Polygon(lot.outline_m) for lot, _ in planned])
    for lot, design in planned:
        site.add(building(site.name, design, _without_exposed_party_walls(lot, footprints), site.rng))
        site.claim(lot.outline_m, Use.SOLID)


def _without_exposed_party_walls(lot: Lot, footprints: shapely.STRtree) -> Lot:
    """Return the lot with its party walls made ordinary walls where they turn out to have no neighbour."""
    edges_m = next_corners(lot.outline_m) - lot.outline_m
    just_outside_m = lot.outline_m + outward_normals(lot.outline_m)
    probes = shapely.linestrings(just_outside_m[:, None] + edges_m[:, None] * [[0.1], [0.9]])
    return replace(lot, party=lot.party & np.isin(np.arange(len(probes)), footprints.query(probes, "intersects")[0]))


def _plan_lots(site: Site, rows: Rows) -> Iterator[tuple[Lot, Design]]:
    kept_clear = site.ground.reserved.buffer(_STRAIGHTENING_M + rows.setback_m, quad_segs=2)
    land = (shapely.box(*site.low_m, *site.high_m) - kept_clear).simplify(_STRAIGHTENING_M)
    blocks = shapely.get_parts(shapely.orient_polygons(land))
    openness = smooth_noise(site.rng, _DISTRICT_M)
    for block in blocks:
        seeds = list(_seeds(site, block, rows))
        if len(seeds) < 2:
            continue
        points = shapely.multipoints([point_m for point_m, _ in seeds])
        cells = shapely.get_parts(shapely.voronoi_polygons(points, extend_to=block, ordered=True))
        streets_m = np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in boundary_lines(block)])
        streets = shapely.STRtree(shapely.linestrings(streets_m))
        for (point_m, design), cell in zip(seeds, shapely.orient_polygons(cells), strict=True):
            if design is None or openness(point_m) > rows.gaps_above:
                continue
            lot = _lot(site, shapely.get_coordinates(cell)[:-1], point_m, design, streets, streets_m)
            if lot is not None:
                yield lot, design


def _seeds(site: Site, block: shapely.Geometry, rows: Rows) -> Iterator[tuple[np.ndarray, Design | None]]:
    """Yield points around a block, each with the design to build there, or None for a gap."""
    inner = block.buffer(-_SEED_INSET_M, join_style="mitre").simplify(0.5)
    for ring_m in boundary_lines(inner):
        along_m, forward = stations_m(ring_m), unit(np.diff(ring_m, axis=0))
        is_corner = (forward * np.roll(forward, 1, axis=0)).sum(axis=1) < _CORNER_COS
        corners_m = along_m[:-1][is_corner] if is_corner.any() else along_m[:1]
        for start_m, end_m in zip(corners_m, [*corners_m[1:], corners_m[0] + along_m[-1]], strict=True):
            designs, widths_m = [], [0.0]
            while sum(widths_m) + widths_m[-1] / 2 < end_m - start_m - 4:
                seed_m = interpolate((start_m + sum(widths_m)) % along_m[-1], along_m, ring_m)
                designs.append(_design(site, seed_m, rows))
                widths_m.append(site.rng.uniform(*designs[-1].width_m) if designs[-1] else 20.0)
            # Stretch the widths, so that the buildings reach exactly from corner to corner.
            at_m = start_m + np.cumsum(widths_m[:-1]) * (end_m - start_m) / max(sum(widths_m), 1)
            yield from zip(interpolate(at_m % along_m[-1], along_m, ring_m), designs, strict=True)


def _design(site: Site, point_m: np.ndarray, rows: Rows) -> Design | None:
    distance_m, nearest = site.kerb_tree.query(point_m)
    width_m = site.pavement_widths_m[nearest]
    if distance_m > width_m + _SEED_INSET_M + 5 or width_m < _NARROWEST_PAVEMENT_M or site.enclosed[nearest]:
        return None
    return pick(site.rng, rows.main if width_m >= rows.main_pavement_m else rows.side)


def _lot(
    site: Site, cell_m: np.ndarray, seed_m: np.ndarray, design: Design, streets: shapely.STRtree, streets_m: np.ndarray
) -> Lot | None:
    """Cut a seed's Voronoi cell down to a lot, or return None if too little is left or the land is taken."""
    front = Wall.between(*streets_m[streets.nearest(shapely.Point(seed_m))])
    along, out = front.axes[0, :2], front.axes[2, :2]
    back_m = site.rng.uniform(*design.depth_m) - front.origin_m[:2] @ out
    outline = clip(cell_m, -out, back_m)
    for normal in (out, along, -along):
        outline = clip(outline, normal, seed_m @ normal + max(design.width_m[1] * 0.8, 9))
    if len(outline) < 3:
        return None
    lines = []
    for index in np.sort(streets.query(shapely.Polygon(outline), "intersects")):
        normal = outward_normals(streets_m[index])[0]
        if (streets_m[index, 0] - seed_m) @ normal > 1:
            lines.append((*normal, streets_m[index, 0] @ normal))
            outline = clip(outline, normal, lines[-1][2])
    outline = without_short_walls(outline)
    if not lines or len(outline) < 3 or area_m2(outline) < _SMALLEST_LOT_M2:
        return None
    normals, middles_m, limits = outward_normals(outline), (outline + next_corners(outline)) / 2, np.array(lines)
    street = ((normals @ limits[:, :2].T > 0.9) & (middles_m @ limits[:, :2].T > limits[:, 2] - 0.6)).any(axis=1)
    party = ~street & (middles_m @ -out < back_m - 0.3)
    if not street.any() or not site.is_free(outline, Use.PLOT):
        return None
    if site.ground.reserved.intersects(shapely.Polygon(outline)):
        return None
    # The longest edge on a street becomes the front.
    first = int((np.linalg.norm(next_corners(outline) - outline, axis=1) * street).argmax())
    return _levelled(site, *(np.roll(each, -first, axis=0) for each in (outline, street, party)))


def _levelled(site: Site, outline_m: np.ndarray, street: np.ndarray, party: np.ndarray) -> Lot | None:
    """Return the lot with its floor at the highest point of its pavement, or None if the land is too steep."""
    nearest = site.kerb_tree.query(outline_m[street | np.roll(street, 1)])[1]
    kerbs_m, land_m = site.kerbs_m[nearest, 2], site.ground.height_m(outline_m)
    floor_m = kerbs_m.max()
    if np.ptp(kerbs_m) > _STEEPEST_DROP_M or abs(land_m - floor_m).max() > 2 * _STEEPEST_DROP_M:
        return None
    overhang_m = max(site.pavement_widths_m[nearest].min() - 0.5, 0.3)
    return Lot(outline_m, street, party, floor_m, min(land_m.min(), kerbs_m.min()) - 1, overhang_m)
