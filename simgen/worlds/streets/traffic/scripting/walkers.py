"""Walk a script's people along straight lines. They hold a claim like anyone else, but the kernels do not move them."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from simgen.worlds.modelling.polylines import interpolate
from simgen.worlds.streets.traffic.kernels.car_following import TRAVELLED, YAW, X, Z
from simgen.worlds.streets.traffic.kernels.records import NODE, TICK_S
from simgen.worlds.streets.traffic.population import new_actors
from simgen.worlds.streets.traffic.scripting.manoeuvres import take_right_of_way
from simgen.worlds.streets.traffic.stepper import Stepper

_ACCELERATION_M_S2 = 3.0
_TURNING_RAD_S = 5.0
_SETS_OFF_WITHIN_RAD = 0.8  # A person turns on the spot until facing this close to the direction of travel.
_KERB_SMOOTHING_POINTS = 0.7  # The standard deviation of the Gaussian that smooths the step at a kerb.
_BOX_HALF_M = 0.65
"""Half the side of a square that contains a person facing in any direction, up to half a step from its node."""


class Walker:
    """A script's person, who stands at the end of ``way_m`` (N, 3) or is walking there."""

    def __init__(self, number: int, way_m: np.ndarray, pose: np.ndarray) -> None:
        self.number, self.speed_m_s = number, 0.0
        self._pose, self._wanted_m_s = pose, 0.0
        self._follow(way_m)

    @property
    def is_walking(self) -> bool:
        return self._done_m < self._length_m

    def walk(self, stepper: Stepper, way_m: np.ndarray, speed_m_s: float) -> bool:
        actor, route = _claim(stepper, way_m)
        if not take_right_of_way(stepper, self.number, actor, route, len(way_m) - 1):
            return False
        stepper.actors[self.number], stepper.routes[self.number] = actor[0], route[0]
        self._wanted_m_s = speed_m_s
        self._follow(way_m)
        return True

    def step(self, stepper: Stepper) -> None:
        """Move on by one tick. Call it after ``Stepper.step``, whose pose for this actor it overwrites."""
        if self.is_walking:
            self._advance()
        progress = self._done_m / max(self._length_m, 1e-9) * (len(self._way_m) - 1)
        self._pose[X : Z + 1] = interpolate(progress, np.arange(len(self._way_m)), self._way_m)
        stepper.actors[self.number]["progress"], stepper.snapshot[:, self.number] = progress, self._pose

    def _follow(self, way_m: np.ndarray) -> None:
        self._way_m, self._done_m = way_m.copy(), 0.0
        self._way_m[:, 2] = gaussian_filter1d(way_m[:, 2], _KERB_SMOOTHING_POINTS, mode="nearest")
        self._length_m = math.dist(way_m[0, :2], way_m[-1, :2])

    def _advance(self) -> None:
        dx, dy, _ = self._way_m[-1] - self._way_m[0]
        turn_rad = math.remainder(math.atan2(dy, dx) - self._pose[YAW], math.tau)
        self._pose[YAW] += np.clip(turn_rad, -_TURNING_RAD_S * TICK_S, _TURNING_RAD_S * TICK_S)
        left_m = self._length_m - self._done_m
        fastest_m_s = self.speed_m_s + _ACCELERATION_M_S2 * TICK_S if abs(turn_rad) < _SETS_OFF_WITHIN_RAD else 0.0
        self.speed_m_s = min(self._wanted_m_s, fastest_m_s, math.sqrt(2 * _ACCELERATION_M_S2 * left_m))
        self._pose[TRAVELLED] += min(self.speed_m_s * TICK_S, left_m)
        self._done_m = min(self._done_m + self.speed_m_s * TICK_S, self._length_m)
        self.speed_m_s *= self.is_walking


def spawn_walker(stepper: Stepper, spot_m: np.ndarray, yaw_rad: float) -> Walker | None:
    actor, route = _claim(stepper, spot_m[None])
    if not take_right_of_way(stepper, -1, actor, route, 0):
        return None
    pose = np.array([*spot_m, yaw_rad, 0.0, 0.0])
    return Walker(stepper.add("person", actor, route, pose), spot_m[None], pose)


def _claim(stepper: Stepper, way_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an ``ACTOR`` (1,) and its route (1, ring) along ``way_m``. At zero speed, the kernels leave it alone."""
    actor = new_actors(["person"], np.zeros(1), stepper.rng("walker"))
    route = np.zeros((1, stepper.routes.shape[1]), NODE)
    assert len(way_m) <= route.shape[1], "the ring buffers must hold the longest walk"
    route["x"], route["y"], route["z"] = way_m[np.minimum(np.arange(route.shape[1]), len(way_m) - 1)].T
    route["cos"], route["half_length"], route["half_width"], route["may_stop"] = 1, _BOX_HALF_M, _BOX_HALF_M, True
    actor["progress"], actor["placed"], actor["pause_s"] = 0, True, 0
    actor["step_m"] = max(actor["step_m"][0], np.linalg.norm(np.diff(way_m, axis=0), axis=1).max(initial=0))
    actor["length_m"] = 2 * _BOX_HALF_M
    actor["posed"] = actor["traced"] = 2 * route.shape[1]
    return actor, route
