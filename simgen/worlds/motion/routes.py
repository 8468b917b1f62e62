"""The routes that a rig follows, before any shake: round a loop, or about a subject."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy  # It loads `interpolate` at first use, which most clips are spared.
from scipy.ndimage import gaussian_filter1d

from simgen.worlds.modelling.polylines import interpolate, stations_m
from simgen.worlds.motion.aim import PITCH, YAW, world_from_rig
from simgen.worlds.motion.space import RigPath, Space
from simgen.worlds.motion.waves import Waves

Route = Callable[[np.ndarray], np.ndarray]
"""Times in seconds (...) to the six coordinates (..., 6) of ``aim``."""

_NODE_SPACING_M = 0.1
_MIN_NODES = 24
_CORNER_M = 0.25
_TURN_S = 1.2
"""Corners of a loop are smoothed over about this distance, and changes of heading over about this time."""
_SOFTNESS_M = 0.015
_WANDER_BAND_HZ = (0.04, 0.16)
_MAX_PACE = 8.0
"""A rig in a tight space keeps below its speed, since it would otherwise have to rattle from side to side."""


@dataclass(frozen=True)
class Bounds:
    """The box, between two corners (3,), that the rig's centre stays in."""

    low_m: np.ndarray
    high_m: np.ndarray

    def confine(self, points_m: np.ndarray) -> np.ndarray:
        """Move points (..., 3) into the box, smoothly. Those more than a few centimetres inside hardly move."""
        above, below = (points_m - self.low_m) / _SOFTNESS_M, (points_m - self.high_m) / _SOFTNESS_M
        return self.low_m + _SOFTNESS_M * (np.logaddexp(0, above) - np.logaddexp(0, below))


class Loop:
    """A closed line through points (N, 3), with its corners rounded off. It may go there and back along one line."""

    nodes_m: np.ndarray
    """(N, 3): evenly spaced points from the first corner on."""
    ahead: np.ndarray
    """(N, 3): the level direction of travel at each node. It is shorter where the loop turns sharply."""

    def __init__(self, corners_m: np.ndarray, is_rounded: bool = True) -> None:
        closed_m = np.vstack([corners_m, corners_m[:1]])
        along_m = stations_m(closed_m)
        count = max(round(along_m[-1] / _NODE_SPACING_M), _MIN_NODES)
        nodes_m = interpolate(np.arange(count) / count * along_m[-1], along_m, closed_m)
        corner_nodes = _CORNER_M / _NODE_SPACING_M
        self.nodes_m = gaussian_filter1d(nodes_m, corner_nodes, axis=0, mode="wrap") if is_rounded else nodes_m
        steps_m = (np.roll(self.nodes_m, -1, axis=0) - np.roll(self.nodes_m, 1, axis=0)) / 2
        self.ahead = steps_m * [1, 1, 0] / _NODE_SPACING_M
        self.length_m = max(float(np.linalg.norm(steps_m, axis=1).sum()), 0.5)

    def route(self, speed_m_s: float, facing: np.ndarray, start_m: float = 0.0) -> Route:
        """Go round and round. ``facing`` (N, 3) is the direction of view at each node, which is smoothed."""
        count = len(self.nodes_m)
        x, y, z = facing[np.arange(count + 1) % count].T
        yaw_rad = np.unwrap(np.arctan2(y, x))
        # A lap may add whole turns to the yaw. They are taken out, so that what is left is periodic.
        rad_per_node = (yaw_rad[-1] - yaw_rad[0]) / count
        angles = np.column_stack([yaw_rad - rad_per_node * np.arange(count + 1), np.arctan2(z, np.hypot(x, y)), 0 * z])
        turn_nodes = max(speed_m_s * _TURN_S, _CORNER_M) / _NODE_SPACING_M
        nodes = np.hstack([self.nodes_m, gaussian_filter1d(angles[:-1], turn_nodes, axis=0, mode="wrap")])
        spline = scipy.interpolate.BSpline(
            np.arange(-3.0, count + 4), nodes[np.arange(-1, count + 2) % count], 3, extrapolate="periodic"
        )
        nodes_per_m = count / self.length_m

        def route(t_s: np.ndarray) -> np.ndarray:
            node = (start_m + speed_m_s * t_s) * nodes_per_m
            coordinates = spline(node)
            coordinates[..., YAW] += rad_per_node * node
            return coordinates

        return route

    def bare_path(self, speed_m_s: float) -> RigPath:
        """Return the path of a steady rig that faces ahead."""
        route = self.route(speed_m_s, self.ahead)
        return lambda t_s: world_from_rig(route(np.asarray(t_s, float)))


def about_subject(space: Space, bounds: Bounds, speed_m_s: float, circling: bool, rng: np.random.Generator) -> Route:
    """Face the subject, and wander over the space's ranges of azimuth, elevation and distance.

    A rig that is ``circling`` goes round, or to and fro on an arc, and drifts only slowly in elevation and distance.
    """
    ranges = np.array([np.radians(space.azimuth_deg), np.radians(space.elevation_deg), space.distance_m])
    middle, half = ranges.mean(axis=1), np.ptp(ranges, axis=1) / 2
    # The sine of a drifting phase covers a range to its ends, and never leaves it.
    drift = Waves.in_band(rng, np.full(3, 0.05 if circling else 0.6), _WANDER_BAND_HZ, sines=3)
    phase_rad = rng.uniform(0, math.tau, 3)
    rad_s = rng.choice([-1, 1], 3) * rng.uniform(0.7, 1.3, 3) * ([0.4, 0.03, 0.02] if circling else 0.15)
    goes_round = half[0] >= math.pi - 1e-9
    if goes_round and not circling:
        drift = drift.scaled([0.5, 1, 1])

    # Straight above its subject a rig has no heading, so it aims a little beyond. A subject at the very edge of the
    # bounds is taken to be inside, where that offset cannot cancel the true direction.
    beyond_m = 0.01 * middle[2]
    subject_m = np.array(space.subject_m, float)
    inside_m = np.array([*bounds.confine(subject_m)[:2], subject_m[2]])
    target_m = inside_m if math.dist(inside_m, subject_m) < 5 * beyond_m else subject_m

    def at_unit_pace(t_s: np.ndarray) -> np.ndarray:
        phases = drift(t_s) + rad_s * t_s[..., None] + phase_rad
        azimuth, elevation, distance_m = (middle + half * np.sin(phases)).T
        azimuth = phases.T[0] if goes_round else azimuth
        cos, sin, level_m = np.cos(azimuth), np.sin(azimuth), distance_m * np.cos(elevation)
        eye_m = bounds.confine(subject_m + np.array([level_m * cos, level_m * sin, distance_m * np.sin(elevation)]).T)
        x_m, y_m, z_m = (target_m - eye_m).T
        x_m, y_m = x_m - beyond_m * cos, y_m - beyond_m * sin
        coordinates = np.zeros((*t_s.shape, 6))
        coordinates[..., :YAW] = eye_m
        coordinates.T[YAW], coordinates.T[PITCH] = np.arctan2(y_m, x_m), np.arctan2(z_m, np.hypot(x_m, y_m))
        return coordinates

    step_s = 0.5
    eyes_m = at_unit_pace(np.arange(0, 200, step_s))[:, :YAW]
    unit_m_s = np.linalg.norm(np.diff(eyes_m, axis=0), axis=1).mean() / step_s
    pace = min(speed_m_s / max(unit_m_s, 1e-9), _MAX_PACE)
    return lambda t_s: at_unit_pace(np.asarray(pace * t_s))
