"""Turn a town's scene into one with lamps: decide which are on, and what their switches follow."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simgen.render.lights import SKYGLOW_LUX, Daylight, natural_lux
from simgen.render.materials import Emission, Material, Texture
from simgen.render.scene import SceneDescription
from simgen.render.spotlights import Spotlight, Tunnel
from simgen.scenario.clip import Clip, Lamps
from simgen.seeds import stream
from simgen.semantics import Semantic
from simgen.worlds.streets.actor_bodies import ActorBodies
from simgen.worlds.streets.assets.street_furniture import signal_face
from simgen.worlds.streets.assets.street_lamps import lantern_pane
from simgen.worlds.streets.night import fixtures
from simgen.worlds.streets.night.vehicles import vehicle_lights
from simgen.worlds.streets.night.windows import LitBuildings
from simgen.worlds.streets.roads.surface.bridges_and_tunnels import CROWN_M, TUNNEL_LININGS
from simgen.worlds.streets.town.town import Town
from simgen.worlds.streets.traffic.signals import Aspect
from simgen.worlds.streets.traffic.simulation import TrafficStates

HEADLIGHTS_BELOW_LUX = 1000.0
STREET_LAMPS_BELOW_LUX = 200.0
_LAMPS_OF_A_TOWN, _LEAST_SKYGLOW = 200, 0.2
_LANTERN_PANE_CD_M2 = 30.0
_TUNNEL_BOUNCE_CD_M2_PER_CD = 0.004
"""The luminance that light from the road gives to a white lining, for each candela of a tunnel's lamps."""


def switch_levels(states: TrafficStates) -> np.ndarray:
    """Return the switches at each time: one for each actor's brake lights, and then three for each traffic light."""
    lit = states.aspects[..., None] == [int(aspect) for aspect in Aspect]
    return np.concatenate([states.braking, lit.reshape(len(lit), -1)], axis=1, dtype=float)


def with_lamps(
    scene: SceneDescription, town: Town, kinds: Sequence[str], actors: ActorBodies, clip: Clip, lamps: Lamps
) -> SceneDescription:
    """Return the scene with the lamps that are on at the clip's hour, and with dark tunnels."""

    def rng(purpose: str) -> np.random.Generator:
        return stream(clip.seed, clip.map, clip.region, "lamps", purpose)

    lux = natural_lux(clip.weather.time_of_day_h, clip.weather.cloudiness)
    is_night, tunnel_kind = lux < STREET_LAMPS_BELOW_LUX, fixtures.tunnel_kind(clip.map)
    tunnel_cd = fixtures.TUNNEL_LAMP_CD[not is_night]
    bounce = Emission(tunnel_kind.rgb(tunnel_cd * _TUNNEL_BOUNCE_CD_M2_PER_CD), "albedo")
    materials = [_without_painted_light(each, bounce) for each in scene.static_mesh.materials]
    spotlights: list[Spotlight] = [
        *fixtures.tunnel_lights(town, tunnel_kind, tunnel_cd, lamps, rng("tunnels")),
        *fixtures.traffic_lights(town, first_switch=len(kinds)),
    ]
    if is_night:
        buildings = LitBuildings(clip.weather.time_of_day_h, lamps, rng("windows"))
        panes = Emission(fixtures.lantern_kind(clip.map).rgb(_LANTERN_PANE_CD_M2), "glass")
        materials = [
            replace(each, emission=panes) if each.texture == Texture(lantern_pane) else buildings.lit(each)
            for each in materials
        ]
        spotlights += [
            *fixtures.street_lights(town, clip.map, lamps, rng("streets")),
            *buildings.shop_lights(town.mesh),
        ]
    is_dark, vehicles = lux < HEADLIGHTS_BELOW_LUX or bool(town.tunnels), rng("vehicles")
    for actor, body in actors.first_bodies().items():
        if kinds[actor] != "person":
            is_seen = actors.bodies[body].mesh is not None
            spotlights += vehicle_lights(kinds[actor], body, actor, vehicles, is_dark=is_dark, is_seen=is_seen)
    return replace(
        scene,
        static_mesh=replace(scene.static_mesh, materials=tuple(materials)),
        light=_with_towns_skyglow(scene.light, town, lux),
        spotlights=spotlights,
        tunnels=[Tunnel(each.centre_m, each.half_width_m, CROWN_M) for each in town.tunnels],
    )


def _with_towns_skyglow(light: Daylight, town: Town, lux: float) -> Daylight:
    """Dim the night sky over a map that has few street lamps, such as a forest."""
    lamps = len(town.poses_of("street_lamp")) + len(town.poses_of("lantern"))
    share = np.clip(lamps / _LAMPS_OF_A_TOWN, _LEAST_SKYGLOW, 1)
    gain = (lux + share * SKYGLOW_LUX) / (lux + SKYGLOW_LUX)
    return replace(light.exposed_for(light.white_cd_m2 / gain), white_cd_m2=light.white_cd_m2)


def _without_painted_light(material: Material, tunnel_bounce: Emission) -> Material:
    """Take away the glow that stands for lamps in a clip without any."""
    if material in TUNNEL_LININGS:
        return replace(material, glow=0.0, emission=tunnel_bounce)
    if material.semantic == Semantic.TRAFFIC_LIGHT and material.glow:
        return replace(material, glow=0.0, texture=Texture(signal_face, (None,)))
    return replace(material, glow=0.0)
