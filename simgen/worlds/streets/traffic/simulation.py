"""Give the poses of all actors and of the camera rig at any time, by interpolating between the traffic's ticks."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from simgen.render.hinges import parent_poses
from simgen.scenario.clip import Clip
from simgen.scenario.script import Script
from simgen.worlds.motion.vehicle import VehicleMotion, settled_lean
from simgen.worlds.streets.town.town import Town
from simgen.worlds.streets.traffic.kernels.car_following import TRAVELLED, YAW
from simgen.worlds.streets.traffic.kernels.records import PERSON, TICK_S
from simgen.worlds.streets.traffic.scripting.stage import Replay
from simgen.worlds.streets.traffic.stepper import FIRST_TICK, Stepper

LOOK_BACK_S = 0.5  # The renderer asks for times out of order, so this much of the past is kept.
_ROUNDING_S = 1e-9
_POWERS = np.arange(4)
_BRAKING_M_S2, _STANDING_M_S = -0.7, 0.3
_LEAST_BRAKING_S = 0.6
"""Brake lights stay on this long, so that they do not blink with each correction of speed."""


@dataclass(frozen=True)
class TrafficState:
    world_from_actor: np.ndarray
    """float64 (A, 4, 4): x forward, y left, z up, from the ground under the centre. Vehicles pitch with the road."""
    travelled_m: np.ndarray
    """(A,): the distance covered, counted from a different number for each actor so that people are out of step."""
    speed_m_s: np.ndarray
    """(A,): each actor's speed along its path."""
    world_from_rig: np.ndarray
    """(4, 4): the pose of the camera array's centre, with OpenCV's camera axes."""
    present: int
    """The number of actors so far. The rest belong to a script, and have yet to appear."""
    braking: np.ndarray
    """bool (A,): whose brake lights would be on. Like ``aspects``, it changes only at a tick."""
    aspects: np.ndarray
    """(L,): the ``Aspect`` of each traffic light. It is empty in a clip without lamps."""


class TrafficStates(NamedTuple):
    """``TrafficState`` at several times. Each field has the times as a first axis."""

    coordinates: np.ndarray
    """(T, 5, A): x, y, z, yaw and pitch, in place of ``world_from_actor``."""
    travelled_m: np.ndarray
    speed_m_s: np.ndarray
    world_from_rig: np.ndarray
    present: list[int]
    braking: np.ndarray
    aspects: np.ndarray


class Traffic:
    """The camera vehicle (actor 0), other vehicles, people, and lastly those that a script spawns.

    They are stepped on a fixed clock, as far as asked. A cubic B-spline through the ticks keeps velocity and
    acceleration continuous.
    """

    kinds: tuple[str, ...]
    """A key of ``SIZES_M`` for each actor."""
    attributes: dict[str, Any]
    """A record of what a script did, for the shard."""

    def __init__(self, town: Town, clip: Clip, script: Script | None = None) -> None:
        self._stepper = stepper = Stepper(town, clip)
        self._replay = Replay(town, stepper, clip, script) if script else None
        self._spawns = self._replay.spawns if self._replay else []
        self.attributes = self._replay.attributes if self._replay else {}
        self.kinds = stepper.kinds + tuple(spawn.kind for spawn in self._spawns)
        self._motion = VehicleMotion(clip.mount, stepper.rng("shake"))
        self._lean_rad = np.zeros(2)
        # A displacement looks one label time ahead, and the next label time then looks back as far.
        ahead_s = min(1 / clip.label_rate_hz, clip.duration_us / 1e6) if clip.label_rate_hz else 0
        kept_ticks = round(LOOK_BACK_S / TICK_S) + math.ceil(ahead_s / TICK_S) + 2
        self._recent: deque[np.ndarray] = deque(maxlen=4)
        self._splines: deque[np.ndarray] = deque(maxlen=kept_ticks)
        self._brake_lights_s = np.zeros(len(self.kinds))
        self._lights: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=kept_ticks + 2)
        self._keep_tick()

    def at(self, t_s: float) -> TrafficState:
        """Return the state at any time that is at most ``LOOK_BACK_S`` before the latest time asked for.

        Before the first tick, motion is extrapolated at constant velocity, which is enough for the sensors to settle.
        """
        first = TrafficStates._make(field[0] for field in self.at_times(np.array([t_s], float)))
        return TrafficState(parent_poses(first.coordinates), *first[1:])  # type: ignore[arg-type]

    def at_times(self, times_s: np.ndarray) -> TrafficStates:
        """As ``at``, for times (T,)."""
        listed_s, actors = times_s.tolist(), len(self.kinds)
        by_tick = groupby(listed_s, lambda t_s: max(math.floor(t_s / TICK_S), FIRST_TICK + 1))
        pieces = [self._within_tick(tick, np.array([*group])) for tick, group in by_tick]
        values, speed_m_s, braking, aspects = (
            map(np.concatenate, zip(*pieces, strict=True)) if pieces[1:] else pieces[0]
        )
        now = values[:, :-2].reshape(len(values), -1, actors)
        vehicle_from_rig = self._motion.vehicle_from_rig(times_s, speed_m_s[:, 0], values[:, -2:])
        world_from_rig = parent_poses(now[:, :TRAVELLED, 0].T) @ vehicle_from_rig
        spawns_s = [spawn.tick * TICK_S for spawn in self._spawns]
        present = [actors - sum(at_s > max(t_s, 0) + _ROUNDING_S for at_s in spawns_s) for t_s in listed_s]
        moves = now[:, :TRAVELLED], now[:, TRAVELLED], speed_m_s
        return TrafficStates(*moves, world_from_rig, present, braking, aspects)

    def _within_tick(self, tick: int, times_s: np.ndarray) -> tuple[np.ndarray, ...]:
        """Evaluate one piece of the spline. Returns its values, and the speeds, brake lights and aspects.

        The values are the flattened snapshot, followed by the roll and pitch of the camera vehicle's body.
        """
        # A piece of the spline depends on the tick before it and the two after.
        while self._stepper.tick < tick + 2:
            self._step()
        age = self._stepper.tick - 2 - tick
        if age >= len(self._splines):
            raise ValueError(f"traffic at {times_s[0]} s is no longer known")
        coefficients, u = self._splines[-1 - age], times_s[:, None] / TICK_S - tick
        powers = np.maximum(u, 0) ** _POWERS
        values = powers @ coefficients
        if tick == FIRST_TICK + 1:
            values[:, :-2] += np.minimum(u, 0) * coefficients[1, :-2]
        speed_m_s = powers[:, :3] * (_POWERS[1:] / TICK_S) @ coefficients[1:, -2 - len(self.kinds) : -2]
        braking, aspects = (each[None].repeat(len(u), axis=0) for each in self._lights[-3 - age])
        return values, np.maximum(speed_m_s, 0), braking, aspects

    def _step(self) -> None:
        yaw = self._stepper.snapshot[YAW, 0]
        self._stepper.step()
        if self._replay:
            self._replay.step()
        camera = self._stepper.actors[0]
        leftward_m_s2 = camera["speed_m_s"] * (self._stepper.snapshot[YAW, 0] - yaw) / TICK_S
        # The drive begins under way, so the body has already settled.
        step_s = math.inf if len(self._recent) == 1 else TICK_S
        self._lean_rad = settled_lean(self._lean_rad, camera["acceleration_m_s2"], leftward_m_s2, step_s)
        if len(self._recent) == 1:
            self._recent[0][-2:] = self._lean_rad
        self._keep_tick()

    def _keep_tick(self) -> None:
        """Add a piece of the spline. It is computed from differences, so that a standing actor is exactly still."""
        stepper = self._stepper
        actors, left_s = stepper.actors, self._brake_lights_s
        left_s -= TICK_S
        brakes = (actors["acceleration_m_s2"] < _BRAKING_M_S2) | (actors["speed_m_s"] < _STANDING_M_S)
        left_s[np.flatnonzero(brakes & (actors["group"] != PERSON))] = _LEAST_BRAKING_S
        self._lights.append((left_s > 0, stepper.signals.aspects))
        waiting = [spawn.pose_before(stepper.tick) for spawn in self._spawns if spawn.tick > stepper.tick]
        self._recent.append(np.concatenate([np.column_stack([stepper.snapshot, *waiting]).ravel(), self._lean_rad]))
        if len(self._recent) == self._recent.maxlen:
            a, b, c = np.diff(self._recent, axis=0)
            coefficients = [self._recent[1] + (b - a) / 6, (a + b) / 2, (b - a) / 2, (a - 2 * b + c) / 6]
            self._splines.append(np.array(coefficients))
