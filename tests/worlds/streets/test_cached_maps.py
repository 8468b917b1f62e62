import numpy as np

from simgen.compute import disk_cache
from simgen.render import buffers
from simgen.render.light_tables import TunnelFinder
from simgen.render.scene import ShadowRegion
from simgen.scenario.loading import load_scenario
from simgen.scenario.plan import plan_map
from simgen.worlds.streets import scene
from simgen.worlds.streets.town import build
from simgen.worlds.streets.traffic import stepper
from simgen.worlds.streets.traffic.simulation import Traffic
from simgen.worlds.streets.world import StreetWorld


def test_a_night_from_the_cache_is_the_night_that_was_built(map_cache, tmp_path, monkeypatch):
    info = StreetWorld().find_map("desert")
    clip = plan_map(load_scenario("night").settings, info.name, info.split)[0]
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))
    monkeypatch.setattr(disk_cache, "_code_hash", lambda: b"code")
    monkeypatch.setattr(disk_cache, "_LEAST_FREE_BYTES", 0)
    monkeypatch.setattr(build, "build_ground", lambda info: None)
    monkeypatch.setattr(build, "town_on_ground", lambda name, *_: map_cache.town(name))
    monkeypatch.setattr(scene, "ShadowRegion", lambda low_m, high_m, _: ShadowRegion(low_m, high_m, 1.0))

    def arrays():
        town = build.build_town(info)
        described = scene.describe_scene(town, Traffic(town, clip), clip)
        tables, by_face = buffers.build_buffers(described, TunnelFinder(described.tunnels))
        return [*tables, *by_face.values(), described.poses_at(0.1).world_from_all]

    built = arrays()
    monkeypatch.setattr(build, "town_on_ground", None)
    monkeypatch.setattr(buffers, "mip_levels", None)
    monkeypatch.setattr(stepper, "roadways", None)
    assert all(np.array_equal(first, second) for first, second in zip(built, arrays(), strict=True))
