import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import lfgen_models
from lfgen_models import epit
from lfgen_models.custom import sr
from lfgen_models.sr.tiling import with_margins
from simgen import InputError
from simgen.lightfield import find_scenes
from tests.lfgen_models.custom import networks
from tests.lfgen_models.epit.light_fields import plane

FILE = networks.__file__
QUICK = ["--set", "validation.size_px=32", "--set", "data.candidates=1", "--set", "views=3"]


def training(planes, network, *more, steps=1):
    return "train", "sr", planes, "--network", f"{FILE}:{network}", "--steps", steps, *QUICK, *more


def test_it_learns_and_is_scored_and_applied(simgen, planes):
    simgen(*training(planes, "Sharpen", "--set", "schedule={rate: 0.03, optimiser: adam, warmup_steps: 0}", steps=25))
    named = "--network", f"{networks.__name__}:Sharpen"
    scoring = "eval", "runs/sr,bicubic", planes, *named, "--json", "--views", 3
    ours, bicubic = json.loads(simgen(*scoring))["summary"]
    assert ours["psnr"] > bicubic["psnr"] + 0.5 and (ours["parameters"], ours["trained_on"]) == (36, False)
    assert json.loads(simgen(*scoring, "--splits", "train"))["summary"][0]["trained_on"]

    np.save("wall.npy", plane(0, views=2, height=20, width=24))
    simgen("infer", "runs/sr", "wall.npy", "--out", "large", *named, "--orientation", "keep")
    assert find_scenes("large")[0].reader.read(range(2), range(2)).views.shape == (2, 2, 40, 48, 3)
    assert "1 light field from networks:Sharpen" in simgen("info", "large")
    refusal = simgen("infer", "runs/sr", "wall.npy", "--out", "more", *named, "--attention", "1,1", refused=True)
    assert "--attention does not apply" in refusal

    networks.Sharpen(2).load_state_dict(load_file("runs/sr/model.safetensors"))
    assert Path(FILE).parent.name.encode() not in Path("runs/sr/model.safetensors").read_bytes()


def test_the_presets_are_epits_but_for_sub_grids_and_the_loss():
    for name, theirs in epit.PRESETS.items():
        ours = sr.PRESETS[name]
        assert (ours.schedule, ours.data) == (theirs.schedule, theirs.data.model_copy(update={"subgrid": None}))


def test_an_awkward_network_resumes_exactly_and_keeps_its_frozen_weights(simgen, planes):
    simgen(*training(planes, "Awkward", "--out", "whole", steps=3))
    simgen(*training(planes, "Awkward", "--out", "paused"))
    refusal = simgen(*training(planes, "Sharpen", "--out", "paused"), refused=True)
    assert "network_name=networks:Awkward, not networks:Sharpen" in refusal
    simgen(*training(planes, "Awkward", "--out", "paused", steps=3))
    whole, resumed = (load_file(f"{run}/model.safetensors") for run in ("whole", "paused"))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
    assert whole["frozen"] == 1 and whole["tied.weight"].any()
    refusal = simgen("eval", "whole", planes, "--network", f"{FILE}:Awkward", refused=True)
    assert "is built for 3x3 views, not 5x5; give --views 3" in refusal


def test_a_checkpoint_imports_nothing_and_runs_only_as_the_network_that_it_was(simgen, planes):
    Path("mine.py").write_text(f"from {networks.__name__} import Sharpen, OwnLoss\nopen('imported', 'w').close()")
    simgen("train", "sr", planes, "--network", "mine.py:Sharpen", "--steps", 1, *QUICK)
    Path("imported").unlink()
    for command in (("eval", "runs/sr", planes), ("infer", "runs/sr", planes, "--out", "out")):
        assert "was trained as mine:Sharpen; say where" in simgen(*command, refused=True)
        assert "not mine:OwnLoss" in simgen(*command, "--network", "mine.py:OwnLoss", refused=True)
    assert "needs --network" in simgen("train", "sr", planes, refused=True)
    lfgen_models.load_method("runs/sr", network=["mine.py:OwnLoss", f"mine:Sharpen={FILE}:Sharpen"])
    assert not Path("imported").exists()
    assert "no model here is mine:OwnLoss" in simgen("eval", "bicubic", planes, "--network=mine:OwnLoss", refused=True)


def test_a_file_finds_its_neighbours_and_its_package(simgen, planes):
    Path("src/lab").mkdir(parents=True)
    Path("src/lab/__init__.py").touch()
    Path("src/lab_tools.py").write_text(f"from {networks.__name__} import Sharpen")
    Path("src/lab/layers.py").write_text("from lab_tools import Sharpen")
    Path("src/lab/model.py").write_text("from .layers import Sharpen")
    simgen("train", "sr", planes, "--network", "src/lab/model.py:Sharpen", "--steps", 1, *QUICK)


def test_its_own_loss_and_arguments_are_used(simgen, planes):
    simgen(*training(planes, "OwnLoss", "--set", "schedule.optimiser=adam", "--set", "network.learns=False"))
    method = lfgen_models.load_method("runs/sr", network=f"{FILE}:OwnLoss")
    assert method.network.gain == 0 and (method.network.detail.weight > 0).all()


def test_it_can_make_views_between_the_corners(simgen, planes):
    simgen(*training(planes, "Spread", "--set", "task=angular"))
    method = lfgen_models.load_method("runs/sr", network=f"{FILE}:Spread")
    corners = np.random.default_rng(0).random((2, 2, 5, 7), np.float32)
    expected = method.network(torch.from_numpy(corners).view(4, 5, 7)).view(3, 3, 5, 7)
    np.testing.assert_allclose(method.interpolate(corners, 3), expected, atol=1e-6)


@pytest.mark.parametrize("tiling", ["seamless", "basiclfsr"])
def test_every_axis_is_where_the_layout_says(tmp_path, tiling):
    torch.save(networks.Repeat().state_dict(), path := tmp_path / "Repeat_5x5_2x.pth")
    low = np.random.default_rng(0).random((2, 3, 19, 35), np.float32)
    result = lfgen_models.load_method(path, network=f"{FILE}:Repeat", tiling=tiling).upscale(low, 2)
    for u, v in np.ndindex(2, 3):
        np.testing.assert_allclose(result[u, v], np.kron(low[u, v], np.ones((2, 2))) + 10 * u + v, atol=1e-5)


def test_flops_include_attention_that_torch_would_fuse(tmp_path):
    torch.save(networks.Attending().state_dict(), path := tmp_path / "Attending_5x5_2x.pth.tar")
    tokens = 5 * 5 * 32 * 32 // 8  # Each has four projections of 8x8, and meets 16 keys and 16 values.
    flops = lfgen_models.load_method(path, network=f"{FILE}:Attending").flops((5, 5, 32, 32))
    assert flops == tokens * (4 * 8 * 8 + 2 * 16 * 8) and torch.backends.mha.get_fastpath_enabled()


def test_tiles_leave_no_seams_even_with_strides():
    torch.manual_seed(0)
    layers = torch.nn.Sequential(
        torch.nn.Conv2d(1, 2, 5, stride=4, padding=2), torch.nn.Conv2d(2, 64, 3, padding=1), torch.nn.PixelShuffle(8)
    )
    sizes = []

    def network(images):
        sizes.append(images.shape[3:5].numel())
        return layers(images[0, 0, :, None, ..., 0])[None, None, :, 0, ..., None]

    images = torch.rand(1, 1, 2, 148, 204, 1)
    tiled = with_margins(network, images, 1, 9, feature_bytes=10_000 * 2 * 4 * 4)
    assert len(sizes) > 3 and max(sizes) <= 10_000
    torch.testing.assert_close(tiled, network(images))


def test_a_reach_that_is_too_small_is_refused(tmp_path):
    torch.save(networks.Sharpen(2).state_dict(), path := tmp_path / "networks_5x5_2x.pth")
    load = partial(lfgen_models.load_method, path, network=f"{FILE}:Farsighted")
    load(tiling="basiclfsr")
    with pytest.raises(InputError, match="looks further than its reach_px of 2"):
        load()


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        ("Sharpen", ["--network", "mine"], "write MODULE:CLASS"),
        ("Sharpen", ["--network", "mine.py:Net"], "mine.py: no such file"),
        ("Sharpen", ["--network", "not_there:Net"], "No module named 'not_there'"),
        ("Sharpn", [], "has no class Sharpn; it has Sharpen, "),
        ("plain", [], "not a torch.nn.Module"),
        ("Needy", [], "missing a required argument: 'channels'; --set network.KEY"),
        ("Sharpen", ["--set", "network.depth=2"], "unexpected keyword argument 'depth'"),
        ("TwoInputs", [], "missing 1 required positional argument: 'more'"),
        ("Repeat", ["--scale", 4], "returns the shape (1, 1, 3, 3, 64, 64) for"),
        ("Pair", [], "returns a tuple"),
        ("Broken", [], "(at networks.py:"),
        ("Farsighted", [], "looks further than its reach_px"),
        ("Detached", [], "no gradient"),
        ("Infinite", [], "before any training"),
        ("Sharpen", ["--set", "layout=b c h w"], "must name b, c, u, v, h and w"),
        ("Awkward", ["--set", "data.subgrid=2"], "data.subgrid must stay unset"),
    ],
)
def test_a_mistake_gets_one_line_before_anything_is_written(simgen, planes, network, options, message):
    assert message in simgen(*training(planes, network, *options), refused=True)
    assert not Path("runs").exists()


def test_a_bundled_network_takes_no_other(simgen, planes):
    assert "is for the models sr and events" in simgen("train", "epit", planes, "--network=a:B", refused=True)
