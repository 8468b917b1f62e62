"""Where ``infer`` writes, and what ``info``, ``verify`` and ``view`` make of it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from simgen.cli import main
from simgen.lightfield import find_scenes
from tests.full_disk import file_size_limit
from tests.kills import contents, killed
from tests.lightfield.fields import plane, write_npy
from tests.view.test_preview import pictures, pixels


def simgen(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def run(planes, tmp_path_factory):
    out, small = tmp_path_factory.mktemp("run"), "network={channels: 8, width: 8, blocks: 1}"
    assert (
        simgen("train", "epit", planes, "--out", out, "--set", small, "--scale", 2, "--steps", 1, "--workers", 0) == 0
    )
    return out


@pytest.fixture(autouse=True)
def _two_scenes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_npy(Path("s/a.npy"), plane(3, 3, 24, 28))
    write_npy(Path("s/z.npy"), np.uint16(plane(3, 3, 24, 28, seed=1)) * 257)


def test_results_inside_their_source_are_not_enlarged_again(run, capsys):
    Path("link").symlink_to("s")
    for out in ("s/i", "link/i", "s/j"):
        assert simgen("infer", run, "s", "--out", out) == 0
        assert [scene.name for scene in find_scenes(out)] == ["a", "z"]
    assert simgen("infer", run, "s/i", "--out", "s/i") == 2 and "own output" in capsys.readouterr().err


def test_a_folder_of_the_users_is_never_replaced(run):
    Path("out/s/z").mkdir(parents=True)
    Path("out/s/z/view_00_00.png").write_text("mine")
    assert simgen("infer", run, "s", "--out", "out") == simgen("infer", run, "s", "--out", "s/a.npy/out") == 2
    assert contents(Path("out")) == {Path("s/z/view_00_00.png"): b"mine"}


def test_a_full_disk_is_one_line_and_neither_it_nor_a_kill_leaves_anything(run, capsys):
    assert simgen("infer", run, "s", "--out", "whole") == 0
    with file_size_limit(2000):
        assert simgen("infer", run, "s", "--out", "full") == 1
    assert "full/s/a: cannot be written (File too large)" in capsys.readouterr().err and not Path("full").exists()
    with killed(Path("killed"), before="s/z"):
        simgen("infer", run, "s", "--out", "killed")
    assert simgen("verify", "killed") == 1 and "unfinished" in capsys.readouterr().out
    assert simgen("infer", run, "s/a.npy", "--out", "killed") == 0
    assert not list(Path("killed").rglob(".*"))


def test_info_and_view_describe_the_results(run, capsys):
    assert simgen("infer", run, "s", "--out", "i", "--attention", "9,9") == 0
    assert simgen("infer", run, "s/a.npy", "--out", "i", "--shears=1", "--views", 3) == 0
    capsys.readouterr()
    assert simgen("info", "i") == 0
    text = capsys.readouterr().out
    assert all(
        part in text for part in ("3 light fields from EPIT", "3x3 views of 56x48", "2x_shear+1", "a.npy, z.npy")
    )
    assert simgen("info", "i/s/z", "--json") == 0
    (result,) = json.loads(capsys.readouterr().out)["results"]
    assert [result[key] for key in ("name", "source", "bits", "width", "height")] == ["z", "z.npy", 16, 56, 48]

    assert simgen("view", "i", "--clip", "z") == simgen("view", "i/s/a", "--animation", "a.gif") == 0
    shown = {"rgb.png", "sweep.gif", "rgb-array.png", "epi-rgb.png", "attention.png"}
    assert pictures(Path("i/preview/index.html")) == shown and Image.open("a.gif").n_frames == 8
    views = find_scenes("i/s/z")[0].load().views / 257
    np.testing.assert_allclose(pixels("i/preview/s_z-rgb-array.png")[:48, -56:], views[0, 2], atol=0.51)
    assert simgen("verify", "i") == 0 and len(find_scenes("i")) == 3
    for options, cause in ((["--clip", "y"], "has no result 'y'"), (["--start", 0], "--start")):
        assert simgen("view", "i", *options) == 2 and cause in capsys.readouterr().err


def test_verify_names_every_damaged_or_missing_file(run, capsys):
    assert simgen("infer", run, "s/a.npy", "--out", "i") == 0
    folder = Path("i/scenes/a")
    for has_checksums in (True, False):  # 0.3.0 wrote none.
        for path in (folder / "view_02_01.png", folder / "made-with.json"):
            sound = path.read_bytes()
            path.write_bytes(sound[:-40] + b"\xff" + sound[-39:])
            assert simgen("verify", "i") == 1 and path.name in capsys.readouterr().out
            path.write_bytes(sound)
        shutil.move(folder / "view_01_01.png", "aside")
        assert simgen("verify", "i") == simgen("info", "i") == 1 and "view_01_01.png" in capsys.readouterr().out
        shutil.move("aside", folder / "view_01_01.png")
        (folder / "SHA256SUMS").unlink(missing_ok=not has_checksums)
    assert simgen("verify", "i") == 0
