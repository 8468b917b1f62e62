"""List the worlds that come with simgen, for code that has only a stored world's name to go by."""

from simgen.worlds.carla.world import CarlaWorld
from simgen.worlds.streets.world import StreetWorld

WORLD_REVISIONS = {world.name: world.revision for world in (StreetWorld, CarlaWorld)}
