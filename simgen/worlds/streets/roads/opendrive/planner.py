"""Make a ``RoadPlan`` from an OpenDRIVE file: its lanes, surfaces, markings and parking bays.

Files are repaired on the way. ``reader.py`` puts records in order, ``lanes.py`` closes gaps between lanes and
``junctions.py`` adds corners and crossings. Objects, signals, tunnels, lane heights and lateral shapes are ignored.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from simgen.errors import InputError
from simgen.extras import require_extra
from simgen.formatting import size_text
from simgen.render.mesh import unit
from simgen.worlds.modelling.polylines import grid_cells, interpolate, parallel, resample, spaced, true_runs
from simgen.worlds.streets.roads.opendrive import reader
from simgen.worlds.streets.roads.opendrive.junctions import Mouth, complete_junction, find_mouth
from simgen.worlds.streets.roads.opendrive.lanes import DRIVING, driving_lanes
from simgen.worlds.streets.roads.opendrive.reader import LaneSection, in_order, number
from simgen.worlds.streets.roads.plan import Band, Ribbon, RoadPlan, Stripe

MAX_FILE_MB = 50
_ASPHALT = DRIVING | {"bidirectional", "shoulder", "border", "stop", "parking", "biking", "restricted", "roadWorks"}
_BANDS = dict.fromkeys(_ASPHALT | {"tram", "bus", "taxi", "HOV", "shared"}, Band.ROAD) | {
    "sidewalk": Band.PAVEMENT,
    "walking": Band.PAVEMENT,
    "curb": Band.PAVEMENT,
    "median": Band.MEDIAN,
}
_NO_BAND = -1
_SHORTEST_RIBBON_M = 0.02
_RUN_OFF_M = 3.0  # The asphalt goes on this far beyond a dead end.
_DOUBLE_LINE_GAP_M = 0.26
_BAY_WIDTH_M = 2.3  # A narrower lane gets no parking bays.
_BAY_TO_LANE_M = 2.7  # Bays nearer than this to the middle of a driving lane are dropped.
_RELIEF_CELL_M = 40.0


def plan_file(path: Path, sha256: str | None = None) -> RoadPlan:
    """Plan a file's roads, or raise ``InputError``. If ``sha256`` is given, the file must still have that hash."""
    require_extra("carla", "reading OpenDRIVE")
    try:
        content = _read(path)
        if sha256 and hashlib.sha256(content).hexdigest() != sha256:
            raise ValueError("it has changed since the run began")
        root = reader.parse(content)
        if (kinds := {lane.get("type") for lane in root.iter("lane")}) and not kinds & DRIVING:
            raise ValueError("it has no driving lanes")  # Checked first, since tracing can take seconds.
        # Absurd numbers may overflow here, and are then refused by the checks on the result.
        with np.errstate(over="ignore", invalid="ignore"):
            roads, origin_m = reader.trace(root)
        if not (lanes := driving_lanes(root, roads)):
            raise ValueError("it has no driving lanes")
        lane_points_m = np.vstack([lane.centre_m for lane in lanes])
        plan = RoadPlan(_relief(lane_points_m), lanes, origin_m=origin_m)
        _add_roads(plan, roads)
    except (OSError, ValueError) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InputError(f"Cannot use the OpenDRIVE file {path}: {cause}") from None
    tree = KDTree(lane_points_m)
    plan.bays_m = [bay_m for bay_m in plan.bays_m if tree.query(resample(bay_m))[0].min() > _BAY_TO_LANE_M]
    return plan


def _read(path: Path) -> bytes:
    size = path.stat().st_size
    if not path.is_file():
        raise ValueError("it is not a file")
    if size > MAX_FILE_MB * 1_000_000:
        raise ValueError(f"it has {size_text(size)}, and the limit is {MAX_FILE_MB} MB")
    if not size:
        raise ValueError("it is empty")
    return path.read_bytes()


def _add_roads(plan: RoadPlan, roads: list[list[LaneSection]]) -> None:
    mouths: dict[str | None, list[Mouth]] = defaultdict(list)
    for road in roads:
        sections = [each for each in road if each.lanes and np.ptp(each.stations_m) >= _SHORTEST_RIBBON_M]
        for section in sections:
            bands, edges_m = _bands(section), section.borders_m
            for tag, end, looking_in in (("predecessor", 0, -1), ("successor", -1, 1)):
                link = section.road.find(f"link/{tag}")
                if section is not sections[end] or section.in_junction:
                    continue
                if link is None:
                    edges_m = _run_off(edges_m, end)
                elif link.get("elementType") == "junction":
                    mouth = find_mouth(section.borders_m[::looking_in, end], bands[::looking_in])
                    mouths[link.get("elementId")] += [mouth] if mouth else []
            for run in true_runs(bands != _NO_BAND):
                plan.ribbons.append(Ribbon(edges_m[run.start : run.stop + 1], tuple(map(Band, bands[run]))))
            plan.stripes += _stripes(section)
            if not section.in_junction:
                _add_bays(plan, section, bands)
    for meeting in mouths.values():
        complete_junction(plan, meeting)


def _bands(section: LaneSection) -> np.ndarray:
    """Return each lane's ``Band``. A lane of no known type is asphalt if it lies inside a street's carriageway."""
    bands = np.array([_BANDS.get(lane.get("type", ""), _NO_BAND) for lane in section.lanes.values()])
    road = bands == Band.ROAD
    inside = np.maximum.accumulate(road) & np.maximum.accumulate(road[::-1])[::-1]
    return np.where(inside & (bands == _NO_BAND) & (not section.in_junction), Band.ROAD, bands)


def _run_off(edges_m: np.ndarray, end: int) -> np.ndarray:
    """Extend a ribbon's edges (B, N, 3) beyond a dead end, so that the lanes stop short of the kerb."""
    outward = unit(edges_m[:, end] - edges_m[:, 1 if end == 0 else -2]).mean(axis=0)
    more_m = edges_m[:, end, None] + spaced(1, _RUN_OFF_M, 1.0)[:, None] * outward
    return np.concatenate([more_m[:, ::-1], edges_m] if end == 0 else [edges_m, more_m], axis=1)


def _stripes(section: LaneSection) -> Iterator[Stripe]:
    """Yield a section's road marks, each on the outer border of its lane."""
    left_lanes = sum(lane > 0 for lane in section.lanes)
    owners = [(lane, element, column + (lane < 0)) for column, (lane, element) in enumerate(section.lanes.items())]
    owners += [(0, element, left_lanes) for element in section.element.findall("center/lane")]
    along_m = section.stations_m - section.stations_m[0]
    for lane, element, border in owners:
        marks, starts_m = in_order(element.findall("roadMark"), "sOffset")
        bounds_m = np.clip([*starts_m, np.inf], 0, along_m[-1])
        for mark, start_m, end_m in zip(marks, bounds_m, bounds_m[1:], strict=False):
            # OpenDRIVE names a double line from the inside out, or from left to right on the centre lane.
            styles = mark.get("type", "none").split()[:: -1 if lane > 0 else 1]
            if end_m - start_m > 0.2 and styles and set(styles) <= {"solid", "broken"}:
                line_m = interpolate(spaced(start_m, end_m, 1.0), along_m, section.borders_m[border])
                width_m = float(np.clip(number(mark, "width", 0.14), 0.1, 0.3 if len(styles) == 1 else 0.15))
                for place, style in enumerate(styles):
                    beside_m = parallel(line_m, (place - (len(styles) - 1) / 2) * _DOUBLE_LINE_GAP_M)
                    yield Stripe(beside_m, width_m, dashed=style == "broken", yellow=mark.get("color") == "yellow")


def _add_bays(plan: RoadPlan, section: LaneSection, bands: np.ndarray) -> None:
    """Add bays in parking lanes, and on wide shoulders in streets with pavements."""
    for _, kind, line_m in section.lane_lines():
        allowed = kind == "parking" or (kind == "shoulder" and Band.PAVEMENT in bands)
        if allowed and line_m[:, 3].min() >= _BAY_WIDTH_M:
            plan.add_parking_bays(line_m[:, :3])


def _relief(road_points_m: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a smooth height function for the land. It follows the lowest roads, and so passes under bridges."""
    lowest_first_m = road_points_m[np.argsort(road_points_m[:, 2], kind="stable")]
    # Keep the lowest point of each grid cell.
    known_m = lowest_first_m[np.unique(grid_cells(lowest_first_m, _RELIEF_CELL_M), return_index=True)[1]]
    tree = KDTree(known_m[:, :2])

    def height_m(points_m: np.ndarray) -> np.ndarray:
        # Inverse distance weighting.
        gap_m, nearest = tree.query(points_m, k=range(1, min(24, tree.n) + 1))
        return np.average(known_m[nearest, 2], axis=-1, weights=(gap_m + _RELIEF_CELL_M) ** -4)

    return height_m
