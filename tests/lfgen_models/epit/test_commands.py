import json
import multiprocessing
import os
import runpy
import shutil
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import torch

from lfgen_models import load_method, open_checkpoint
from lfgen_models.training.checkpoint import write_checkpoint
from simgen.cli import main
from simgen.lightfield import find_scenes, imresize, rgb_to_y
from tests.lfgen_models.epit.light_fields import plane
from tests.lfgen_models.training.toy import flat_weights

SMALL = ["--set", "network={channels: 8, width: 8, blocks: 1}", "--set", "data.patch_px=6"]
STEPS = 12
PATIENCE_S = 600


def simgen(*arguments):
    return main([str(argument) for argument in arguments])


def training(data, out, *more):
    return [str(word) for word in ("train", "epit", data, "--out", out, *SMALL, "--steps", STEPS, *more)]


def scores(capsys, *arguments):
    capsys.readouterr()
    assert simgen("eval", *arguments, "--json") == 0
    return json.loads(capsys.readouterr().out)["results"]


@pytest.fixture(scope="module")
def run(planes, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    assert main(training(planes, out, "--scale", 2)) == 0
    return out


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "wall.npy"
    np.save(path, plane(5, views=3, height=24, width=28))
    return path


@pytest.fixture
def same_threads():
    return os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())}


def test_a_run_killed_with_its_spawned_worker_resumes_to_the_same_weights(planes, run, tmp_path, same_threads):
    loop = "loop={workers: 1, start_method: spawn, checkpoint_every: 1}"
    command = [sys.executable, "-m", "simgen", *training(planes, tmp_path, "--set", loop)]
    with subprocess.Popen(command, env=same_threads, start_new_session=True) as process:
        deadline_s = time.monotonic() + PATIENCE_S
        while (
            not (tmp_path / "model.safetensors").exists() and process.poll() is None and time.monotonic() < deadline_s
        ):
            time.sleep(0.01)
        os.killpg(process.pid, 9)
    assert open_checkpoint(tmp_path).card.stages["epit"].steps < STEPS
    assert main(training(planes, tmp_path, "--workers", 0)) == 0
    assert torch.equal(flat_weights(tmp_path), flat_weights(run))


def test_two_processes_learn_what_one_does(planes, run, tmp_path):
    def launch():
        os.environ.update(CUDA_VISIBLE_DEVICES="", ACCELERATE_USE_CPU="true")
        options = "--multi_gpu --num_processes 2 --main_process_port 0 -m simgen"
        sys.argv[1:] = [*options.split(), *training(planes, tmp_path)]
        runpy.run_module("accelerate.commands.launch", run_name="__main__")

    launcher = multiprocessing.get_context("fork").Process(target=launch, daemon=True)  # Spares importing torch again.
    launcher.start()
    launcher.join(PATIENCE_S)
    assert launcher.exitcode == 0
    assert open_checkpoint(tmp_path).card.processes == 2
    torch.testing.assert_close(flat_weights(tmp_path), flat_weights(run), atol=1e-3, rtol=0)


def test_eval_sweeps_the_grid_and_scores_what_infer_writes(planes, run, tmp_path, capsys):
    rows = scores(capsys, run, planes, "--views", "2,5")
    assert {row["views"] for row in rows} == {"2x2", "5x5"}
    assert {row["parameters"] for row in rows} == {open_checkpoint(run).card.parameters}
    assert simgen("infer", run, planes, "--splits", "test", "--reduce", "--out", tmp_path) == 0
    written = scores(capsys, tmp_path, planes)
    direct = [row["psnr"] for row in rows if row["views"] == "5x5"]
    assert [row["psnr"] for row in written] == pytest.approx(direct, abs=0.05)


def test_infer_enlarges_rgb_views_draws_figures_and_overwrites_nothing(run, scene, tmp_path, capsys):
    command = ["infer", run, scene, "--out", tmp_path, "--attention", "9,9", "--attribution", "27,0"]
    assert simgen(*command) == 0
    (result,), given = find_scenes(tmp_path), np.load(scene)
    views = result.load().views
    assert np.abs(views - imresize(given / 1.0, 2)).mean() < 4
    assert np.median(np.abs(rgb_to_y(views) - load_method(run).upscale(rgb_to_y(given), 2))) < 0.5 / 255
    assert all(cv2.imread(result.path / f"{name}.png").std() > 10 for name in ("attention", "attribution"))
    assert simgen(*command) == 0
    assert "0 light fields written, 1 there already" in capsys.readouterr().out
    assert simgen(*command, "--tiling", "basiclfsr") == 2
    assert "choose another --out" in capsys.readouterr().err


def test_a_benchmark_trains_from_another_run(planes, run, tmp_path, capsys):
    assert simgen("convert", planes, "--out", tmp_path / "bench", "--scales", 2, "--noise", 2, "--workers", 1) == 0
    command = training(tmp_path / "bench", tmp_path / "run", "--init-from", run, "--steps", 1)
    assert main(command) == 2
    assert "add --set data.noise=2" in capsys.readouterr().err
    assert main([*command, "--set", "data.noise=2"]) == 0
    card = open_checkpoint(tmp_path / "run").card
    assert (card.data.trained_maps, card.parent.card.stages["epit"].steps) == (["town"], STEPS)
    assert (flat_weights(tmp_path / "run") - flat_weights(run)).abs().max() < 0.01


def test_epit_asr_makes_seven_by_seven_views_from_the_corners(tmp_path, capsys):
    for number, split in enumerate(("training", "test")):
        (tmp_path / "data" / split).mkdir(parents=True)
        np.save(tmp_path / "data" / split / f"wall{number}.npy", plane(number, 1, views=7, height=24, width=24))
    assert main(training(tmp_path / "data", tmp_path / "run", "--set", "task=angular")) == 0
    (row,) = scores(capsys, tmp_path / "run", tmp_path / "data")
    assert (row["views"], row["scale"]) == ("7x7", 1)
    assert row["psnr"] > 20
    corners = plane(3, views=2, height=12, width=16)
    np.save(tmp_path / "corners.npy", corners)
    assert simgen("infer", tmp_path / "run", tmp_path / "corners.npy", "--out", tmp_path / "out") == 0
    np.testing.assert_array_equal(find_scenes(tmp_path / "out")[0].load().views[::6, ::6], corners)


def test_epit_asr_learns_count_maps_and_is_scored_on_events(planes, tmp_path, capsys):
    assert main(training(planes, tmp_path, "--set", "task=events", "--steps", 40)) == 0
    validation = open_checkpoint(tmp_path).card.stages["epit"].validation
    assert validation["psnr"] > validation["psnr_blend"]
    ours, empty = scores(capsys, f"{tmp_path},empty", planes)
    assert ours["psnr"] > empty["psnr"] + 1


@pytest.mark.parametrize(
    "change", ["precision=bf16", "network.local=false", "network.shared=false", "network.reach_px=null", "scale=3"]
)
def test_variants_train_and_load(planes, tmp_path, change):
    assert main(training(planes, tmp_path, "--set", change, "--steps", 2)) == 0
    validation = open_checkpoint(tmp_path).card.stages["epit"].validation
    assert validation["psnr"] == pytest.approx(validation["psnr_bicubic"], abs=1)
    assert load_method(tmp_path).parameters == open_checkpoint(tmp_path).card.parameters


@pytest.mark.reference
def test_the_preset_paper_starts_from_the_authors_weights(planes, reference_data, tmp_path, capsys):
    authors = reference_data / "expected/epit/random_2x.pth"
    command = ["train", "epit", planes, "--out", tmp_path, "--init-from", authors, "--steps", 1, "--workers", 0]
    assert simgen(*command) == 2
    assert "is another network" in capsys.readouterr().err
    assert simgen(*command, "--preset", "paper", "--set", "views=2", "--set", "data.patch_px=4") == 0
    before, after = (load_method(path).network.stem.weight for path in (authors, tmp_path))
    assert (after - before).abs().max() == pytest.approx(2e-4, rel=0.01)


def test_a_run_that_saved_nothing_takes_other_settings(planes, tmp_path, capsys):
    assert main(training(planes, tmp_path, "--set", "data.patch_px=64")) == 2
    assert "too small for patches" in capsys.readouterr().err
    assert main(training(planes, tmp_path, "--steps", 1)) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tiling", "x"], "--tiling must be seamless or basiclfsr"),
        (["--seed", "1"], "--seed does not apply"),
        (["--attention", "3"], "X,Y"),
        (["--attention", "28,0"], "outside the input's views of 28x24"),
        (["--views", "5"], "too small for --views 5"),
        (["--device", "abacus"], "torch finds only cpu"),
    ],
)
def test_infer_names_wrong_options(run, scene, tmp_path, capsys, options, message):
    assert simgen("infer", run, scene, "--out", tmp_path / "out", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("stem", "message"),
    [(torch.zeros(3), "another network (stem.weight differs)"), (torch.full((8, 1, 3, 3), torch.nan), "holds NaN")],
)
def test_outdated_and_ruined_checkpoints_are_refused(planes, run, scene, tmp_path, capsys, stem, message):
    copy = shutil.copytree(run, tmp_path / "run")
    for checkpoint in map(open_checkpoint, (copy, copy / "resume")):
        write_checkpoint(checkpoint.path, checkpoint.weights() | {"stem.weight": stem}, checkpoint.card)
    for command in (["infer", copy, scene, "--out", tmp_path / "out"], training(planes, copy)):
        assert simgen(*command) == 2
        assert message in capsys.readouterr().err


class NotATensor:
    pass


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"state_dict": NotATensor()}, "not safe to load"),
        ({"state_dict": {"module.upsampling.0.weight": torch.zeros(256, 64, 1, 1)}}, "not those of EPIT"),
        ([1, 2], "no state_dict"),
    ],
)
def test_other_pth_files_are_refused(scene, tmp_path, capsys, content, message):
    torch.save(content, tmp_path / "other.pth")
    assert simgen("infer", tmp_path / "other.pth", scene, "--out", tmp_path / "out") == 2
    assert message in capsys.readouterr().err
