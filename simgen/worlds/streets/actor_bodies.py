"""The bodies of a clip's vehicles and people, and how their wheels and limbs move."""

import math
from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from simgen.compute.jit import kernel
from simgen.render.hinges import HINGE
from simgen.render.scene import Body, ShadowBox
from simgen.worlds.modelling.articulated import BodyPart, Model
from simgen.worlds.modelling.people import person
from simgen.worlds.streets.assets.vehicles.models import vehicle
from simgen.worlds.streets.traffic.simulation import TrafficStates

FIRST_INSTANCE = 1_000_000
"""Actor n is instance FIRST_INSTANCE + n. The town's own things have lower numbers."""
DISTINCT_PEOPLE = 80
WALKING_SPEED_M_S = 1.2


def choose_models(kinds: Sequence[str], rng: np.random.Generator) -> list[Model]:
    """Return a model for each actor. People are slow to build, so a crowd shares ``DISTINCT_PEOPLE`` models."""
    people = [person(rng) for _ in range(min(kinds.count("person"), DISTINCT_PEOPLE))]
    return [people[rng.integers(len(people))] if kind == "person" else vehicle(kind, rng) for kind in kinds]


def _body(actor: int, part: BodyPart, is_shown: bool) -> Body:
    # Only a part's first and main box darkens the ground under it (ambient occlusion). A limb is too thin to do so.
    boxes = [ShadowBox(*box, hides_sky=n == 0 and not part.swing_rad) for n, box in enumerate(part.shadow_boxes_m)]
    mesh = replace(part.mesh, instance=np.full(len(part.mesh), FIRST_INSTANCE + actor, np.uint32))
    return Body(mesh if is_shown else None, boxes)


class ActorBodies:
    """A ``Body`` for every rigid part of every actor that is not ``left_out``. A ``carrier`` shows only its shadow."""

    def __init__(self, models: Sequence[Model], carrier: int | None = 0, left_out: Container[int] = ()) -> None:
        parts = [(actor, part) for actor, model in enumerate(models) if actor not in left_out for part in model.parts]
        self.bodies = [_body(actor, part, actor != carrier) for actor, part in parts]
        self._actor = np.array([actor for actor, _ in parts], int)
        self.hinges = np.array([(actor, part.pivot_m) for actor, part in parts], HINGE)
        rates = [
            (part.swing_rad, 2 * np.pi / models[actor].stride_m, 1 / part.wheel_radius_m if part.wheel_radius_m else 0)
            for actor, part in parts
        ]
        self._rates = np.array(rates, float).reshape(-1, 3)

    def first_bodies(self) -> dict[int, int]:
        """Return the index in ``bodies`` of each actor's trunk or body, by the actor's number."""
        actors, firsts = np.unique(self._actor, return_index=True)
        return dict(zip(actors.tolist(), firsts.tolist(), strict=True))

    def present(self, actors: int) -> int | None:
        """Return how many bodies this many actors have, or None if that is all. A script may add actors to a clip."""
        return int(np.searchsorted(self._actor, actors)) if self.bodies and self._actor[-1] >= actors else None

    def joints(self, states: TrafficStates) -> np.ndarray:
        """Return the ``joints`` of ``HingedPoses`` at each time, with the actors as parents."""
        times, bodies = len(states.coordinates), len(self._actor)
        joints = np.empty((times, bodies + states.coordinates[0].size))
        joints[:, bodies:] = states.coordinates.reshape(times, -1)
        _fill_angles(self._actor, self._rates, np.ascontiguousarray(states.travelled_m), states.speed_m_s, joints)
        return joints


@kernel
def _fill_angles(
    actors: np.ndarray, rates: np.ndarray, travelled_m: np.ndarray, speed_m_s: np.ndarray, angles_rad: np.ndarray
) -> None:
    """Limbs swing and wheels roll with the distance covered, and limbs come to rest when a person stops.

    ``rates`` (B, 3) has each body's widest swing, and the radians a metre of its gait and of its roll.
    """
    for time in range(len(angles_rad)):
        walker, swing = -1, 0.0
        for body in range(len(actors)):
            actor = actors[body]
            covered_m = travelled_m[time, actor]
            if rates[body, 0] and actor != walker:
                share = math.tanh(1.5 * speed_m_s[time, actor] / WALKING_SPEED_M_S)
                walker, swing = actor, share * math.sin(covered_m * rates[body, 1])
            angles_rad[time, body] = rates[body, 0] * swing + covered_m * rates[body, 2]
