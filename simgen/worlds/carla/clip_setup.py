"""Puts a clip together on a server: the map, the weather, the traffic, the warm-up and the cameras."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager

from simgen.scenario.clip import CarlaClip
from simgen.scenario.script import Script
from simgen.seeds import derive_seed
from simgen.worlds.carla.cameras.exposure import choose_exposure
from simgen.worlds.carla.cameras.false_events import check_parked
from simgen.worlds.carla.cameras.key_frames import KeyFrames
from simgen.worlds.carla.client.session import open_session
from simgen.worlds.carla.drive import EventDrive, ticks_before_start
from simgen.worlds.carla.server.state import DRIVING_RATE_HZ, tick_rate_hz
from simgen.worlds.carla.simulation import Simulation
from simgen.worlds.carla.stills import StillsDrive
from simgen.worlds.carla.weather import carla_weather
from simgen.worlds.interface import Drive

_SCRIPT_LEAD_S = 0.3
"""What a script spawns at its start has landed by t = 0."""


@contextmanager
def open_clip(
    address: str,
    timeout_s: float,
    traffic_manager_port: int | None,
    map_name: str,
    clip: CarlaClip,
    script: Script | None = None,
) -> Iterator[Drive]:
    rate_hz = tick_rate_hz(clip)
    with open_session(address, timeout_s) as session:
        session.load(map_name, 1 / DRIVING_RATE_HZ)
        session.start_traffic_manager(traffic_manager_port, derive_seed(clip.seed, clip.map, clip.region, "traffic"))
        session.set_rendering(events=clip.events)
        session.world.set_weather(carla_weather(clip.weather, session.map, windless=True))
        scene = Simulation(session, clip)
        session.end_loading()
        if clip.events:
            scene.false_event_rate_hz = check_parked(scene)
            session.world.set_weather(carla_weather(clip.weather, session.map, windless=False))
        scene.start_traffic()
        scene.watch_collisions()
        for _ in range(math.ceil(clip.warm_up_s * DRIVING_RATE_HZ)):
            scene.step()
        session.show_distant_objects()  # Only now has a large map loaded its tiles.
        session.set_step(1 / rate_hz)
        key_frames = KeyFrames(scene, choose_exposure(scene, scene.step))
        if script:
            scene.begin_script(script)
            for _ in range(math.ceil(_SCRIPT_LEAD_S * rate_hz) - (ticks_before_start(rate_hz) if clip.events else 0)):
                scene.step()
        if clip.events:
            with closing(EventDrive(scene, key_frames)) as drive:
                yield drive
        else:
            yield StillsDrive(scene, key_frames)
