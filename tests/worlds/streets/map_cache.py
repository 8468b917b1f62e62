"""Whole maps, each built once for all the tests that only look at it."""

from joblib import Memory

from simgen.worlds.interface import MapInfo
from simgen.worlds.streets.roads.build import build_ground
from simgen.worlds.streets.town.build import town_on_ground
from simgen.worlds.streets.town.styles import MIXED, STYLES
from simgen.worlds.streets.world import StreetWorld


def _info(name):
    return StreetWorld().find_map(name) if isinstance(name, str) else MapInfo(name.stem, "train", "", name)


def _town(info, ground):
    return town_on_ground(info.name, ground(info), MIXED if info.xodr else STYLES[info.name])


class MapCache:
    """Maps are kept on disk, so that all workers share them. ``name`` is a map's, or the path of an .xodr file."""

    def __init__(self, folder):
        memory = Memory(folder, verbose=0)
        self._ground, self._town = memory.cache(build_ground), memory.cache(_town, ignore=["ground"])

    def ground(self, name):
        return self._ground(_info(name))

    def town(self, name):
        return self._town(_info(name), self._ground)
