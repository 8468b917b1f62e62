import numpy as np
import pytest

from simgen.compute import disk_cache
from simgen.errors import InputError
from simgen.files.checksums import sha256_of
from simgen.render import buffers
from simgen.render.light_tables import TunnelFinder
from simgen.render.scene import ShadowRegion
from simgen.scenario.loading import load_scenario
from simgen.scenario.plan import plan_map
from simgen.worlds.interface import MapInfo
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


@pytest.mark.parametrize(("text", "cause"), [("other roads", "has changed"), (None, "No such file")])
def test_a_cached_town_is_refused_once_its_file_has_changed_or_gone(text, cause, tmp_path, monkeypatch):
    pytest.importorskip("carla")
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))
    monkeypatch.setattr(disk_cache, "_code_hash", lambda: b"code")
    monkeypatch.setattr(disk_cache, "_LEAST_FREE_BYTES", 0)
    (path := tmp_path / "town.xodr").write_text("roads")
    info = MapInfo("town", "train", "", path, sha256_of(path))
    with monkeypatch.context() as patch:
        patch.setattr(build, "build_ground", lambda info: None)
        patch.setattr(build, "town_on_ground", lambda *_: "the town")
        build.build_town(info)
    assert build.build_town(info) == "the town"
    path.unlink()
    if text:
        path.write_text(text)
    with pytest.raises(InputError, match=f"Cannot use the OpenDRIVE file .*{cause}"):
        build.build_town(info)
