"""No scene is lost, doubled or leaked, wherever --out lies and whatever goes wrong."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from simgen import InputError, lightfield, open_dataset
from simgen.cli import main
from simgen.dataset.format import layout
from simgen.lightfield import find_scenes, read_benchmark, verify_benchmark
from simgen.lightfield.benchmark.manifest import read_checksummed, write_checksummed
from simgen.lightfield.fingerprints import load_with_fingerprints
from simgen.lightfield.readers.files import ArrayReader
from tests.full_disk import file_size_limit
from tests.kills import contents, killed
from tests.lightfield.fields import convert, plane, write_drives, write_npy, write_views

QUICK = ("--views", 3, "--scales", 2, "--orientation", "keep")
FORMATS = ["simgen", "basiclfsr", "epit"]
SHEAR = ("--format", "shards", "--shears=1")
LARGE = plane(5, 5, 143, 150)
"""Enough for both peers' training patches."""


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    return write_drives(tmp_path_factory.mktemp("drives") / "drives")


def scenes(*places):
    for place in places:
        write_npy(Path(f"{place}.npy"), plane(3, 3, seed=ord(place[-1])))


def names(out):
    return sorted(entry.name for entry in read_benchmark(out).scenes)


def error(capsys):
    return capsys.readouterr().err.splitlines()[-1]


COPIES = {
    "renamed": lambda folder: write_npy(folder / "b.npy", LARGE),
    "views": lambda folder: write_views(folder / "b", LARGE[1:4, 1:4]),
    "cropped doubles": lambda folder: savemat(folder / "b.mat", {"LF": LARGE[::-1, ::-1, 9:, :120] / 255}),
}


@pytest.mark.parametrize("copy", COPIES)
def test_one_scene_in_two_splits_is_refused_in_one_call_or_two(capsys, copy):
    write_npy(Path("in/train/a.npy"), LARGE)
    scenes("in/test/c")
    COPIES[copy](Path("in/test"))
    assert convert("in", *QUICK, out="out") == 2 and not Path("out").exists()
    assert all(part in error for error in [error(capsys)] for part in ("two splits", "train/a.npy", "test/b"))
    assert convert("in/train", *QUICK, out="out") == 0
    before = contents(Path("out"))
    assert convert("in/test", *QUICK, out="out") == 2 and contents(Path("out")) == before
    assert "holds train/in/a already, which would leak into test" in error(capsys)


@pytest.mark.parametrize("format_", FORMATS)
def test_a_leak_that_shows_late_leaves_the_benchmark_as_it_was(format_):
    """Here each scene is committed before the next is read, and the last repeats the first."""
    options = (*QUICK, "--format", format_)
    for seed, place in enumerate(("old/train/a", "new/train/b", "new/train/c")):
        write_npy(Path(f"{place}.npy"), plane(3, 3, 143, 143, seed=seed))
    write_npy(Path("new/val/d.npy"), plane(3, 3, 143, 143, seed=1) / 255)
    assert convert("old", *options, out="out") == 0
    before = contents(Path("out")), sorted(Path("out").rglob("*"))
    assert convert("new", *options, out="out") == 2
    assert (contents(Path("out")), sorted(Path("out").rglob("*"))) == before


@pytest.mark.parametrize(("grid", "views"), [((3, 3), 3), ((10, 7), 4), ((11, 11), 5), ((12, 12), 11)])
def test_a_scene_is_read_once_for_its_views_and_its_fingerprints(monkeypatch, grid, views):
    (scene,) = find_scenes(write_npy(Path("a.npy"), plane(*grid, 16, 20)), lightfield.Reading(orientation="keep"))
    expected, fingerprints = scene.load(views).views, lightfield.scene_fingerprints(scene) - {scene.reader.sha256()}
    reads, read = [], ArrayReader.read
    monkeypatch.setattr(ArrayReader, "read", lambda *given: reads.append(1) or read(*given))
    (entry,) = lightfield.convert([scene], "out", lightfield.Recipe(views=views), "basiclfsr").scenes
    assert len(reads) == 1 + (views > 10) and set(entry.fingerprints) == fingerprints
    assert np.array_equal(load_with_fingerprints(scene, views)[0].views, expected)


@pytest.mark.parametrize("format_", FORMATS)
def test_duplicates_are_found_in_a_benchmark_that_lists_no_fingerprints(capsys, monkeypatch, format_):
    """As 0.3.0 wrote it, with no check for duplicates."""
    write_npy(Path("in/train/a.npy"), LARGE)
    scenes("in/test/c")
    COPIES["views"](Path("in/test"))
    with monkeypatch.context() as patch:
        patch.setattr("simgen.lightfield.benchmark.leaks.duplicates_across_splits", lambda _: ())
        assert convert("in", *QUICK, "--format", format_, out="out") == 0
    (problem,) = verify_benchmark("out")
    assert "test/in/b and train/in/a are the same scene" in problem
    manifest = read_checksummed(Path("out/benchmark.json"))
    for entry in manifest["scenes"]:
        del entry["fingerprints"]
    write_checksummed(Path("out/benchmark.json"), manifest)
    assert verify_benchmark("out") == [problem]

    write_views(Path("again"), plane(3, 3, seed=ord("c")))
    assert convert("again", *QUICK, "--format", format_, "--split", "val", out="out") == 2
    assert "holds test/in/c already" in error(capsys)
    scenes("d")
    assert convert("d.npy", *QUICK, "--format", format_, out="out") == 0 and verify_benchmark("out") == [problem]


@pytest.mark.parametrize(
    "source", ["x", "x/train/town_0", "x/train/town_0/town_0_000", "moved/test/town_0", "alone/town_0_000"]
)
def test_an_exported_training_scene_stays_in_train(drives, source):
    assert main(["export", str(drives), "--format", "hci", "--split", "train", "--out", "x"]) == 0
    shutil.copytree("x/train", "moved/test")
    shutil.copytree("x/train/town_0/town_0_000", "alone/town_0_000")
    assert convert(source, *QUICK, "--split", "test", out="out") == 0
    assert {scene.split for scene in find_scenes([source, "out"])} == {"train"}


@pytest.mark.parametrize("format_", FORMATS)
def test_a_benchmark_inside_its_source_is_never_a_source(capsys, format_):
    options = (*QUICK, "--format", format_)
    scenes("s/a", "s/z")
    Path("link").symlink_to("s")
    assert convert("s", *options, out="s/one") == 0
    scenes("s/c")
    for out in ("link/one", "s/two"):
        assert convert("s", *options, out=out) == 0 and names(out) == ["a", "c", "z"]
    before = contents(Path("s"))
    for source in ("s/one", min(Path("s/one").rglob("a.h5"))):
        assert convert(source, *options, out="s/one") == 2 and "own output" in error(capsys)
    with pytest.raises(InputError, match="part of the benchmark"):
        lightfield.convert(find_scenes("s/one"), "s/one", read_benchmark("s/one").recipe, format_)
    assert contents(Path("s")) == before
    scenes("s/one/d")
    assert convert("s", *options, out="s/one") == 2 and "d.npy: is a source, but lies in --out" in error(capsys)


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize("out", ["s", "s/two"])
def test_a_folder_of_the_sources_scenes_is_refused(capsys, format_, out):
    scenes("s/one/a", "s/two/b")
    before = contents(Path("s"))
    assert convert("s", *QUICK, "--format", format_, out=out) == 2
    assert "lies in --out" in error(capsys) and contents(Path("s")) == before


@pytest.mark.parametrize("format_", [*FORMATS, "shards"])
def test_only_external_formats_go_into_a_folder_with_other_files(drives, format_):
    Path("mine").mkdir()
    Path("mine/train.py").write_text("mine")
    status = convert(
        drives, *(SHEAR if format_ == "shards" else (*QUICK, "--format", format_, "--splits", "test")), out="mine"
    )
    assert (status, len(list(Path("mine").iterdir())) > 1) == ((0, True) if format_ in FORMATS[1:] else (2, False))
    assert Path("mine/train.py").read_text() == "mine"


def test_sheared_clips_inside_their_source_are_not_sheared_again(drives, capsys):
    shutil.copytree(drives, "s/drives")
    for out in ("s/one", "s/one", "s/two"):
        assert convert("s", *SHEAR, "--splits", "test", out=out) == 0
        assert open_dataset(out).clips == ["port_0_shear+1"]
    for source, out in (("s/one", "s/one"), ("s", "s/drives"), ("s", "s")):
        assert convert(source, *SHEAR, out=out) == 2 and "lies in --out" in error(capsys)
    assert convert("s/one", *SHEAR, out="again") == 0 and open_dataset("again").clips == ["port_0_shear+1_shear+1"]


def cut_short(path):
    path.write_bytes(path.read_bytes()[:1000])


FAULTS = {
    "b.npy": lambda: cut_short(write_npy(Path("s/b.npy"), plane(3, 3))),
    "b.mat": lambda: Path("s/b.mat").write_text("not MATLAB's"),
    "view_01_02.png": lambda: (write_views(Path("s/b"), plane(3, 3)) / "view_01_02.png").unlink(),
    "view_00_00.png": lambda: cut_short(write_views(Path("s/b"), plane(3, 3)) / "view_00_00.png"),
    "two series": lambda: write_views(write_views(Path("s/b"), plane(3, 3)), plane(3, 3), "other_{u}_{v}.png"),
    "too small": lambda: write_npy(Path("s/b.npy"), plane(2, 2)),
    "not finite": lambda: write_npy(Path("s/b.npy"), plane(3, 3) * np.nan),
    "No such file": lambda: Path("s/b.npy").symlink_to("nowhere"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_scene_is_named_and_the_others_are_kept(capsys, fault):
    scenes("s/a", "s/c")
    FAULTS[fault]()
    assert convert("s", *QUICK, out="out") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert fault in line and line.endswith("(1 of 3 scenes failed; the rest are kept)")
    assert names("out") == ["a", "c"] and not verify_benchmark("out")


def test_each_bad_source_is_named(capsys):
    scenes("a", "b", "c")
    cut_short(Path("a.npy")), cut_short(Path("c.npy"))
    assert convert("a.npy", "b.npy", "c.npy", *QUICK, out="out") == 2 and names("out") == ["b"]
    also, last = capsys.readouterr().err.splitlines()
    assert "a.npy: cannot be read" in last and "c.npy: cannot be read" in also


@pytest.mark.parametrize("source", ["drives", "drives/shards"])
def test_a_damaged_shard_is_named_and_the_others_are_kept(drives, capsys, source):
    cut_short(layout.find_shards(shutil.copytree(drives, Path("drives")))[0])
    for options, out in ((QUICK, "bench"), (SHEAR, "sheared")):
        assert convert(source, *options, out=out) == 2 and "port_0.h5: damaged" in error(capsys)
    assert names("bench") == ["town_0_000", "town_0_001"] and open_dataset("sheared").clips == ["town_0_shear+1"]


@pytest.mark.parametrize(
    ("format_", "last"), [("simgen", "*/*.h5"), ("basiclfsr", "*.json"), ("epit", "port*.json"), ("shards", "*.h5")]
)
def test_a_full_disk_is_one_line_and_neither_it_nor_a_kill_leaves_anything(drives, capsys, format_, last):
    options = (drives, "--splits", "test", *(SHEAR if format_ == "shards" else (*QUICK, "--format", format_)))
    assert convert(*options, out="whole") == 0
    capsys.readouterr()
    with file_size_limit(20_000):
        assert convert(*options, out="full") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "/full" in line and "cannot be written (File too large)" in line and ".work" not in line
    assert not list(Path().glob("full/**/.*"))
    with killed(Path("killed"), before=last):
        convert(*options, out="killed")
    for out in ("full", "killed"):
        assert convert(*options, out=out) == 0 and contents(Path(out)) == contents(Path("whole"))


def test_names_that_are_not_utf8_are_spelt_out(capsys):
    scenes("caf\udce9/th\udce9 a")
    assert convert("caf\udce9", *QUICK, "--licence", "\udca9 me", out="caf\udce9 out") == 0
    assert main(["info", "caf\udce9 out"]) == main(["verify", "caf\udce9 out"]) == 0
    (entry,) = read_benchmark("caf\udce9 out").scenes
    assert (entry.source, entry.licence) == ("th%E9 a.npy", "%A9 me")


def test_a_folder_in_which_nothing_was_made_takes_other_options():
    write_npy(Path("a.npy"), LARGE)
    with file_size_limit(20_000):
        assert convert("a.npy", *QUICK, "--format", "epit", out="out") == 1
    assert convert("a.npy", *QUICK, out="out") == 0 and not verify_benchmark("out")


def test_a_benchmark_beside_its_originals_does_not_double_them_for_training_or_scoring():
    scenes("s/a", "s/b")
    assert convert("s", *QUICK, out="s/benchmark") == 0
    assert [scene.path.name for scene in find_scenes("s")] == ["a.npy", "b.npy"]


def test_scenes_of_one_split_are_read_once(monkeypatch):
    scenes("s/a", "s/b")
    read, real = [], ArrayReader.read
    monkeypatch.setattr(ArrayReader, "read", lambda self, *views: read.append(self.path.name) or real(self, *views))
    assert convert("s", *QUICK, out="out") == 0 and read == ["a.npy", "b.npy"]
