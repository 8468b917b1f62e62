import json

import h5py
import numpy as np
import pytest

from simgen.dataset.info import shard_stats
from simgen.dataset.info.shard_stats import _try_fast_read, read_stats, stats_of
from simgen.dataset.read.shard import Shard
from simgen.dataset.summary import summarise
from tests.dataset.clips import full_clip, write_dataset


def test_a_partial_data_set_with_a_damaged_shard(tmp_path):
    root = write_dataset(tmp_path)
    (root / "shards/test/port/port_0.h5").unlink()
    (root / "shards/test/port/port_1.h5").write_bytes(b"junk")
    summary = summarise(root)
    found = json.loads(summary.to_json())
    assert (found["clips_done"], found["clips_planned"], found["events"]) == (2, 4, 2 * 6 * 300)
    assert found["splits"] == {"test": {"done": 0, "planned": 2}, "train": {"done": 2, "planned": 2}}
    assert found["events_per_pixel_per_s"] == pytest.approx(300 / (12 * 8) / 0.0205)
    assert found["size_bytes"] == sum(path.stat().st_size for path in root.glob("shards/train/*/*.h5"))
    assert (found["duration_s"], found["max_motion_px"], found["key_frames"]) == (0.041, 0.9, 6)
    for words in ("2 of 4 done", "2x3 views of 12x8", "152.44 events per pixel", "port_1.h5: damaged"):
        assert words in summary.to_text()


def test_a_data_set_with_nothing_finished(tmp_path):
    for path in write_dataset(tmp_path, regions=1).glob("shards/*/*/*.h5"):
        path.unlink()
    assert summarise(tmp_path).facts() == {"clips": "0 of 2 done", "splits": "test 0 of 1, train 0 of 1"}


def test_stills_have_no_events_and_a_silent_clip_has_zero(tmp_path):
    clip = full_clip(events_per_view=0)
    silent = summarise(clip.write(tmp_path / "silent.h5"))
    assert (silent.events, silent.events_per_pixel_per_s, silent.bytes_per_event) == (0, 0, None)
    clip.events = {}
    stills = summarise(clip.write(tmp_path / "stills.h5"))
    assert (stills.events, stills.events_per_pixel_per_s, stills.facts()["events"]) == (None, None, "not recorded")


@pytest.mark.parametrize("events_per_view", [300, None])
def test_the_fast_read_finds_what_the_reader_does(tmp_path, events_per_view):
    clip = full_clip(attributes={"map": "Zürich"})
    clip.events = clip.events if events_per_view else {}
    clip.frames = {t_us: (rgb, labels if events_per_view else {}) for t_us, (rgb, labels) in clip.frames.items()}
    path = clip.write(tmp_path / "shards/train/Zürich/clip.h5")
    quick, full = _try_fast_read(path), stats_of(Shard(path))
    assert quick[1:] == full[1:] and quick.attributes.items() < full.attributes.items()
    with h5py.File(path, "r+") as file:
        file.attrs["max_motion_px"] = np.arange(1000.0)
    assert len(read_stats(path).attributes["max_motion_px"]) == 1000


def test_a_large_data_set_is_summarised_from_a_cache_that_follows_its_shards(tmp_path, monkeypatch):
    plain = summarise(root := write_dataset(tmp_path))
    monkeypatch.setattr(shard_stats, "_MIN_SHARDS", 1)
    (root / ".work").mkdir()
    (root / ".work/figures.json").write_text("[junk")
    assert summarise(root) == plain
    with monkeypatch.context() as patch:
        patch.setattr("simgen.dataset.info.shard_stats._fast_read", lambda path: pytest.fail("opened again"))
        assert summarise(root).to_json() == plain.to_json()
    (root / "shards/test/port/port_1.h5").write_bytes(b"junk")
    assert (summarise(root).clips_done, len(summarise(root).damaged)) == (3, 1)
