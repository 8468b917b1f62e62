"""The roads and the ground of a map."""

from simgen.worlds.builtin.roads.network import RoadNetwork
from simgen.worlds.builtin.roads.streets import plan_streets
from simgen.worlds.interface import MapInfo


def build_network(map_info: MapInfo) -> RoadNetwork:
    """The lanes alone, which is quick."""
    plan = plan_streets(map_info.name)
    return RoadNetwork(tuple(plan.lanes), plan.origin_m)
