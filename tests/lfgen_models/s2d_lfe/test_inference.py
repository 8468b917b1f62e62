from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import torch
from PIL import Image

import lfgen_models
from lfgen_models.s2d_lfe.guide import SearchRange, search_range_of
from lfgen_models.s2d_lfe.method import S2dMethod, robust_picture_scale
from lfgen_models.s2d_lfe.model import S2dLfe
from lfgen_models.s2d_lfe.settings import PRESETS
from lfgen_models.training.checkpoint import write_checkpoint
from simgen import InputError, Shard, SimgenError
from simgen.cli import main
from simgen.dataset.shear import shear_shard
from simgen.evaluation import Options, corners_of, evaluate, grid_coordinates
from simgen.lightfield.readers.shards import find_shards
from tests.full_disk import file_size_limit
from tests.kills import killed
from tests.lfgen_models.s2d_lfe.scenes import WINDOW_US, plane, write_clip
from tests.view.test_preview import pictures, pixels

WINDOW = (0, WINDOW_US)
CORNERS = corners_of(plane(0, size=(13, 18))).astype(np.float32)


@pytest.fixture(scope="module")
def method(short_run):
    method = lfgen_models.load_method(short_run)
    with torch.no_grad():
        method.network.denoiser.unet.conv_out.weight.normal_(0, 0.1, generator=torch.Generator().manual_seed(0))
    return method


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A 2x2 recording: a busy window, a silent one, and 5 ms more."""
    return write_clip(
        tmp_path_factory.mktemp("rig") / "rig.h5", [CORNERS.astype(int), 0 * CORNERS.astype(int)], spare_us=5000
    )


def infer(*arguments):
    return main(["infer", *map(str, arguments)])


def test_a_whole_clip_becomes_a_9x9_grid_with_its_corners_unchanged(short_run, rig, tmp_path, capsys):
    assert not infer(short_run, rig, "--views", 9, "--out", tmp_path)
    with h5py.File(tmp_path / "rig-counts.h5") as file:
        counts = file["counts"][:]
        assert file["windows_us"][:].tolist() == [[0, 33_000], [33_000, 66_000], [66_000, 71_000]]
        assert file["scale"][:].tolist() == [CORNERS.max(), 1, 1] and file["valid"][:].all()
        assert file["coordinates"][2, 6].tolist() == [0.25, 0.75]
    assert counts.shape == (3, 9, 9, 2, 13, 18)
    assert np.array_equal(corners_of(counts[0]), CORNERS)
    assert counts.min() == 0 and counts[0].any((2, 3, 4)).all() and not counts[1:].any()
    assert Image.open(tmp_path / "rig-counts.gif").n_frames > 1
    assert capsys.readouterr().out.split() == [str(tmp_path / f"rig-counts.{kind}") for kind in ("h5", "gif")]

    written = (tmp_path / "rig-counts.h5").read_bytes()
    assert infer(short_run, rig, "--out", tmp_path) == 2
    assert (tmp_path / "rig-counts.h5").read_bytes() == written


def test_single_views_of_part_of_a_clip(short_run, rig, tmp_path):
    options = ["--at", "0.3, 0.9", "--at", "1,0", "--window-ms", 10, "--start", 0.01, "--duration", 0.015]
    assert not infer(short_run, rig, *options, "--out", tmp_path)
    with h5py.File(tmp_path / "rig-counts.h5") as file:
        assert file["windows_us"][:].tolist() == [[10_000, 20_000], [20_000, 25_000]]
        assert file["counts"].shape[:3] == (2, 1, 2)
        assert np.array_equal(file["counts"][0, 0, 1], CORNERS[1, 0])


@pytest.mark.parametrize(
    "options",
    [
        {"views": "10"},
        {"views": "1x5"},
        {"views": "many"},
        {"at": ["0.5"]},
        {"at": ["0.5,1.5"]},
        {"at": ["nan,0"]},
        {"at": ["0,0"], "views": "3"},
        {"window_ms": 0},
        {"start_s": 0.071},
        {"duration_s": 0},
    ],
)
def test_a_wrong_option_is_named(short_run, rig, tmp_path, options):
    with pytest.raises(InputError, match="--" + next(iter(options)).split("_")[0]):
        lfgen_models.infer(short_run, [rig], tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_what_cannot_be_generated_is_refused_before_anything_is_made(short_run, rig, tmp_path):
    row, oblong = (write_clip(tmp_path / f"{rows}.h5", [plane(0, (rows, 3), (8, 8))]) for rows in (1, 2))
    for model, shard, message in (
        (short_run, row, "four corners"),
        (short_run, oblong, "span 0.1 by 0.05"),
        (short_run, rig, "two shards of this name"),
        (short_run / "lfe-vae", rig, "has not been through the diffusion stage"),
    ):
        with pytest.raises(InputError, match=message):
            lfgen_models.infer(model, [rig, shard], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_seed_alone_decides_the_noise(method):
    coordinates = grid_coordinates(3, 3)
    first = method.generate(CORNERS, coordinates, WINDOW, 1)
    assert np.array_equal(first, method.generate(CORNERS, coordinates, (WINDOW_US, 2 * WINDOW_US), 1))
    assert not np.array_equal(first, method.generate(CORNERS, coordinates, WINDOW, 2))


def test_close_views_agree_across_batches_because_they_share_noise(method, monkeypatch):
    monkeypatch.setattr("lfgen_models.s2d_lfe.model._BATCH_VIEWS", 1)
    near, far = ([[0.5, 0.5], [0.5, 0.5001]], [[0.5, 0.5]])
    first, second = method.generate(CORNERS, np.array(near), WINDOW, 1)
    again, other_seed = (method.generate(CORNERS, np.array(far), WINDOW, seed)[0] for seed in (1, 2))
    assert np.abs(first - second).mean() < 0.3 * np.abs(again - other_seed).mean()


def test_views_come_back_in_the_order_asked(method):
    coordinates, order = grid_coordinates(3, 4), np.random.default_rng(0).permutation(12)
    expected = method.generate(CORNERS, coordinates, WINDOW, 0)[order]
    assert np.array_equal(method.generate(CORNERS, coordinates[order], WINDOW, 0), expected)


def test_a_davis346_view(method):
    corners = corners_of(plane(0, size=(260, 346))).astype(np.float32)
    views = method.generate(corners, np.array([[0, 0.5], [1, 1]]), WINDOW, 0)
    assert views.shape == (2, 2, 260, 346)
    assert np.array_equal(views[1], corners[1, 1])


def test_ruined_weights_are_an_error(short_run):
    method = lfgen_models.load_method(short_run)
    method.network.denoiser.unet.conv_out.bias.data.fill_(np.nan)
    with pytest.raises(SimgenError, match="NaN"):
        method.generate(CORNERS, grid_coordinates(3, 3), WINDOW, 0)


def test_tensors_of_another_network_are_an_error(short_run, tmp_path):
    checkpoint = lfgen_models.open_checkpoint(short_run)
    write_checkpoint(tmp_path / "other.safetensors", {"weight": torch.zeros(1)}, checkpoint.card)
    with pytest.raises(SimgenError, match="are not those of S2D-LFE"):
        lfgen_models.load_method(tmp_path / "other.safetensors")


def test_a_hot_pixel_does_not_set_the_scale():
    corners = np.full((2, 2, 2, 8, 8), 2.0)
    corners[0, 0, 0, 0, 0] = 500
    assert robust_picture_scale(corners) == 16


def misfit(made, truth):
    """The squared error away from the borders, as a share of an empty map's."""
    made, truth = (counts[..., 16:-16, 16:-16] for counts in (made, truth))
    return np.square(made - truth).sum() / np.square(truth).sum()


def test_the_default_guide_finds_a_near_plane_at_a_width_of_346(monkeypatch):
    grid = plane(0, size=(96, 346), disparity_px=14, noisy=False).astype(np.float32)
    guide_alone = S2dMethod(S2dLfe(PRESETS["tiny"], pretrained=False))
    request = corners_of(grid), np.array([[0.5, 0.5]]), WINDOW, 0
    assert misfit(guide_alone.generate(*request), grid[1, 1]) < 0.2
    monkeypatch.setattr("lfgen_models.s2d_lfe.method.search_range_for_width", lambda _: SearchRange())
    assert misfit(guide_alone.generate(*request), grid[1, 1]) > 0.5


@pytest.mark.parametrize("shear_px", [-4, 6])
def test_the_guide_follows_a_clips_shear(short_run, tmp_path, shear_px):
    source = Shard(write_clip(tmp_path / "clip.h5", [plane(0, size=(64, 64), noisy=False)]))
    sheared = shear_shard(source, tmp_path / "sheared", shear_px)
    lfgen_models.infer(short_run, [sheared], tmp_path, at=["0.5,0.5"])
    with h5py.File(tmp_path / f"{sheared.stem}-counts.h5") as file:
        assert misfit(file["counts"][0, 0], Shard(sheared).count_maps(*WINDOW, [(1, 1)])) < 0.2
    method = lfgen_models.load_method(short_run)
    blind = SimpleNamespace(tasks=("events",), parameters=0, generate=method.generate)
    told_db, blind_db = (
        row["psnr"] for row in evaluate({"a": method, "b": blind}, sheared, Options(splits=["train"])).summary
    )
    assert told_db > blind_db + 3


def test_the_guide_follows_a_long_lens_up_to_a_limit(rig, monkeypatch):
    shard, tiny = Shard(rig), PRESETS["tiny"]
    calibration = shard.calibration()
    calibration.intrinsics[..., 0, 0] = 1320  # Twice the base's 33 px m, as the corners are 5 cm apart.
    monkeypatch.setattr(Shard, "calibration", lambda _: calibration)
    assert search_range_of(shard, tiny).planes_px(tiny).max() == pytest.approx(24)
    with pytest.raises(InputError, match="limit is 16"):
        SearchRange(17).planes_px(tiny)
    shard.attributes["world"] = "near"
    assert search_range_of(shard, tiny).planes_px(tiny).max() == pytest.approx(1320 * 0.05 / 0.35)


def test_an_interrupted_data_set_goes_on(short_run, planes, tmp_path):
    def run(**changes):
        lfgen_models.infer(short_run, [planes], tmp_path, **{"views": 3, "duration_s": 0.033} | changes)
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    whole, kept = run(), tmp_path / "one-00-counts.h5"
    inode = kept.stat().st_ino
    for name in ("one-00-counts.gif", "two-00-counts.h5", "two-00-counts.gif"):
        (tmp_path / name).unlink()
    assert run() == whole and kept.stat().st_ino == inode
    for other in ({"seed": 1}, {"views": 4}, {"window_ms": 11}):
        with pytest.raises(InputError, match="not what this command makes"):
            run(**other)


def test_a_full_disk_is_one_line_and_neither_it_nor_a_kill_leaves_anything(short_run, rig, tmp_path, capsys):
    options, out = (short_run, rig, "--at", "0.5,0.5", "--duration", 0.01, "--out"), tmp_path / "out"
    with file_size_limit(3000):
        assert infer(*options, out) == 1
    assert "rig-counts.h5: cannot be written (File too large)" in capsys.readouterr().err and not out.exists()
    with killed(out, before="*.h5"):
        infer(*options, out)
    assert main(["verify", str(out)]) == 1
    assert not infer(*options, out) and not main(["verify", str(out)])
    assert sorted(path.name for path in out.iterdir()) == [f"rig-counts.{end}" for end in ("gif", "h5", "h5.sha256")]


def test_info_verify_and_view_take_the_count_maps(short_run, rig, tmp_path, capsys):
    assert not infer(short_run, rig, "--views", 3, "--out", tmp_path)
    assert not find_shards(tmp_path)
    file, index = tmp_path / "rig-counts.h5", tmp_path / "preview/index.html"
    for path in (tmp_path, file):
        assert not main(["info", str(path)]) and not main(["verify", str(path)])
        text = capsys.readouterr().out
        assert all(part in text for part in ("1 clip from S2D-LFE", "3x3 views of 18x13", "3 windows of 33 ms"))
    assert not main(["view", str(tmp_path), "--start", "0", "--duration", "0.04"])
    assert pictures(index) == {"events.gif", "event-array.gif", "epi-events.png"}
    assert "from 0 s to 0.066 s" in index.read_text()
    red, _, blue = pixels(tmp_path / "preview/rig-event-array.gif")[:13, -18:].transpose(2, 0, 1)
    assert np.array_equal(np.sign(red - blue), np.sign(CORNERS[0, 1, 1] - CORNERS[0, 1, 0]))
    assert main(["view", str(file), "--start", "1", "--animation", str(tmp_path / "a.gif")]) == 2

    with h5py.File(file) as opened:
        place = opened["counts"].id.get_chunk_info(4).byte_offset
    sound = file.read_bytes()
    file.write_bytes(sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :])
    assert main(["verify", str(tmp_path)]) == 1 and "SHA-256 is not the one in" in capsys.readouterr().out
    file.with_suffix(".h5.sha256").unlink()  # 0.3.0 wrote none.
    assert main(["verify", str(tmp_path)]) == 1 and "rig-counts.h5: damaged" in capsys.readouterr().out
