"""The doctor's checks of a recorded clip pass a right server, and find each fault."""

import shutil

import h5py
import numpy as np
import pytest

from simgen.scenario.settings import Settings
from simgen.slots.carla import doctor_checks
from tests.worlds.carla.clips import record

pytest.importorskip("carla")


pytestmark = pytest.mark.usefixtures("forked_children")


def record_short_clip(server, model, folder):
    smaller = doctor_checks.clip_settings(model).stored()
    smaller["rig"] |= {"width": 64, "height": 48}
    smaller["carla"] |= {"warm_up_s": 1.5, "exposure_stops": 0}
    return record(server, Settings.model_validate(smaller), folder / "clip.h5").path


@pytest.fixture(scope="module")
def good_shard(running, tmp_path_factory):
    running.configure()
    return record_short_clip(running, "ideal", tmp_path_factory.mktemp("doctor"))


def swap_columns(file):
    file["frames/rgb"][:] = file["frames/rgb"][:][:, :, ::-1]


def swap_rows(file):
    file["frames/rgb"][:] = file["frames/rgb"][:][:, ::-1]


def slow_the_poses(file):
    file["poses/world_from_rig"][:, :3, 3] = file["poses/world_from_rig"][:, :3, 3] / 2


def delay_a_view(file):
    view = file["events/u0_v0"]
    view["t"][:] = t_us = np.minimum(view["t"][:] + 5_000, 149_999)
    view["ms_to_idx"][:] = np.searchsorted(t_us, np.arange(151) * 1000)


def lose_off_events(file):
    for view in file["events"].values():
        view["p"][:] = 1


def darken(file):
    file["frames/rgb"][:] = file["frames/rgb"][:] // 30


def test_the_doctor_passes_a_right_server(good_shard):
    assert [finding for finding in doctor_checks.examine_shard(good_shard) if not finding.ok] == []


def test_the_doctor_tests_the_clock_of_the_servers_event_camera(server, tmp_path):
    path = record_short_clip(server, "carla-dvs", tmp_path)
    assert [finding.ok for finding in doctor_checks.examine_shard(path)] == [True, True]
    with h5py.File(path, "r+") as file:
        delay_a_view(file)
    assert [finding.name for finding in doctor_checks.examine_shard(path) if not finding.ok] == ["carla-dvs timing"]


@pytest.mark.parametrize(
    ("spoil", "name"),
    [
        (swap_columns, "parallax"),
        (swap_rows, "parallax"),
        (slow_the_poses, "motion"),
        (delay_a_view, "timing"),
        (lose_off_events, "event rate"),
        (darken, "brightness"),
    ],
)
def test_the_doctor_finds_each_fault(good_shard, tmp_path, spoil, name):
    with h5py.File(path := shutil.copy(good_shard, tmp_path), "r+") as file:
        spoil(file)
    assert name in [finding.name for finding in doctor_checks.examine_shard(path) if not finding.ok]
