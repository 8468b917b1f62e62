"""Trace the reference lines of roads with ``carla.Map``.

Only a child process imports this, because the library prints to the terminal and aborts on some input.
"""

import carla


def reference_poses(xodr: str, stations_m: list[list[float]]) -> list[tuple[float, float, float]]:
    """Return x, y (metres) and yaw (degrees), in CARLA's left-handed axes, at each station of each road in turn."""
    town = carla.Map("roads", xodr)
    poses = []
    for road, road_stations_m in enumerate(stations_m):
        transforms = (town.get_waypoint_xodr(road, 0, station_m).transform for station_m in road_stations_m)
        poses += [(each.location.x, each.location.y, each.rotation.yaw) for each in transforms]
    return poses
