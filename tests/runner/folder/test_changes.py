"""Parts, repairs, new draws and clips left out, through the command line."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simgen
from simgen.dataset.format.part import Part
from tests.runner.support.command_runs import arrays, names, sets

pytestmark = pytest.mark.usefixtures("forked")


@pytest.fixture
def run(command, out):
    return lambda *more, folder=out: command("run", "--out", folder, *sets(regions=3), *more)


def shard(root, clip):
    return next(root.glob(f"shards/*/*/{clip}.h5"))


def kept(root):
    return sorted(path.read_bytes() for path in root.glob(".work/set-aside/*/*.h5"))


@given(st.permutations([(name, region) for name in "abc" for region in range(5)]), st.integers(1, 20))
def test_parts_share_the_clips_evenly_whatever_their_order(clips, parts):
    shares = [Part(number, parts).share(clips) for number in range(1, parts + 1)]
    assert sorted(clip for share in shares for clip in share) == sorted(clips)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    assert shares[0] == Part(1, parts).share(sorted(clips))


@pytest.mark.parametrize(
    ("option", "words"),
    [
        *((f"--part={text}", "I from 1 to N") for text in ("0/4", "5/4", "1", "/4", "a/b", "")),
        ("--redraw=suoth-00:2", "did you mean south-00?"),
        ("--leave-out=nroth-01", "did you mean north-01?"),
        ("--redraw=north-00,north-00:2", "given twice"),
        ("--gpus=0", "give both"),
        ("--carla-launch=nowhere", "nowhere does not exist"),
        ("--set=world=carla", "add --carla HOST:PORT"),
    ],
)
def test_wrong_options_write_nothing(run, out, option, words):
    status, _, errors = run(option)
    assert (status, errors.count("\n")) == (2, 1) and words in errors
    assert not out.exists()


def test_parts_copied_together_are_one_data_set_and_keep_their_changes(run, command, out, tmp_path):
    changes = ("--redraw=north-01", "--leave-out=south-02")
    run(*changes)
    merged = tmp_path / "merged"
    for number in (2, 1):
        part = tmp_path / str(number)
        assert run(f"--part={number}/2", *changes, folder=part)[0] == 0
        assert command("verify", part, f"--part={number}/2")[0] == 0
        shutil.copytree(part, merged, dirs_exist_ok=True)
        assert command("verify", merged)[0] == number - 1
    assert arrays(merged) == arrays(out) and len(names(merged, "*.h5")) == 5


def test_run_makes_again_just_what_verify_found_and_keeps_the_old_files(run, command, world, out, tmp_path):
    run()
    run("--seed=1", "--part=4/6", folder=(other := tmp_path / "other"))
    sound = arrays(out)
    shard(out, "north-00").unlink()
    (cut := shard(out, "north-01")).write_bytes(cut.read_bytes()[:-100])
    data = bytearray((flipped := shard(out, "north-02")).read_bytes())
    data[len(data) // 2] ^= 4
    flipped.write_bytes(data)
    shutil.copytree(other / "shards", out / "shards", dirs_exist_ok=True)
    good = (mended := shard(out, "south-01")).read_bytes()
    mended.write_bytes(b"")
    bad = sorted(path.read_bytes() for path in (cut, flipped, shard(out, "south-00")))

    status, printed, _ = command("verify", out)
    assert status == 1 and "Run the command that made it again to make just" in printed
    for words in ("north-00.h5: planned but", "north-01.h5: dam", "north-02.h5: dam", "south-00.h5: made with other"):
        assert words in printed
    mended.write_bytes(good)
    assert "4 to replace" in run("--dry-run")[1] and not kept(out)
    sampled = len(world.openings("south-01"))
    assert "Made 4 clips" in run()[1]
    assert command("verify", out)[0] == 0 and arrays(out) == sound and kept(out) == bad
    assert len(world.openings("south-01")) == sampled and len(world.openings("south-02")) == 1


def test_a_new_draw_has_a_recorded_seed_and_stands_until_it_is_taken_back(run, command, out):
    run("--maps=north")
    first, old = arrays(out), shard(out, "north-01").read_bytes()
    assert "--redraw north-00:1,north-01:1,north-02:1`" in command("verify", out)[1]  # The fake frames are blank.

    assert "Made 1 clip" in run("--maps=north", "--redraw=north-01")[1]
    attributes = simgen.Shard(shard(out, "north-01")).attributes
    change = json.loads((out / "plan/changes/north-01.json").read_text())
    assert change["clip"] == attributes["plan"] and change["clip"]["seed"] == attributes["seed"] != 0
    assert {clip for (clip, name), data in arrays(out).items() if data != first[clip, name]} == {"north-01"}
    assert kept(out) == [old]
    for again in (["--redraw=north-01"], []):
        assert "Made no new" in run("--maps=north", *again)[1]
    status, printed, _ = command("verify", out)
    assert status == 0 and "north-01:2" in printed

    run("--maps=north", "--redraw=north-01:0")
    assert arrays(out) == first and command("verify", out)[0] == 0


def test_a_clip_that_is_left_out_stays_out(run, command, out, tmp_path):
    run("--maps=north")
    backup = shutil.copytree(out, tmp_path / "backup")
    assert run("--maps=north", "--leave-out=north-02")[0] == 0
    assert simgen.open_dataset(out).clips == ["north-00", "north-01"] and len(kept(out)) == 1
    summary = json.loads(command("info", out, "--json")[1])
    assert (summary["clips_planned"], summary["left_out"], command("verify", out)[0]) == (2, ["north-02"], 0)

    shutil.copytree(backup, out, dirs_exist_ok=True)
    assert "north-02.h5: left out, but still here" in command("verify", out)[1]
    assert "1 left out" in run("--maps=north")[1] and command("verify", out)[0] == 0

    (out / "plan/changes/north-02.json").write_text('{"draw": 1}')
    assert "north-02.json: damaged" in command("verify", out)[1]
