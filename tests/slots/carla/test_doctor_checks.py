"""The doctor's checks of a recorded clip pass a right server, and find each fault."""

import shutil

import h5py
import numpy as np
import pytest

from simgen.scenario.settings import Settings
from simgen.slots.carla import doctor_checks as checkup
from tests.worlds.carla.clips import record

pytest.importorskip("carla")


pytestmark = pytest.mark.usefixtures("forked_children")


def record_checkup(server, model, folder):
    smaller = checkup.checkup_settings(model).stored()
    smaller["rig"] |= {"width": 64, "height": 48}
    smaller["carla"] |= {"warm_up_s": 1.5, "exposure_stops": 0}
    return record(server, Settings.model_validate(smaller), folder / "clip.h5").path


@pytest.fixture(scope="module")
def checkup_shard(running, tmp_path_factory):
    running.configure()
    return record_checkup(running, "ideal", tmp_path_factory.mktemp("checkup"))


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


def test_the_checkup_passes_a_right_server(checkup_shard):
    assert [finding for finding in checkup.examine_shard(checkup_shard) if not finding.ok] == []


def test_the_checkup_tests_the_clock_of_the_servers_event_camera(server, tmp_path):
    path = record_checkup(server, "carla-dvs", tmp_path)
    assert [finding.ok for finding in checkup.examine_shard(path)] == [True, True]
    with h5py.File(path, "r+") as file:
        delay_a_view(file)
    assert [finding.name for finding in checkup.examine_shard(path) if not finding.ok] == ["carla-dvs timing"]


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
def test_the_checkup_finds_each_fault(checkup_shard, tmp_path, spoil, name):
    with h5py.File(path := shutil.copy(checkup_shard, tmp_path), "r+") as file:
        spoil(file)
    assert name in [finding.name for finding in checkup.examine_shard(path) if not finding.ok]
