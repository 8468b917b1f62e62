"""Find the carriageway's outer edges, and measure the pavement beyond them."""

import numpy as np
import shapely
from scipy.ndimage import median_filter

from simgen.worlds.modelling.polylines import parallel, resample, runs
from simgen.worlds.streets.roads.network import Roadside
from simgen.worlds.streets.roads.plan import Band
from simgen.worlds.streets.roads.surface.levels import RoadLevel
from simgen.worlds.streets.roads.surface.zones import LevelSurface

_SAMPLE_OFFSETS_M = np.arange(0.3, 8, 0.2)  # The distances from the kerb at which the ground is tested for pavement.
_SHORTEST_RUN = 21  # A pavement's width must hold for this many metres to count.
_NO_ROADSIDE = -1


def outlines_m(level: RoadLevel, area: shapely.Geometry) -> list[np.ndarray]:
    """Return an area's closed outlines (N, 3) at the height of the level's road, with the area on their left."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area)))
    lines_m = [resample(shapely.get_coordinates(ring)) for ring in rings if ring.length > 3]
    return [np.column_stack([line_m, level.height_m(line_m)]) for line_m in lines_m]


def at_joint(outline_m: np.ndarray, others: list[RoadLevel]) -> np.ndarray:
    """Return a mask (N,) of the outline's points at which the road continues in another level, and so has no edge."""
    beyond_m = parallel(outline_m, 0.4)
    return np.any([np.zeros(len(outline_m), bool), *(other.carries(beyond_m) for other in others)], axis=0)


def split_ring(ring_m: np.ndarray, labels: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """Cut a closed line where its points' labels (N,) change. Each piece ends where the next begins."""
    labels = labels[:-1]
    start = int(np.argmax(labels != np.roll(labels, 1)))
    ring_m, labels = np.vstack([ring_m[start:-1], ring_m[: start + 1]]), np.roll(labels, -start)
    return [(ring_m[run.start : run.stop + 1], int(labels[run.start])) for run in runs(labels)]


def find_roadsides(
    surface: LevelSurface, kerbs_m: list[np.ndarray], others: list[RoadLevel], covered: shapely.Geometry
) -> list[Roadside]:
    """Cut a surface's kerb lines into roadsides of one pavement width. Those in ``covered`` are enclosed."""
    roadsides = []
    for kerb_m in kerbs_m:
        zone, height_m = surface.field.sample(parallel(kerb_m[:, :2], _SAMPLE_OFFSETS_M).swapaxes(0, 1))
        paved = np.cumprod(zone == Band.PAVEMENT, axis=1).sum(axis=1)
        # A label holds the pavement's width in samples, and in its lowest bit whether the roadside is enclosed.
        labels = 2 * _without_short_runs(paved) + shapely.contains_xy(covered, kerb_m[:, :2])
        labels[(zone[:, 0] == Band.MEDIAN) | at_joint(kerb_m, others)] = _NO_ROADSIDE
        lift_m = np.nan_to_num(np.clip(height_m[:, :1] - kerb_m[:, 2:], 0, None))
        for line_m, label in split_ring(kerb_m + np.array([0, 0, np.median(lift_m)]), labels):
            if label != _NO_ROADSIDE and len(line_m) > 3:
                width_m = float(_SAMPLE_OFFSETS_M[label // 2 - 1]) + 0.1 if label // 2 else 0.0
                roadsides.append(Roadside(line_m, round(width_m, 1), bool(label % 2)))
    return roadsides


def _without_short_runs(counts: np.ndarray) -> np.ndarray:
    """Replace each short run of equal counts (N,) round a ring by the lower of the long runs beside it."""
    counts = median_filter(counts, _SHORTEST_RUN, mode="wrap")
    settled = np.zeros(len(counts), bool)
    for run in runs(counts):
        settled[run] = run.stop - run.start >= _SHORTEST_RUN or counts[run.start] == 0
    if not settled.any():
        return np.full_like(counts, counts.min())
    known = np.flatnonzero(settled)
    after = np.searchsorted(known, np.arange(len(counts)))
    neighbours = np.stack([counts[known[after - 1]], counts[known[after % len(known)]]])
    narrowest = np.where(neighbours.min(axis=0) > 0, neighbours.min(axis=0), neighbours.max(axis=0))
    return np.where(settled, counts, narrowest)
