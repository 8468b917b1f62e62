"""One loaded map, with its actors, weather and clock."""

import math

import numpy as np

from tests.carla_server.actors import Actor, Vehicle, Walker
from tests.carla_server.boxes import Boxes, matrix, overlap
from tests.carla_server.cameras import Camera
from tests.carla_server.drawing import Scene

WEATHER = {
    "cloudiness": 10.0, "precipitation": 0.0, "precipitation_deposits": 0.0, "wind_intensity": 10.0,
    "sun_azimuth_angle": 300.0, "sun_altitude_angle": 45.0, "fog_density": 2.0, "fog_distance": 0.75,
    "fog_falloff": 0.125, "wetness": 0.0, "scattering_intensity": 1.0, "mie_scattering_scale": 0.03125,
    "rayleigh_scattering_scale": 0.03125, "dust_storm": 0.0,
}  # fmt: skip
COLLISION = "Spawn failed because of collision at spawn position"
_KINDS = {"vehicle.": Vehicle, "walker.": Walker, "sensor.camera.": Camera, "": Actor}
_FIXTURES = ("spectator", "traffic.speed_limit.30", "traffic.unknown", "static.prop.mesh")
_START_S = 3.217
_TILE_TICKS = 3  # how long a large map's tiles take to load
_NIGHT_LIGHT = 0.02


class Refusal(Exception):
    """What a real server answers with an error."""


class Episode:
    def __init__(self, number, town, ids):
        self.id, self.town, self._ids = number, town, ids
        self.time_s = _START_S
        self.weather = dict(WEATHER)
        self.fixtures = [Actor(next(ids), [0, name, []], [[0, 0, 0], [0, 0, 0]]) for name in _FIXTURES]
        self.spectator = self.fixtures[0]
        self.actors = {actor.id: actor for actor in self.fixtures}
        self._ticks_with_tiles = 0
        self.labels_pass_glass = False
        self.draw_distance_m = town.draw_distance_m

    def find(self, number, kind=Actor):
        if number not in self.actors:
            raise Refusal(f"Actor could not be found in the registry. Actor Id: {number}")
        if not isinstance(self.actors[number], kind):
            raise Refusal(f"Actor type mismatch. Actor Id: {number}")
        return self.actors[number]

    def all(self, kind):
        return [actor for actor in self.actors.values() if isinstance(actor, kind)]

    def spawn(self, description, transform, parent):
        kind = next(kind for prefix, kind in _KINDS.items() if description[1].startswith(prefix))
        actor = kind(next(self._ids), description, transform, parent)
        actor.ground_m = self.town.altitude_m
        if kind in (Vehicle, Walker) and (self._in_scenery(actor) or self.touching(actor)):
            raise Refusal(COLLISION)
        self.actors[actor.id] = actor
        return actor

    def _in_scenery(self, actor):
        pose, scenery = actor.box_pose(), self.town.scenery
        near = np.linalg.norm(scenery.pose[:, :2, 3] - pose[:2, 3], axis=1) < 17
        return pose[2, 3] < actor.ground_m + actor.half_m[2] - 0.05 or any(
            overlap(pose, actor.half_m, *box) for box in zip(scenery.pose[near], scenery.half_m[near], strict=True)
        )

    def touching(self, actor):
        """The other actors that it runs into."""
        near = [other for other in self.actors.values() if other.tag and math.dist(other.location, actor.location) < 11]
        return [
            other
            for other in near
            if other is not actor and overlap(actor.box_pose(), actor.half_m, other.box_pose(), other.half_m)
        ]

    def tick(self, step_s, settings):
        self.time_s += step_s
        if self.town.large:
            self._stream_tiles(settings)
        for actor in self.actors.values():
            actor.tick(step_s)

    def _stream_tiles(self, settings):
        """A large map exists only around the hero, or failing that the spectator."""
        egos = [vehicle for vehicle in self.all(Vehicle) if vehicle.hero][:1]
        egos = egos or [self.spectator] * settings["spectator_as_ego"]

        def within(distance_m, place):
            return any(math.dist(ego.location[:2], place[:2]) < distance_m for ego in egos)

        for actor in self.all((Vehicle, Walker)):
            actor.dormant = not within(settings["actor_active_distance"], actor.location)
        loading = within(settings["tile_stream_distance"] + 100, self.town.centre)
        self._ticks_with_tiles = (self._ticks_with_tiles + 1) * loading

    def scene(self):
        if self.town.large and self._ticks_with_tiles <= _TILE_TICKS:
            return Scene(None, Boxes.of([]))
        rows = []
        for actor in self.actors.values():
            for centre_m, half_m, colour in [] if actor.dormant else actor.parts():
                offset = matrix(centre_m, (0, 0, 0))
                rows.append((actor.pose @ offset, actor.pose_before @ offset, half_m, colour, actor.tag, actor.id))
        return Scene(self.town, self.town.scenery.joined(Boxes.of(rows)), self.draw_distance_m)

    def light(self):
        """About 1 by day, and far less at night."""
        sun = max(math.sin(math.radians(self.weather["sun_altitude_angle"] + 6)), 0) ** 0.5
        return _NIGHT_LIGHT + 1.1 * sun * (1 - 0.005 * self.weather["cloudiness"])
