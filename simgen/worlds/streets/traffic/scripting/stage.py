"""Run a scenario script in the built-in traffic.

The script runs once, on a copy of the traffic, before anything is drawn. That finds its errors and the actors that it
spawns, whose meshes the renderer needs from the start. The clip then replays the commands that took effect.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simgen.scenario.clip import Clip
from simgen.scenario.script import Script
from simgen.worlds.directing import EGO, Place, ScriptRun, Side, VehicleKind
from simgen.worlds.streets.town.town import Town
from simgen.worlds.streets.traffic.kernels.car_following import TRAVELLED, YAW, X, Z
from simgen.worlds.streets.traffic.kernels.records import TICK_S
from simgen.worlds.streets.traffic.scripting import manoeuvres
from simgen.worlds.streets.traffic.scripting.walkable import WalkableGround
from simgen.worlds.streets.traffic.scripting.walkers import Walker, spawn_walker
from simgen.worlds.streets.traffic.stepper import Stepper

_TICK_US = round(TICK_S * 1e6)
_LANE_GAP_M = 5.5
"""Lanes further apart than this belong to different roads."""
_EDGE_M = 2.6
"""The distance from the middle of the outermost lane to where a person waits to cross."""
_RUN_IN_TICKS = 4
"""The number of ticks on which the cubic B-spline's pose at any one time depends."""


@dataclass(frozen=True)
class Spawn:
    """The kind, time, pose and speed with which a script's actor appears."""

    kind: str
    tick: int
    pose: np.ndarray
    """The actor's column (6,) of the snapshot at the tick when it appears."""
    speed_m_s: float

    def pose_before(self, tick: int) -> np.ndarray:
        """Return the pose that the actor would have had at an earlier tick, so that it appears already moving."""
        pose, back_m = self.pose.copy(), min(self.tick - tick, _RUN_IN_TICKS) * TICK_S * self.speed_m_s
        pose[[X, X + 1, TRAVELLED]] -= back_m * np.array([math.cos(pose[YAW]), math.sin(pose[YAW]), 1])
        return pose


class StreetStage:
    """Carries out a script's commands on a ``Stepper``. A script's actor n > 0 is the n-th that it spawned."""

    carla_world = None

    def __init__(self, town: Town, stepper: Stepper) -> None:
        self._town, self._stepper = town, stepper
        self._numbers, self._usual = [0], {0: stepper.actors[0].copy()}
        self._walkers: dict[int, Walker] = {}
        self._lane_change_ends: dict[int, int] = {}
        self.spawns: list[Spawn] = []
        self.commands: defaultdict[int, list[tuple[Callable[..., Any], tuple[Any, ...]]]] = defaultdict(list)
        """For each tick, the methods that changed something, with their arguments."""

    def position(self, actor: int) -> Place:
        return self._reported(self._stepper.snapshot[X : Z + 1, self._numbers[actor]])

    def speed_m_s(self, actor: int) -> float:
        if actor in self._walkers:
            return float(self._walkers[actor].speed_m_s)
        return float(self._stepper.actors[self._numbers[actor]]["speed_m_s"])

    def place(self, ahead_m: float, left_m: float) -> Place | None:
        found = self._on_route(ahead_m)
        return found and self._reported(self._beside(*found, left_m))

    def crossing(self, ahead_m: float) -> tuple[Place, Place] | None:
        if not (found := self._on_route(ahead_m)):
            return None
        roads, offset = self._stepper.roads, self._stepper.roads.seen_from(found[0])
        abreast = (np.abs(offset.real) < 1) & (np.abs(roads.centre_m[:, 2] - found[1][2]) < 1)
        lefts_m = np.sort(offset.imag[abreast])
        groups = np.split(lefts_m, 1 + np.flatnonzero(np.diff(lefts_m) > _LANE_GAP_M))
        right_m, left_m = next((group[0], group[-1]) for group in groups if group[-1] >= 0)
        if roads.keep_clear[abreast & (offset.imag >= right_m) & (offset.imag <= left_m)].any():
            return None
        way_m = self._ground.way(self._beside(*found, right_m - _EDGE_M), self._beside(*found, left_m + _EDGE_M))
        return None if way_m is None else (self._reported(way_m[0]), self._reported(way_m[-1]))

    def spawn_vehicle(self, kind: VehicleKind, ahead_m: float, lane: int, speed_m_s: float) -> int | None:
        if not (found := self._on_route(ahead_m)):
            return None
        point: int | None = found[0]
        for _ in range(abs(lane)):
            point = None if point is None else manoeuvres.lane_beside(self._stepper, point, 1 if lane > 0 else -1)
        body = "hatchback" if kind == "car" else kind
        number = None if point is None else manoeuvres.spawn_vehicle(self._stepper, body, point, found[1], speed_m_s)
        if number is None:
            return None
        self._usual[number] = self._stepper.actors[number].copy()
        manoeuvres.command_speed(self._stepper, number, speed_m_s)
        self._record(StreetStage.spawn_vehicle, kind, ahead_m, lane, speed_m_s)
        return self._add_spawn(number, speed_m_s)

    def spawn_person(self, place: Place, facing: Place) -> int | None:
        way_m = self._ground.way(self._local_m(place), self._local_m(place))
        yaw_rad = math.atan2(facing.y_m - place.y_m, facing.x_m - place.x_m)
        if way_m is None or not (walker := spawn_walker(self._stepper, way_m[0], yaw_rad)):
            return None
        self._walkers[len(self._numbers)] = walker
        self._record(StreetStage.spawn_person, place, facing)
        return self._add_spawn(walker.number, 0.0)

    def set_speed(self, actor: int, speed_m_s: float | None) -> None:
        number = self._numbers[actor]
        if speed_m_s is None:
            manoeuvres.release(self._stepper, number, self._usual[number])
        else:
            manoeuvres.command_speed(self._stepper, number, speed_m_s)
        self._record(StreetStage.set_speed, actor, speed_m_s)

    def brake(self, actor: int) -> None:
        manoeuvres.command_speed(self._stepper, self._numbers[actor], 0.0, hard=True)
        self._record(StreetStage.brake, actor)

    def change_lane(self, actor: int, side: Side) -> bool:
        if self.is_busy(actor):
            return False
        if (end := manoeuvres.change_lane(self._stepper, self._numbers[actor], 1 if side == "left" else -1)) is None:
            return False
        self._lane_change_ends[actor] = end
        self._record(StreetStage.change_lane, actor, side)
        return True

    def walk_to(self, actor: int, place: Place, speed_m_s: float) -> bool:
        way_m = self._ground.way(self._local_m(self.position(actor)), self._local_m(place))
        if way_m is None or not self._walkers[actor].walk(self._stepper, way_m, speed_m_s):
            return False
        self._record(StreetStage.walk_to, actor, place, speed_m_s)
        return True

    def is_busy(self, actor: int) -> bool:
        if actor in self._walkers:
            return self._walkers[actor].is_walking
        return bool(self._stepper.actors[self._numbers[actor]]["progress"] < self._lane_change_ends.get(actor, 0))

    def update(self) -> None:
        for walker in self._walkers.values():
            walker.step(self._stepper)

    @cached_property
    def _ground(self) -> WalkableGround:
        return WalkableGround(self._town.mesh)

    def _record(self, method: Callable[..., Any], *arguments: Any) -> None:
        self.commands[self._stepper.tick].append((method, arguments))

    def _add_spawn(self, number: int, speed_m_s: float) -> int:
        stepper = self._stepper
        self.spawns.append(Spawn(stepper.kinds[number], stepper.tick, stepper.snapshot[:, number].copy(), speed_m_s))
        self._numbers.append(number)
        return len(self._numbers) - 1

    def _on_route(self, ahead_m: float) -> tuple[int, np.ndarray] | None:
        """Return the lane point that is this far along the camera vehicle's route, and the exact spot (3,) near it."""
        ego, route, roads = self._stepper.actors[EGO], self._stepper.routes[EGO], self._stepper.roads
        progress = ego["progress"] + max(ahead_m, 0) / ego["step_m"]
        node = route[int(progress) % len(route)]
        point, left_m = int(node["point"]), node["offset_m"] + progress % 1 * ego["step_m"] + min(ahead_m, 0)
        while left_m < 0 and roads.behind[point] != point:
            point = int(roads.behind[point])
            left_m += roads.spacing_m[point]
        if left_m < 0 or roads.limit_m_s[point] == 0:
            return None
        direction = (roads.centre_m[roads.ahead[point]] - roads.centre_m[point]) / roads.spacing_m[point]
        return point, roads.centre_m[point] + left_m * direction

    def _beside(self, point: int, spot_m: np.ndarray, left_m: float) -> np.ndarray:
        yaw_rad = self._stepper.roads.yaw[point]
        return spot_m + left_m * np.array([-math.sin(yaw_rad), math.cos(yaw_rad), 0])

    def _reported(self, local_m: np.ndarray) -> Place:
        return Place(*np.add(local_m, (*self._town.network.origin_m, 0)).tolist())

    def _local_m(self, place: Place) -> np.ndarray:
        return np.subtract(place, (*self._town.network.origin_m, 0))


class Replay:
    """Runs a script on a copy of ``stepper``, and then repeats its commands. Call ``step`` after each tick."""

    spawns: list[Spawn]
    attributes: dict[str, Any]

    def __init__(self, town: Town, stepper: Stepper, clip: Clip, script: Script) -> None:
        copy = deepcopy(stepper)
        rehearsal = StreetStage(town, copy)
        run = ScriptRun(script, clip, rehearsal)
        while (copy.tick + 1) * _TICK_US < clip.duration_us and not run.is_over:
            copy.step()
            if copy.tick >= 0:
                run.play(copy.tick * _TICK_US)
        self.spawns, self.attributes = rehearsal.spawns, run.attributes()
        self._commands, self._stepper, self._stage = rehearsal.commands, stepper, StreetStage(town, stepper)

    def step(self) -> None:
        self._stage.update()
        for method, arguments in self._commands.pop(self._stepper.tick, ()):
            method(self._stage, *arguments)
