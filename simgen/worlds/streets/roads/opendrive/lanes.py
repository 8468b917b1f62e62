"""Find the driving lanes of an OpenDRIVE file, connect them, and give them speed limits."""

from collections.abc import Iterator
from itertools import product
from xml.etree.ElementTree import Element

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from simgen.worlds.modelling.polylines import resample, stations_m
from simgen.worlds.streets.roads.network import Lane
from simgen.worlds.streets.roads.opendrive.reader import LaneSection, in_order, number

DRIVING = {"driving", "entry", "exit", "onRamp", "offRamp", "connectingRamp", "mwyEntry", "mwyExit", "slipLane"}
_M_S_PER_UNIT = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704}
_DEFAULT_SPEED_M_S = 11.0
_TOWN_SPEED_M_S = 14.0
_TOP_SPEED_M_S = 30.0
_SHORTEST_M = 0.3  # Shorter lanes are absorbed by their neighbours.
_WIDEST_GAP_M = 3.0  # Linked lanes whose ends miss each other by less than this are joined.
_WELD_M = 15.0  # The length of lane over which such a gap is closed.
_START, _END = 0, -1

LaneKey = tuple[int, int, int]
"""The index of a road, that of a section in it, and a lane's number."""
LaneEnd = tuple[LaneKey, int]
"""One end of a lane, at the ``_START`` or the ``_END`` of its section."""


def driving_lanes(root: Element, roads: list[list[LaneSection]]) -> list[Lane]:
    """Return the driving lanes of all sections, each ending exactly where its successors begin."""
    lines_m = {
        (road, place, lane): line_m
        for road, sections in enumerate(roads)
        for place, section in enumerate(sections)
        for lane, kind, line_m in section.lane_lines()
        if kind in DRIVING and line_m[:, 3].max() > 0
    }
    section_of = {key: roads[key[0]][key[1]] for key in lines_m}
    forward = {key: section.runs_forward(key[2]) for key, section in section_of.items()}
    onward: dict[LaneKey, set[LaneKey]] = {key: set() for key in lines_m}
    for contact in _contacts(root, roads):
        for (source, leaves), (target, enters) in (contact, contact[::-1]):
            if source in lines_m and target in lines_m:
                touching = np.linalg.norm(lines_m[source][-1, :3] - lines_m[target][0, :3]) < _WIDEST_GAP_M
                if touching and forward[source] == (leaves == _END) and forward[target] == (enters == _START):
                    onward[source].add(target)
    kept = [key for key, line_m in lines_m.items() if stations_m(line_m)[-1] >= _SHORTEST_M]
    index = {key: place for place, key in enumerate(kept)}
    successors = [_next_kept(key, onward, index) for key in kept]
    welded_m = _welded([lines_m[key] for key in kept], successors)
    speeds_m_s = _inherit_speed_limits([_speed_m_s(section_of[key], key[2]) for key in kept], successors)
    names = sorted({section.road.attrib["junction"] for section in section_of.values() if section.in_junction})
    junctions = {name: place for place, name in enumerate(names)}
    lanes = []
    for key, line_m, following, speed_m_s in zip(kept, welded_m, successors, speeds_m_s, strict=True):
        step = 1 if forward[key] else -1
        left, right = (index.get((key[0], key[1], key[2] + side * step), -1) for side in (1, -1))
        junction = junctions.get(section_of[key].road.get("junction", "-1"), -1)
        lanes.append(Lane(line_m[:, :3].copy(), line_m[:, 3].copy(), following, speed_m_s, junction, left, right))
    return lanes


def _contacts(root: Element, roads: list[list[LaneSection]]) -> Iterator[tuple[LaneEnd, LaneEnd]]:
    """Yield each pair of lane ends that a link may refer to. The caller keeps those that really touch."""
    by_id = {sections[0].road.get("id"): road for road, sections in enumerate(roads)}

    def lane_ends(road_id: str | None, contact_point: str | None, lane: float) -> list[LaneEnd]:
        if road_id not in by_id:
            return []
        road = by_id[road_id]
        both = {"start": ((road, 0, int(lane)), _START), "end": ((road, len(roads[road]) - 1, int(lane)), _END)}
        return [both[contact_point]] if contact_point in both else list(both.values())

    for road, sections in enumerate(roads):
        for place, section in enumerate(sections):
            for tag, end, step in (("predecessor", _START, -1), ("successor", _END, 1)):
                beyond = section.road.find(f"link/{tag}[@elementType='road']")
                for lane, element in section.lanes.items():
                    here = (road, place, lane), end
                    for other in (number(link, "id") for link in element.findall(f"link/{tag}")):
                        if 0 <= place + step < len(sections):
                            yield here, ((road, place + step, int(other)), _START + _END - end)
                        elif beyond is not None:
                            others = lane_ends(beyond.get("elementId"), beyond.get("contactPoint"), other)
                            yield from product([here], others)
    for connection in root.findall("junction/connection"):
        target = connection.get("connectingRoad") or connection.get("linkedRoad")
        for link in connection.findall("laneLink"):
            for here in lane_ends(connection.get("incomingRoad"), None, number(link, "from")):
                yield from product([here], lane_ends(target, connection.get("contactPoint"), number(link, "to")))


def _next_kept(key: LaneKey, onward: dict[LaneKey, set[LaneKey]], index: dict[LaneKey, int]) -> tuple[int, ...]:
    """Return the numbers of a lane's successors. A lane too short to keep is replaced by its own successors."""
    seen, pending = set(onward[key]), list(onward[key])
    while pending:
        if (other := pending.pop()) not in index:
            pending += onward[other] - seen
            seen |= onward[other]
    return tuple(sorted(index[other] for other in seen if other in index))


def _welded(lines_m: list[np.ndarray], successors: list[tuple[int, ...]]) -> list[np.ndarray]:
    """Bend the lines (N, 4) so that joined ends coincide, and space their points evenly."""
    joints = DisjointSet((lane, end) for lane in range(len(lines_m)) for end in (_START, _END))
    for lane, following in enumerate(successors):
        for other in following:
            joints.merge((lane, _END), (other, _START))
    welded_m = []
    for lane, line_m in enumerate(lines_m):
        ends_m = [
            np.array([lines_m[other][end] for other, end in sorted(joints.subset((lane, own)))])
            for own in (_START, _END)
        ]
        # Ends are weighted by their width squared, so a lane that tapers to nothing moves to meet the others.
        joints_m = np.array([np.average(each[:, :3], axis=0, weights=each[:, 3] ** 2 + 1e-9) for each in ends_m])
        moved_m = line_m.copy()
        along_m = stations_m(line_m)
        shares = 1 - np.column_stack([along_m, along_m[-1] - along_m]) / min(along_m[-1], _WELD_M)
        moved_m[:, :3] += shares.clip(0) @ (joints_m - line_m[[_START, _END], :3])
        welded_m.append(resample(moved_m))
    return welded_m


def _speed_m_s(section: LaneSection, lane: int) -> float | None:
    """Return the file's speed limit for a lane, if any, capped at what suits a road with or without pavements."""
    middle_m = section.stations_m.mean()
    kinds, starts_m = in_order(section.road.findall("type"), "s")
    kinds = kinds[: np.searchsorted(starts_m, middle_m, "right")]
    own, starts_m = in_order(section.lanes[lane].findall("speed"), "sOffset")
    own = own[np.searchsorted(starts_m, starts_m[0], "right") - 1 :] if own else []  # The limit at the lane's start.
    records = [*own, *(kinds[-1].findall("speed") if kinds else [])]
    if not records or records[0].get("max") == "undefined":
        return None
    unit = records[0].get("unit", "m/s")
    if unit not in _M_S_PER_UNIT:
        raise ValueError(f"a <speed> has the unknown unit {unit!r}")
    limit_m_s = np.inf if records[0].get("max") == "no limit" else number(records[0], "max") * _M_S_PER_UNIT[unit]
    in_town = any(each.get("type") == "sidewalk" for each in section.lanes.values())
    return min(limit_m_s, _TOWN_SPEED_M_S if in_town else _TOP_SPEED_M_S) if limit_m_s > 0 else None


def _inherit_speed_limits(speeds_m_s: list[float | None], successors: list[tuple[int, ...]]) -> list[float]:
    """Give each lane without a limit the lowest limit of the lanes that lead to it."""
    spread = {lane: speed for lane, speed in enumerate(speeds_m_s) if speed}
    for source in sorted(spread, key=spread.__getitem__):
        pending = list(successors[source])
        while pending:
            if (lane := pending.pop()) not in spread:
                spread[lane] = spread[source]
                pending += successors[lane]
    return [spread.get(lane, _DEFAULT_SPEED_M_S) for lane in range(len(speeds_m_s))]
