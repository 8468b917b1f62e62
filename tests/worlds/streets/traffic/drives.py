"""Small towns to drive in, and measurements that know nothing of how traffic works."""

import numpy as np
import shapely

from simgen.rig import Rig
from simgen.scenario.clip import Clip, Mount, TrafficLoad
from simgen.worlds.streets.actor_sizes import SIZES_M
from simgen.worlds.streets.roads.network import Lane, RoadNetwork
from simgen.worlds.streets.town.town import Town

CLIP_DEFAULTS = {
    "name": "clip",
    "map": "test",
    "split": "train",
    "region": 0,
    "seed": 0,
    "duration_us": 60_000_000,
    "rig": Rig(1, 1, 64, 48, 70.0, 0.05),
    "threshold_pos": 0.1,
    "threshold_neg": 0.1,
}


def clip(vehicles=1.0, walkers=1.0, speed_m_s=None, mount=None, **fields):
    load = TrafficLoad(vehicles, walkers, speed_m_s)
    return Clip(**CLIP_DEFAULTS | fields, traffic=load, mount=mount or Mount())


def line(*corners):
    """Points (N, 3) about 1 m apart through ``corners``."""
    way = shapely.LineString([(*corner, 0.0)[:3] for corner in corners])
    shares = np.linspace(0, 1, max(round(way.length), 1) + 1)
    return shapely.get_coordinates(shapely.line_interpolate_point(way, shares, normalized=True), include_z=True)


def lane(centre_m, successors=(), limit_m_s=14.0, width_m=3.5, junction=-1):
    return Lane(centre_m, np.full(len(centre_m), width_m), tuple(successors), limit_m_s, junction)


def town(lanes, walkways=(), crossings=(), vehicles_per_km=15.0, walkers_per_km=40.0):
    network = lanes if isinstance(lanes, RoadNetwork) else RoadNetwork(tuple(lanes))
    return Town(network, None, tuple(walkways), np.reshape(crossings, (-1, 2, 3)), vehicles_per_km, walkers_per_km)


def record(traffic, duration_s, step_s=0.25):
    """Poses (T, A, 4, 4) and speeds (T, A)."""
    states = [traffic.at(t) for t in np.arange(0, duration_s + step_s / 2, step_s)]
    return np.array([state.world_from_actor for state in states]), np.array([state.speed_m_s for state in states])


def footprints(kinds, poses):
    """A shapely polygon for each of ``poses`` (N, 4, 4)."""
    corners = (
        np.array([SIZES_M[kind] for kind in kinds])[:, None] * [[1, 1, 0], [1, -1, 0], [-1, -1, 0], [-1, 1, 0]] / 2
    )
    return shapely.polygons((corners @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3])[..., :2])


def collisions(kinds, poses):
    """Every (step, actor, actor) at which two bodies meet."""
    height_m = np.array([SIZES_M[kind][2] for kind in kinds])
    found = []
    for step, now in enumerate(poses):
        bodies, z = footprints(kinds, now), now[:, 2, 3]
        a, b = shapely.STRtree(bodies).query(bodies, "intersects")
        meet = (a < b) & (z[a] < z[b] + height_m[b]) & (z[b] < z[a] + height_m[a])
        found += [(step, int(i), int(j)) for i, j in zip(a[meet], b[meet], strict=True)]
    return found


def longest_wait_s(speeds, step_s=0.25):
    """(A,): the longest time for which each actor stood."""
    wait = longest = np.zeros(speeds.shape[1])
    for now in speeds:
        wait = (wait + step_s) * (now < 0.1)
        longest = np.maximum(longest, wait)
    return longest


def yaw(poses):
    return np.unwrap(np.arctan2(poses[..., 1, 0], poses[..., 0, 0]), axis=0)
