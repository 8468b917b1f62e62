"""Parse an OpenDRIVE file, and trace the borders of its lanes. Any fault in a file raises ``ValueError``."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement
from xml.parsers import expat

import numpy as np

from simgen.child_process import ChildCrashError, ChildTimeoutError, run_in_subprocess
from simgen.worlds.modelling.polylines import spaced

MAX_TAGS, MAX_ATTRIBUTES = 600_000, 1_000_000
"""100 km of roads like those of CARLA's Town03 have 370,000 tags and 640,000 attributes."""
MAX_ROAD_M = 100_000
MAX_LANE_M = 2_000_000
MAX_EXTENT_M = 8_000
MAX_OFFSET_M = 200
MAX_HEIGHT_M = 9_000
_FAR_M = 5_000  # Roads further out are moved to the origin, since meshes and the carla library use float32.
_SAME_START_M = 0.02
"""Exporters round where records start, so two that are meant to start together can be this far apart."""
_STRAIGHT_PER_M = 1e-9  # A smaller curvature, or change of curvature, counts as zero.
_TIMEOUT_S = 120
_SHAPE_NUMBERS = {
    "line": (),
    "arc": ("curvature",),
    "spiral": ("curvStart", "curvEnd"),
    "poly3": ("a", "b", "c", "d"),
    "paramPoly3": ("aU", "bU", "cU", "dU", "aV", "bV", "cV", "dV"),
}


@dataclass(frozen=True)
class LaneSection:
    """A stretch of a road over which its lanes stay the same."""

    road: Element
    element: Element
    stations_m: np.ndarray
    """The distances (N,) along the road at which it is traced, about 1 m apart."""
    lanes: dict[int, Element]
    """The <lane> elements by number, from left to right, without the centre lane (number 0)."""
    borders_m: np.ndarray
    """The lines (len(lanes) + 1, N, 3) that border the lanes, from left to right."""

    @property
    def in_junction(self) -> bool:
        return self.road.get("junction", "-1") != "-1"

    def runs_forward(self, lane: int) -> bool:
        """Return whether a lane's traffic runs the same way as the road's reference line."""
        return (lane < 0) != (self.road.get("rule") == "LHT")

    def lane_lines(self) -> Iterator[tuple[int, str | None, np.ndarray]]:
        """Yield each lane's number, its type, and its centre and width (N, 4) in driving order."""
        for (lane, element), (left_m, right_m) in zip(self.lanes.items(), pairwise(self.borders_m), strict=True):
            line_m = np.column_stack([(left_m + right_m) / 2, np.linalg.norm(left_m - right_m, axis=1)])
            yield lane, element.get("type"), line_m if self.runs_forward(lane) else line_m[::-1]


def number(element: Element, key: str, default: float | None = None) -> float:
    """Return an attribute, which must be a finite number."""
    text = element.get(key, default)
    try:
        value = float("nan" if text is None else text)
    except ValueError:
        value = np.nan
    if not math.isfinite(value):
        raise ValueError(f"a <{element.tag}> has no finite number for {key}")
    return value


def in_order(records: list[Element], start_key: str, default: float | None = 0.0) -> tuple[list[Element], np.ndarray]:
    """Sort records along the road, and return them with the station (N,) from which each applies.

    OpenDRIVE asks for ascending starts, but files break that both by rounding and by listing records in any order. Of
    the records that start within 2 cm of each other, the last in the file applies.
    """
    starts_m = np.array([number(record, start_key, default) for record in records])
    if len(records) < 2:  # A fast path: this holds for most of a town's thousands of lanes.
        return records, starts_m
    by_start = np.argsort(starts_m, kind="stable")
    groups = np.cumsum(np.diff(starts_m[by_start], prepend=-np.inf) > _SAME_START_M)
    order = by_start[np.lexsort((by_start, groups))]
    return [records[place] for place in order], np.minimum.accumulate(starts_m[order][::-1])[::-1]


def cubics(records: list[Element], start_key: str, stations_m: np.ndarray) -> np.ndarray:
    """Evaluate a piecewise cubic at stations (N,). Without records, it is zero."""
    if not records:
        return np.zeros(len(stations_m))
    records, from_m = in_order(records, start_key)
    table = np.array([[number(record, key, 0.0) for key in (start_key, "a", "b", "c", "d")] for record in records])
    start_m, a, b, c, d = table[np.maximum(np.searchsorted(from_m, stations_m, "right") - 1, 0)].T
    gone_m = stations_m - start_m
    return a + gone_m * (b + gone_m * (c + gone_m * d))


def parse(content: bytes) -> Element:
    """Parse a file into its root element, without namespaces or text."""
    if content.count(b"<") > MAX_TAGS or content.count(b"=") > MAX_ATTRIBUTES:
        raise ValueError(f"it is over the limit of {MAX_TAGS:,} tags or {MAX_ATTRIBUTES:,} attributes")
    builder = ElementTree.TreeBuilder()
    parser = expat.ParserCreate()  # ElementTree's parser would expand the entities that a DOCTYPE defines.
    parser.StartDoctypeDeclHandler = _check_doctype
    parser.StartElementHandler = lambda tag, attributes: builder.start(tag.rpartition(":")[2], attributes)
    parser.EndElementHandler = builder.end
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"it is not valid XML ({error})") from None
    root = builder.close()
    if root.tag != "OpenDRIVE":
        raise ValueError(f"it holds <{root.tag}>, not <OpenDRIVE>")
    return root


def _check_doctype(name: str, system_id: str | None, public_id: str | None, has_definitions: bool) -> None:
    if has_definitions:
        raise ValueError("its DOCTYPE defines entities or attributes of its own, which are not supported")


def trace(root: Element) -> tuple[list[list[LaneSection]], tuple[float, float]]:
    """Return each road's lane sections, and the point of the file that they take as their origin."""
    roads = root.findall("road")
    if not roads:
        raise ValueError("it has no roads")
    origin_m = _origin_m(roads)
    spans = [_spans(road) for road in roads]
    # Each lane has a point on every metre, so memory grows with their length.
    lanes_m = sum(len(element.findall("*/lane")) * len(each) for road_spans in spans for element, each in road_spans)
    if lanes_m > MAX_LANE_M:
        raise ValueError(f"it has {lanes_m / 1000:.0f} km of lanes, and the limit is {MAX_LANE_M // 1000} km")
    stations_m = [np.concatenate([each for _, each in road_spans]) for road_spans in spans]
    poses = _reference_poses(roads, stations_m, origin_m)
    by_road = np.split(poses, np.cumsum([len(each) for each in stations_m])[:-1])
    return list(map(_sections, roads, spans, by_road)), origin_m


def _origin_m(roads: list[Element]) -> tuple[float, float]:
    """Check the roads' lengths and extent, and choose the point of the file that becomes the origin."""
    shapes = [road.findall("planView/geometry") for road in roads]
    for road, each in zip(roads, shapes, strict=True):
        if not each or road.find("lanes/laneSection") is None:
            raise ValueError(f"road {road.get('id')} has no geometry or no lanes")
    lengths_m = np.array(
        [
            [number(road, "length"), sum(abs(number(shape, "length")) for shape in each)]
            for road, each in zip(roads, shapes, strict=True)
        ]
    )
    if lengths_m.min() < 0:
        raise ValueError("a road has a negative length")
    if (total_m := lengths_m.max(axis=1).sum()) > MAX_ROAD_M:
        raise ValueError(f"it has {total_m / 1000:.4g} km of road, and the limit is {MAX_ROAD_M // 1000} km")
    if (short := np.flatnonzero(lengths_m[:, 0] > lengths_m[:, 1] + 0.5)).size:
        raise ValueError(f"road {roads[short[0]].get('id')} is longer than its geometry")
    starts_m = np.array([[number(shape, "x"), number(shape, "y")] for each in shapes for shape in each])
    _check_extent(starts_m)
    middle_m = np.round((starts_m.min(axis=0) + starts_m.max(axis=0)) / 2, -3)
    return (float(middle_m[0]), float(middle_m[1])) if np.abs(starts_m).max() > _FAR_M else (0.0, 0.0)


def _check_extent(points_m: np.ndarray) -> None:
    if (extent_m := np.ptp(points_m, axis=0).max()) > MAX_EXTENT_M:
        raise ValueError(f"it is {extent_m / 1000:.4g} km across, and the limit is {MAX_EXTENT_M // 1000} km")


def _spans(road: Element) -> list[tuple[Element, np.ndarray]]:
    """Return each of a road's lane sections with its stations (N,), about 1 m apart."""
    elements, starts_m = in_order(road.findall("lanes/laneSection"), "s", None)
    length_m = number(road, "length")
    bounds_m = np.clip([*starts_m, length_m], 0, length_m)
    return [(element, spaced(*span_m, 1.0)) for element, span_m in zip(elements, pairwise(bounds_m), strict=True)]


def _bare_road(index: int, road: Element, origin_m: tuple[float, float]) -> Element:
    """Return a road's reference line alone, in a form that ``carla.Map`` reads correctly."""
    # carla.Map has no waypoint at the very end of a road, so the road is made 1 m longer.
    bare = Element("road", id=str(index), junction="-1", length=repr(number(road, "length") + 1))
    view = SubElement(bare, "planView")
    shapes = road.findall("planView/geometry")
    shapes, starts_m = in_order([each for each in shapes if number(each, "length") > 0] or shapes, "s", None)
    for geometry, start_m, next_m in zip(shapes, starts_m.tolist(), [*starts_m[1:], np.inf], strict=True):
        if next_m == start_m:
            continue
        values = {key: number(geometry, key) for key in ("s", "x", "y", "hdg", "length")}
        values.update(x=values["x"] - origin_m[0], y=values["y"] - origin_m[1], length=max(values["length"], 1e-6))
        values["s"] *= len(view) > 0  # The first geometry starts at station 0.
        SubElement(view, "geometry", {key: repr(value) for key, value in values.items()}).append(_shape(geometry))
    centre = SubElement(SubElement(SubElement(bare, "lanes"), "laneSection", s="0"), "center")
    SubElement(centre, "lane", id="0", type="none")
    return bare


def _shape(geometry: Element) -> Element:
    """Return a geometry's shape, simplified where the carla library would divide by a curvature of zero."""
    shape = next((child for child in geometry if child.tag in _SHAPE_NUMBERS), None)
    if shape is None:
        raise ValueError("a <geometry> has no known shape")
    tag, values = shape.tag, {key: number(shape, key) for key in _SHAPE_NUMBERS[shape.tag]}
    if tag == "spiral" and abs(values["curvStart"] - values["curvEnd"]) < _STRAIGHT_PER_M:
        tag, values = "arc", {"curvature": values["curvStart"]}
    if tag == "arc" and abs(values["curvature"]) < _STRAIGHT_PER_M:
        tag = "line"
    return Element(tag, {key: repr(value) for key, value in values.items()}, pRange=shape.get("pRange", "normalized"))


def _reference_poses(roads: list[Element], stations_m: list[np.ndarray], origin_m: tuple[float, float]) -> np.ndarray:
    """Return x, y and heading (N, 3) at all stations of all roads, in the file's right-handed axes."""
    bare = Element("OpenDRIVE")
    bare.extend([Element("header"), *(_bare_road(index, road, origin_m) for index, road in enumerate(roads))])
    arguments = ElementTree.tostring(bare).decode(), [each.tolist() for each in stations_m]
    try:
        in_carla = run_in_subprocess(f"{__package__}.carla_process:reference_poses", *arguments, timeout_s=_TIMEOUT_S)
    except ChildTimeoutError:
        raise ValueError(f"the carla library did not finish reading it in {_TIMEOUT_S} s") from None
    except ChildCrashError as error:
        raise ValueError(f"the carla library failed on it ({error})") from None
    poses = np.array(in_carla) * [1, -1, -np.pi / 180]
    if not np.isfinite(poses).all():
        raise ValueError("a road's geometry is not finite")
    _check_extent(poses[:, :2])
    return poses


def _sections(road: Element, spans: list[tuple[Element, np.ndarray]], poses: np.ndarray) -> list[LaneSection]:
    """Trace a road's lane sections. Its offset, elevation and superelevation are evaluated once for them all."""
    inside_m = np.concatenate([_inside_m(each_m) for _, each_m in spans])
    profiles = ("lanes/laneOffset", "elevationProfile/elevation", "lateralProfile/superelevation")
    table = np.column_stack([poses, *(cubics(road.findall(name), "s", inside_m) for name in profiles)])
    parts = np.split(table, np.cumsum([len(each_m) for _, each_m in spans])[:-1])
    return [_section(road, element, each_m, part) for (element, each_m), part in zip(spans, parts, strict=True)]


def _inside_m(stations_m: np.ndarray) -> np.ndarray:
    """Pull the last station just inside its section, since records that begin exactly there belong to the next."""
    return np.minimum(stations_m, max(stations_m[-1] - 1e-6, stations_m[0]))


def _section(road: Element, element: Element, stations_m: np.ndarray, table: np.ndarray) -> LaneSection:
    """Trace one section. ``table`` (N, 6) has the x, y, heading, lane offset, height and roll at each station."""
    x_m, y_m, heading, offset_m, height_m, roll = table.T
    found = {int(number(lane, "id")): lane for lane in element.findall("*/lane")}
    lanes = {key: found[key] for key in sorted(found, reverse=True) if key}
    if any(lane.find("width") is None and lane.find("border") is not None for lane in lanes.values()):
        raise ValueError(f"road {road.get('id')} gives a lane a <border>, and only <width> is supported")
    along_m = _inside_m(stations_m) - stations_m[0]
    widths_m = [cubics(lane.findall("width"), "sOffset", along_m).clip(0) for lane in lanes.values()]
    left_m = -np.cumsum([np.zeros(len(stations_m)), *widths_m], axis=0)
    left_m += offset_m - left_m[sum(key > 0 for key in lanes)]
    if not (np.abs(left_m).max() <= MAX_OFFSET_M and np.abs(height_m).max() <= MAX_HEIGHT_M):
        raise ValueError(f"road {road.get('id')} reaches over {MAX_OFFSET_M} m sideways or {MAX_HEIGHT_M} m up or down")
    leftward = np.column_stack([-np.sin(heading) * np.cos(roll), np.cos(heading) * np.cos(roll), np.sin(roll)])
    borders_m = np.column_stack([x_m, y_m, height_m]) + left_m[..., None] * leftward
    return LaneSection(road, element, stations_m, lanes, borders_m)
