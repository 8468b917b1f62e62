"""Let a scenario script direct a clip, in any world.

A script gets a ``Scene``, which checks its arguments. A world implements ``Stage``, and ticks a ``ScriptRun``.
"""

import json
import math
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from typing import Any, Literal, NamedTuple, Protocol, TypeVar, get_args

import numpy as np

from simgen.errors import InputError, SimgenError
from simgen.scenario.clip import Clip
from simgen.scenario.script import Script
from simgen.seeds import stream

Side = Literal["left", "right"]
VehicleKind = Literal["car", "van", "truck", "bus"]
Answer = TypeVar("Answer")
Waits = Iterator[float | Callable[[], object]]
"""What ``direct`` yields: seconds to wait, or a function to wait for."""

EGO = 0  # The camera vehicle's number among the actors.
MAX_SPAWNED = 100
LONGEST_WALK_M = 200.0
_AHEAD_M = (-50.0, 150.0)
_LOGGED_ACTIONS = 400
"""The most actions that are logged, since more would not fit into a shard's attribute."""


class Place(NamedTuple):
    """A point on the ground, in the right-handed world of the shard's poses."""

    x_m: float
    y_m: float
    z_m: float


class Stage(Protocol):
    """What a world does for a script. Each method implements the ``Scene`` or ``Actor`` method of the same name.

    Actors are numbers, and arguments are already checked. An action that fails returns None or False, and changes
    nothing. A lane change or a walk that cannot begin is attempted again at each tick.
    """

    carla_world: Any

    def position(self, actor: int) -> Place: ...
    def speed_m_s(self, actor: int) -> float: ...
    def place(self, ahead_m: float, left_m: float) -> Place | None: ...
    def crossing(self, ahead_m: float) -> tuple[Place, Place] | None: ...
    def spawn_vehicle(self, kind: VehicleKind, ahead_m: float, lane: int, speed_m_s: float) -> int | None: ...
    def spawn_person(self, place: Place, facing: Place) -> int | None: ...
    def set_speed(self, actor: int, speed_m_s: float | None) -> None: ...
    def brake(self, actor: int) -> None: ...
    def change_lane(self, actor: int, side: Side) -> bool: ...
    def walk_to(self, actor: int, place: Place, speed_m_s: float) -> bool: ...

    def is_busy(self, actor: int) -> bool:
        """Whether a lane change or a walk is under way."""

    def update(self) -> None:
        """Carry on with the actions under way. This is called at every tick, before the script."""


class Actor:
    """A vehicle or a person that a script controls."""

    def __init__(self, run: "ScriptRun", number: int) -> None:
        self._run, self._stage, self._number = run, run.stage, number

    @property
    def position(self) -> Place:
        """The point on the ground under its centre."""
        return self._stage.position(self._number)

    @property
    def speed_m_s(self) -> float:
        """Its present speed over the ground."""
        return self._stage.speed_m_s(self._number)

    def distance_m(self, other: "Actor | Place") -> float:
        """The distance from its centre to a place or another actor's centre, seen from above."""
        return math.dist(self.position[:2], (other.position if isinstance(other, Actor) else other)[:2])

    def is_done(self) -> bool:
        """Whether the last lane change or walk is over. ``yield actor.is_done`` waits for that."""
        return self._number not in self._run.pending and not self._stage.is_busy(self._number)


class Vehicle(Actor):
    """The camera vehicle, or one from ``Scene.spawn_vehicle``."""

    def set_speed(self, speed_m_s: float | None) -> None:
        """Drive at this speed where bends and traffic allow. ``None`` goes back to the vehicle's usual speed."""
        self._stage.set_speed(self._number, None if speed_m_s is None else _number("speed_m_s", speed_m_s, 0, 40))
        self._run.log(self._number, "set_speed")

    def brake(self) -> None:
        """Stop as hard as the vehicle can, and stand until ``set_speed``."""
        self._stage.brake(self._number)
        self._run.log(self._number, "brake")

    def change_lane(self, side: Side) -> None:
        """Move over as soon as there is a lane on that side, with room in it."""
        _choice("side", side, Side)
        self._run.request(self._number, "change_lane", lambda: self._stage.change_lane(self._number, side))


class Person(Actor):
    """A pedestrian from ``Scene.spawn_person``."""

    def walk_to(self, place: Place, speed_m_s: float = 1.4) -> None:
        """Walk to the place in a straight line, and stand there."""
        speed_m_s = _number("speed_m_s", speed_m_s, 0.1, 6)
        _number("the distance to the place", self.distance_m(_place(place)), 0, LONGEST_WALK_M)
        self._run.request(self._number, "walk_to", lambda: self._stage.walk_to(self._number, place, speed_m_s))


class Scene:
    """A clip that a script directs. ``ahead_m`` counts along the road from the centre of the camera vehicle."""

    ego: Vehicle
    """The camera vehicle."""
    clip: Clip
    rng: np.random.Generator
    """A random generator that is seeded for this clip. With any other, clips could not be made again."""

    def __init__(self, run: "ScriptRun", clip: Clip) -> None:
        self._run, self._stage = run, run.stage
        self.ego, self.clip = Vehicle(run, EGO), clip
        self.rng = stream(clip.seed, clip.map, clip.region, "script")

    @property
    def time_s(self) -> float:
        """The time since the clip's start."""
        return self._run.t_us / 1e6

    @property
    def carla_world(self) -> Any:
        """The ``carla.World``, or ``None`` in the built-in world.

        Do not tick it. Actors that you spawn in it are removed when the clip ends.
        """
        return self._stage.carla_world

    def place(self, ahead_m: float, left_m: float = 0.0) -> Place | None:
        """A point beside the middle of the camera vehicle's lane, or ``None`` if the road ends before it."""
        place = self._stage.place(_number("ahead_m", ahead_m, *_AHEAD_M), _number("left_m", left_m, -50, 50))
        return self._run.count("place", place)

    def crossing(self, ahead_m: float) -> tuple[Place, Place] | None:
        """The right and the left edge of the road, or ``None`` at a junction or where one cannot walk across."""
        return self._run.count("crossing", self._stage.crossing(_number("ahead_m", ahead_m, *_AHEAD_M)))

    def spawn_vehicle(
        self, ahead_m: float, lane: int = 0, *, kind: VehicleKind = "car", speed_m_s: float | None = None
    ) -> Vehicle | None:
        """Spawn a vehicle ``lane`` lanes to the left, or return ``None`` if there is no such lane or no room.

        It keeps ``speed_m_s``, which by default is the camera vehicle's present speed.
        """
        _choice("kind", kind, VehicleKind)
        if _number("lane", lane, -8, 8) % 1:
            raise InputError(f"lane cannot be {lane}: must be a whole number")
        speed_m_s = self.ego.speed_m_s if speed_m_s is None else _number("speed_m_s", speed_m_s, 0, 40)
        arguments = kind, _number("ahead_m", ahead_m, *_AHEAD_M), int(lane), speed_m_s
        number = self._run.spawn("spawn_vehicle", lambda: self._stage.spawn_vehicle(*arguments))
        return None if number is None else Vehicle(self._run, number)

    def spawn_person(self, place: Place, *, facing: Place | None = None) -> Person | None:
        """Spawn someone who looks at ``facing`` or at the camera vehicle, or return ``None`` if there is no room."""
        arguments = _place(place), self.ego.position if facing is None else _place(facing)
        number = self._run.spawn("spawn_person", lambda: self._stage.spawn_person(*arguments))
        return None if number is None else Person(self._run, number)


class _PendingAction(NamedTuple):
    action: str
    attempt: Callable[[], bool]
    asked_us: int


class ScriptRun:
    """One run of a script's ``direct``. A world calls ``play`` at each tick of its own clock."""

    def __init__(self, script: Script, clip: Clip, stage: Stage) -> None:
        self.stage, self.t_us = stage, 0
        self.pending: dict[int, _PendingAction] = {}
        """By actor: a lane change or walk that could not begin yet."""
        self._script, self._waits = script, _waits_of(script.execute().direct, Scene(self, clip))
        self._due: Callable[[], object] | None = lambda: True
        """Says when the script is to go on. It is None once the script has ended."""
        self._actions: list[dict[str, Any]] = []
        self._spawned = 0
        self._asked: Counter[str] = Counter()
        self._failed: list[tuple[str, int]] = []
        """Each call that came to nothing, and its time in microseconds."""

    @property
    def is_over(self) -> bool:
        return self._due is None and not self.pending

    def play(self, t_us: int) -> None:
        """Run the script up to its next ``yield``, if it is due."""
        self.t_us = t_us
        self.stage.update()
        for actor in list(self.pending):
            self._attempt(actor)
        with self._script.reporting_errors(SimgenError):
            if self._due and self._due():
                self._due = self._resume()

    def attributes(self) -> dict[str, Any]:
        """What the shard records, once the clip has ended. An action that is still pending has then failed."""
        failed = [*self._failed, *((each.action, each.asked_us) for each in self.pending.values())]
        unmet = [
            {"action": action, "asked": asked, "failed": len(times_us), "first_t_us": min(times_us)}
            for action, asked in self._asked.items()
            if (times_us := [t_us for name, t_us in failed if name == action])
        ]
        return {
            "script_actions": json.dumps(self._actions),
            "script_unmet": json.dumps(unmet),
            "script_finished": int(self.is_over),
        }

    def count(self, action: str, answer: Answer | None) -> Answer | None:
        """Count a call that is answered at once, and pass its answer on. None means that it failed."""
        self._asked[action] += 1
        if answer is None:
            self._failed.append((action, self.t_us))
        return answer

    def request(self, actor: int, action: str, attempt: Callable[[], bool]) -> None:
        """Attempt an action now, and at each tick until it succeeds or the actor is given another."""
        self._asked[action] += 1
        if replaced := self.pending.get(actor):
            self._failed.append((replaced.action, replaced.asked_us))
        self.pending[actor] = _PendingAction(action, attempt, self.t_us)
        self._attempt(actor)

    def spawn(self, action: str, attempt: Callable[[], int | None]) -> int | None:
        """Attempt a spawn once, and return the new actor's number or None."""
        if self._spawned == MAX_SPAWNED:
            raise InputError(f"a script may spawn {MAX_SPAWNED} actors at most")
        if (actor := self.count(action, attempt())) is not None:
            self._spawned += 1
            self.log(actor, action)
        return actor

    def log(self, actor: int, action: str) -> None:
        if len(self._actions) < _LOGGED_ACTIONS:
            self._actions.append({"t_us": self.t_us, "actor": actor, "action": action})

    def _attempt(self, actor: int) -> None:
        if self.pending[actor].attempt():
            self.log(actor, self.pending.pop(actor).action)

    def _resume(self) -> Callable[[], object] | None:
        try:
            wait = next(self._waits)
        except StopIteration:
            return None
        if callable(wait):
            return wait
        if not _is_number(wait) or not 0 <= wait < math.inf:
            # Raised inside the script, so that the message has the line of the yield.
            self._waits.throw(InputError(f"cannot wait for {wait!r}; yield seconds, or a function such as a lambda"))
        until_us = self.t_us + round(wait * 1e6)
        return lambda: self.t_us >= until_us


def _waits_of(direct: Callable[[Scene], Waits | None], scene: Scene) -> Generator[Any, None, None]:
    """Make a generator of any ``direct``, also of one that never yields, so that it first runs in ``play``."""
    yield from direct(scene) or ()


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)


def _number(name: str, value: float, lowest: float, highest: float) -> float:
    if not _is_number(value) or not lowest <= value <= highest:
        raise InputError(f"{name} cannot be {value!r}: must be from {lowest:g} to {highest:g}")
    return float(value)


def _choice(name: str, value: object, choices: Any) -> None:
    if value not in get_args(choices):
        raise InputError(f"{name} cannot be {value!r}: the choices are {', '.join(get_args(choices))}")


def _place(value: object) -> Place:
    if not isinstance(value, Place) or not all(map(math.isfinite, value)):
        raise InputError(f"{value!r} is no place; take one from scene.place, scene.crossing or an actor's position")
    return value
