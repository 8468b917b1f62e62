"""Split roads into levels, the ground and the bridges above it, so that each level has one height at each place."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from simgen.worlds.modelling.polylines import grid_cells, runs
from simgen.worlds.streets.roads.plan import Band, Ribbon, RoadPlan

_MAX_LEVELS = 4
_HEADROOM_M = 3.5  # A road this far above another is on a bridge.
_OVERLAP_M = 1.5  # Half the side of the grid cells in which roads are tested for lying over each other.
_ABUTMENT_M = 13.0  # A bridge goes on this far beyond the road that it crosses.
_BANK_M = 6.0  # A bridge goes on this far beyond the water's edge.
_SAME_LEVEL_M = 2.0
_SEAM_M = 0.08  # Ribbons are grown by this much before they are merged, which closes the cracks between them.
_TOLERANCE_M = 0.025  # The tolerance with which outlines are simplified.
_MIN_ISLAND_HALF_WIDTH_M = 0.9  # Compared with a hole's area over its perimeter, which is half a long hole's width.
_MAX_GRADE = 0.5
_PLANE_REACH_M = 8.0  # A sample's slope is extrapolated no further than this.
_BLENDED_SAMPLES = 10


class _Samples(NamedTuple):
    tree: KDTree
    heights_m: np.ndarray
    gradients: np.ndarray


@dataclass(frozen=True)
class RoadLevel:
    ribbons: list[Ribbon]
    aprons_m: list[np.ndarray] = field(default_factory=list)

    @cached_property
    def areas(self) -> list[shapely.Geometry]:
        """The area of each ``Band``, seen from above. Neighbouring areas overlap a little."""
        outlines: list[list[shapely.Geometry]] = [[] for _ in Band]
        outlines[Band.ROAD] += [shapely.Polygon(apron_m[:, :2]) for apron_m in self.aprons_m]
        for ribbon in self.ribbons:
            for run in runs(np.array(ribbon.bands)):
                ring_m = np.vstack([ribbon.edges_m[run.stop, :, :2], ribbon.edges_m[run.start, ::-1, :2]])
                outlines[ribbon.bands[run.start]].append(shapely.Polygon(ring_m))
        road, *others = (_grown_union(each) for each in outlines)
        road = _without_slivers(road, shapely.union_all(others)).buffer(-_SEAM_M, join_style="mitre", mitre_limit=2)
        return [shapely.simplify(area, _TOLERANCE_M) for area in (road, *others)]

    @cached_property
    def footprint(self) -> shapely.Geometry:
        """The area of all bands together."""
        footprint = shapely.union_all(self.areas)
        shapely.prepare(footprint)
        return footprint

    @cached_property
    def samples(self) -> _Samples:
        """Points along the middle of every band, with their heights (N,) and gradients (N, 2)."""
        middles_m, normals = [], []
        for ribbon in self.ribbons:
            middle_m = (ribbon.edges_m[:-1] + ribbon.edges_m[1:]) / 2
            middles_m.append(middle_m.reshape(-1, 3))
            across_m = ribbon.edges_m[-1] - ribbon.edges_m[0]
            normals.append(np.cross(across_m, np.gradient(middle_m, axis=1)).reshape(-1, 3))
        points_m, normal = np.vstack(middles_m), np.vstack(normals)
        gradient = np.divide(-normal[:, :2], normal[:, 2:], out=np.zeros((len(normal), 2)), where=normal[:, 2:] > 1e-3)
        return _Samples(KDTree(points_m[:, :2]), points_m[:, 2], np.clip(gradient, -_MAX_GRADE, _MAX_GRADE))

    def height_m(self, points_m: np.ndarray) -> np.ndarray:
        """Return the road's height (...) at or beside points (..., 2).

        It blends the tangent planes of the nearest samples by inverse distance, so that it lies between overlapping
        ribbons that disagree, as they do in the junctions of OpenDRIVE files.
        """
        tree, heights_m, gradients = self.samples
        gap_m, nearest = tree.query(points_m, k=range(1, min(_BLENDED_SAMPLES, tree.n) + 1))
        offsets_m = np.clip(points_m[..., None, :] - tree.data[nearest], -_PLANE_REACH_M, _PLANE_REACH_M)
        weights = (gap_m + 1.5) ** -3
        return np.average(heights_m[nearest] + (gradients[nearest] * offsets_m).sum(axis=-1), axis=-1, weights=weights)

    def carries(self, points_m: np.ndarray) -> np.ndarray:
        """Return which (N,) of the points (N, 3) lie on this level."""
        over = shapely.contains_xy(self.footprint, points_m[:, :2])
        over[over] = np.abs(self.height_m(points_m[over, :2]) - points_m[over, 2]) < _SAME_LEVEL_M
        return over


def _grown_union(outlines: list[shapely.Geometry]) -> shapely.Geometry:
    valid = shapely.make_valid(np.array(outlines, object), method="structure", keep_collapsed=False)
    return shapely.union_all(shapely.buffer(shapely.simplify(valid, 0.004), _SEAM_M, join_style="mitre", mitre_limit=2))


def _without_slivers(road: shapely.Geometry, islands: shapely.Geometry) -> shapely.Geometry:
    """Fill the narrow holes that are left between the lanes of a junction, unless they are traffic islands."""
    holes = [shapely.Polygon(ring) for part in shapely.get_parts(road) for ring in part.interiors]
    slivers = [hole for hole in holes if hole.area < _MIN_ISLAND_HALF_WIDTH_M * hole.length]
    return shapely.union_all([road, *(hole for hole in slivers if hole.intersection(islands).area < hole.area / 3)])


def split_into_levels(plan: RoadPlan) -> list[RoadLevel]:
    """Return the plan's levels, from the ground up."""
    ribbons, water = plan.ribbons, plan.water
    # Number the cross-sections of all ribbons. Each is raised a level if any point across it is on a bridge.
    starts = np.cumsum([0, *(ribbon.edges_m.shape[1] for ribbon in ribbons)])
    across = [np.linspace(ribbon.edges_m[0], ribbon.edges_m[-1], _samples_across(ribbon)) for ribbon in ribbons]
    points_m = np.vstack([each.reshape(-1, 3) for each in across])
    section = np.concatenate(
        [np.tile(np.arange(each.shape[1]) + start, len(each)) for each, start in zip(across, starts, strict=False)]
    )
    level = np.zeros(starts[-1], int)
    if not water.is_empty:
        level[section[shapely.contains_xy(water.buffer(_BANK_M), points_m[:, :2])]] = 1
    for number in range(1, _MAX_LEVELS):
        candidates = level[section] >= number - 1
        raised = section[candidates][_bridging(points_m[candidates])]
        if not len(raised):
            break
        level[raised] = number
    pieces: list[list[Ribbon]] = [[] for _ in range(level.max() + 1)]
    for ribbon, start, end in zip(ribbons, starts, starts[1:], strict=False):
        of_steps = np.maximum(level[start : end - 1], level[start + 1 : end])
        for run in runs(of_steps):
            pieces[of_steps[run.start]].append(Ribbon(ribbon.edges_m[:, run.start : run.stop + 1], ribbon.bands))
    aprons_m: list[list[np.ndarray]] = [[] for _ in pieces]
    if plan.aprons_m:
        tree = KDTree(points_m)
        for apron_m in plan.aprons_m:
            # An apron that is partly on a bridge would need cutting, so it is dropped. Its lanes have ribbons.
            numbers = np.unique(level[section[tree.query(apron_m)[1]]])
            aprons_m[numbers[0]] += [apron_m] if len(numbers) == 1 else []
    return [RoadLevel(*parts) for parts in zip(pieces, aprons_m, strict=True) if parts[0]]


def _samples_across(ribbon: Ribbon) -> int:
    return 2 + int(np.linalg.norm(ribbon.edges_m[0] - ribbon.edges_m[-1], axis=1).max() / (2 * _OVERLAP_M))


def _bridging(points_m: np.ndarray) -> np.ndarray:
    """Return which (N,) of the points (N, 3) lie over others, or belong to the same bridge as those that do."""
    if np.ptp(points_m[:, 2]) < _HEADROOM_M:
        return np.zeros(len(points_m), bool)
    cells, cell = np.unique(grid_cells(points_m, 2 * _OVERLAP_M), return_inverse=True)
    lowest_m = np.full(len(cells), np.inf)
    np.minimum.at(lowest_m, cell, points_m[:, 2])
    over = points_m[:, 2] > lowest_m[cell] + _HEADROOM_M
    # Scaling the heights makes the search reach along the bridge, but not down to the road below it.
    squashed = points_m * [1, 1, _ABUTMENT_M / _HEADROOM_M]
    return np.isfinite(KDTree(squashed[over]).query(squashed, distance_upper_bound=_ABUTMENT_M)[0])
