"""A script that traces reference lines with ``carla.Map``: ``carla_process.py FOLDER``.

It runs in a process of its own, because the library prints to the terminal and aborts on some input.
"""

import json
import sys
from pathlib import Path

import carla


def main(folder: Path) -> None:
    """Read ``roads.xodr`` and each road's ``stations.json``; write x, y and yaw, in CARLA's axes, to ``poses.json``."""
    town = carla.Map("roads", (folder / "roads.xodr").read_text())
    poses = []
    for road, stations_m in enumerate(json.loads((folder / "stations.json").read_text())):
        transforms = (town.get_waypoint_xodr(road, 0, station_m).transform for station_m in stations_m)
        poses += [(each.location.x, each.location.y, each.rotation.yaw) for each in transforms]
    (folder / "poses.json").write_text(json.dumps(poses))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
