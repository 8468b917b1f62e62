"""Keep the Traffic Manager from using a server's ready-made graph of the roads.

A graph that does not match its map's roads crashes the client, as Town03_Opt's does (CARLA issue 7210). Given an empty
file, the Traffic Manager works the graph out from the roads instead.
"""

import os
from contextlib import suppress
from pathlib import Path

import carla

from simgen.files.paths import cache_folder


def bypass_road_cache(client: carla.Client, map_name: str) -> None:
    """Make the client's copy of the graph empty. Call this after loading a map, before ``get_map`` downloads it.

    This applies only to layered (``_Opt``) maps. They are all small, whereas a large map's graph takes many minutes
    to work out, and a server does not tell which maps are large.
    """
    folder = cache_folder() / "carla"
    client.set_files_base_folder(str(folder))  # So that other programs' copies stay as they are.
    if not map_name.casefold().endswith("_opt"):
        return
    for name in client.get_required_files("TM", False):
        # The client would download an empty file again. A link to the null device stays empty.
        copy = Path(f"{folder}/{client.get_client_version()}/{name}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            copy.symlink_to(os.devnull)
