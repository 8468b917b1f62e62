import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from simgen import InputError, Shard, SimgenError, fit_sensor
from simgen.cli import main
from simgen.dataset.shear import shear_shard
from simgen.dataset.verify import verify
from simgen.evaluation import GeneratedViews, Options, baseline, evaluate
from simgen.evaluation.event_streams import Rounding
from tests.dataset import clips
from tests.dataset.clips import Clip, events, full_clip, header

SWEEP, MEAN = baseline("plane-sweep"), baseline("blurred-mean")
SMALL = {"rows": 3, "cols": 3, "width": 24, "height": 16}
US_PER_PX = 4000


def generate(source, out, method=MEAN, **options):
    return Shard(GeneratedViews(method, source, out, "mean", **options).write())


@pytest.fixture
def source(tmp_path):
    return Shard(full_clip(attributes={"focus_m": 2.0}, **SMALL).write(tmp_path / "town_0.h5"))


@pytest.mark.parametrize("seed", range(5))
def test_rounding_keeps_every_total_and_whole_count(seed):
    rng, rounding = np.random.default_rng(seed), Rounding()
    windows = rng.random((20, 2, 9, 7)) * rng.choice([0, 0.01, 0.4, 6], (20, 2, 9, 7))
    windows[:, :, 4] = rng.integers(0, 3, (20, 2, 7))
    whole = np.array([rounding(counts) for counts in windows])
    assert (np.floor(windows) <= whole).all() and (whole <= np.ceil(windows)).all()
    assert np.abs((whole - windows).sum(axis=(2, 3)).cumsum(axis=0)).max() <= 0.5 + 1e-9


@pytest.mark.parametrize(("width", "disparity_px"), [(64, 3), (200, 14)])
def test_events_get_the_times_at_which_dots_pass_their_pixels(tmp_path, width, disparity_px):
    """Dots on a plane move right by a pixel every 4 ms. Evenly spread times would be 10 ms off."""
    rng, head = np.random.default_rng(0), header(rows=3, cols=3, width=width, height=72, duration_us=32_000)
    dots = rng.integers(0, (width + 2 * disparity_px, 72 + 2 * disparity_px, 2), (width * 2, 3))
    step, (x, y, p) = np.arange(8).repeat(len(dots)), np.tile(dots, (8, 1)).T
    clip = Clip(head, {})
    for u, v in head.views:
        column, row = x + step - v * disparity_px, y - u * disparity_px
        seen = (column >= 0) & (column < width) & (row >= 0) & (row < 72)
        clip.events[u, v] = events(*(each[seen] for each in (step * US_PER_PX + 2000, column, row, p)))
    true = Shard(clip.write(tmp_path / "dots.h5"))
    oracle = SimpleNamespace(generate=lambda *_: true.count_maps().astype(np.float32))
    made = generate(true, tmp_path / "out", oracle, side=3)
    for view in [(1, 1), (0, 1), (1, 2)]:
        ours, theirs = (np.sort(one.events(views=[view])[view], order=["x", "y", "p", "t"]) for one in (made, true))
        assert np.array_equal(ours[["x", "y", "p"]], theirs[["x", "y", "p"]])
        assert np.median(np.abs(ours["t"] - theirs["t"])) < 2000


def test_a_part_has_the_cameras_of_a_denser_rig_and_the_sources_clock(tmp_path, monkeypatch):
    def pose_at(t_us):
        pose = np.eye(4)
        pose[:3, :3], pose[0, 3] = Rotation.from_rotvec([0, 0, t_us / 1e4]).as_matrix(), t_us / 1e5
        return pose

    monkeypatch.setattr(clips, "pose_at", pose_at)
    clip = full_clip(attributes={"focus_m": 2.0, "flicker_peak_us": 700, "t_offset_us": 50}, **SMALL)
    source = Shard(clip.write(tmp_path / "town_0.h5"))
    made = generate(source, tmp_path / "out", side=6, span_us=(3000, 19_001), window_us=8000)
    assert not verify(tmp_path / "out") and made.header.duration_us == 16_001
    denser = replace(clip.rig, rows=6, cols=6, baseline_m=0.02)
    np.testing.assert_allclose(made.calibration().intrinsics, denser.intrinsics(), atol=1e-12)
    np.testing.assert_allclose(made.calibration().offsets_m, denser.offsets_m(), atol=1e-12)
    assert made.attributes["baseline_m"] == pytest.approx(0.02)
    assert (made.t_offset_us, made.attributes["flicker_peak_us"]) == (3050, -2300)
    t_us, poses = made.poses()
    assert t_us.tolist() == [0, 2125, 7250, 12_375, 16_001]
    np.testing.assert_allclose(poses, [pose_at(t + 3000) for t in t_us], atol=1e-12)
    corner = source.events(3000, 19_001)[2, 0]
    corner["t"] -= 3000
    assert np.array_equal(made.events()[5, 0], corner)
    assert made.event_counts(views=[(2, 3)]) == pytest.approx(made.event_counts()[[0, 5, 30, 35]].mean(), rel=0.05)


def test_a_shear_and_its_valid_area_carry_over(source, tmp_path):
    sheared = Shard(shear_shard(source, tmp_path / "sheared", 2))
    made = generate(sheared, tmp_path / "out")
    assert not verify(tmp_path / "out") and made.shear_px == 1
    assert made.disparity_at_infinity_px == pytest.approx(sheared.disparity_at_infinity_px / 2)
    assert np.array_equal(made.valid([(1, 3)]), sheared.valid([(0, 0)]))
    assert np.array_equal(made.event_counts(), made.raw().event_counts())
    assert np.array_equal(made.count_maps(views=[(4, 4)]), sheared.count_maps(views=[(2, 2)]))
    undone = Shard(shear_shard(made, tmp_path / "undone", -1))
    assert undone.is_generated and undone.valid([(2, 2)]).sum() == made.valid([(2, 2)]).sum()
    with pytest.raises(InputError, match="no whole number of pixels between 4x4 views"):
        generate(sheared, tmp_path / "other", side=4)


def test_only_the_same_request_resumes_and_a_failure_leaves_nothing(source, tmp_path):
    made = generate(source, tmp_path / "out")
    broken = SimpleNamespace(generate=lambda *arguments: -MEAN.generate(*arguments))
    assert generate(source, tmp_path / "out", broken).sha256 == made.sha256 == generate(source, tmp_path / "b").sha256
    for other in ({"seed": 1}, {"side": 3}, {"window_us": 5000}, {"span_us": (0, 900)}, {"details": {"steps": 2}}):
        with pytest.raises(InputError, match="exists already"):
            generate(source, tmp_path / "out", **other)
    with pytest.raises(InputError, match="needs a square"):
        generate(Shard(full_clip().write(tmp_path / "oblong.h5")), tmp_path / "failed")
    with pytest.raises(SimgenError, match="finite count from 0"):
        generate(source, tmp_path / "failed", broken)
    assert not (tmp_path / "failed").exists()


def test_generated_views_never_pass_for_true_ones_or_change_their_split(source, tmp_path, capsys):
    made = generate(source, tmp_path / "out", side=3)
    assert (made.header.kind, made.header.split, made.attributes["map"]) == ("derived", "train", "town")
    assert not main(["info", str(tmp_path / "out")]) and "1 clip by mean" in capsys.readouterr().out
    (row,) = evaluate({"sweep": SWEEP}, made.path, Options(splits=["train"], window_us=10_000)).summary
    assert row["reference"] == "corners only"
    with pytest.raises(InputError, match="were generated"):
        fit_sensor(made.path)
    other_split = Shard(full_clip(clip="town_1", split="test", **SMALL).write(tmp_path / "town_1.h5"))
    with pytest.raises(InputError, match="in the splits train and test"):
        generate(other_split, tmp_path / "out", side=3)

    assert not main(["export", str(made.path), "--format", "npz", "--view", "1,1", "--out", str(tmp_path / "npz")])
    (record,) = (tmp_path / "npz").rglob("export.json")
    assert json.loads(record.read_text())["generated"]["network"] == "mean"
    importing = ["import", str(next(record.parent.rglob("events.*"))), "--out", str(tmp_path / "back")]
    assert main([*importing, "--split", "test"]) == 2 and not main(importing)
    back = Shard(next((tmp_path / "back").rglob("*.h5")))
    assert back.is_generated and back.header.kind == "derived"
