"""With the real weights, which the first run downloads (335 MB)."""

import math

import pytest
import torch
from diffusers import AutoencoderKL

import lfgen_models
from lfgen_models.s2d_lfe import PRESETS, make_task
from lfgen_models.s2d_lfe.vae import LfeVae
from lfgen_models.training import BatchRngs, list_shards
from lfgen_models.training.settings import apply_changes
from simgen import SimgenError
from simgen.evaluation import novel_views, to_picture
from simgen.seeds import stream
from tests.lfgen_models.s2d_lfe.scenes import plane

SMALL_CROPS = [f"{stage}.crop_px=16" for stage in ("vae", "lfe_vae", "diffusion")]
GRID = torch.from_numpy(to_picture(plane(0, size=(16, 24)), 8))


@pytest.fixture(scope="module")
def stock():
    return AutoencoderKL.from_pretrained("stabilityai/sdxl-vae")


@pytest.fixture(scope="module")
def vae():
    return LfeVae(PRESETS["paper"], pretrained=True).eval()


@torch.no_grad()
def test_stage_two_begins_with_exactly_the_stock_output(stock, vae):
    expected = (stock(2 * GRID.flatten(0, 1) - 1).sample + 1) / 2
    novel = torch.from_numpy(novel_views(3, 3))
    assert len(vae.interactions) == 3
    assert torch.equal(vae.reconstruct(GRID[None])[0, novel], expected[novel.flatten()])


def test_a_checkpoint_needs_no_download_to_be_the_same_network(stock, vae):
    with torch.device("meta"):
        bare = LfeVae(PRESETS["paper"], pretrained=False)
    assert repr(bare) == repr(vae)
    assert bare.base.config.scaling_factor == stock.config.scaling_factor


@torch.no_grad()
def test_float16_never_reaches_the_vae(vae):
    grid = GRID[None, :2, :, :, :8, :8]
    expected = vae.reconstruct(grid)
    with torch.autocast("cpu", torch.float16):
        assert torch.equal(vae.reconstruct(grid), expected)
        assert vae.autoencode_views(grid[0, 0])[1].dtype == torch.float32


def test_one_step_of_each_paper_stage_changes_what_it_trains_and_nothing_else(planes, monkeypatch):
    monkeypatch.setattr("lfgen_models.s2d_lfe.stages._SPREAD_SAMPLES", 1)
    task = make_task(apply_changes(PRESETS["paper"], SMALL_CROPS))
    model, items = task.build(pretrained=True), list_shards(planes).items
    trained = {}
    for stage in task.stages():
        model.requires_grad_(False).zero_grad()
        parameters = [value for part in stage.trained(model) for value in part.requires_grad_(True).parameters()]
        stage.begin(model, items)
        loss = stage.losses(model, stage.sampler(items, BatchRngs(stream(0), [stream(1)])))["loss"]
        loss.backward()
        assert math.isfinite(loss.item()) and all(value.grad.isfinite().all() for value in parameters)
        before = parameters[-1].detach().clone()
        torch.optim.Adam(parameters[-1:], stage.schedule.rate).step()
        assert not torch.equal(before, parameters[-1])
        trained[stage.name] = " ".join(name for name, value in model.named_parameters() if value.grad is not None)
    parts = ("base.encoder", "base.decoder", "interactions", "refinement", "unet", "adapter", "prompt")
    assert {name: [part for part in parts if f".{part}." in names] for name, names in trained.items()} == {
        "vae": ["base.encoder", "base.decoder"],
        "lfe-vae": ["base.decoder", "interactions", "refinement"],
        "diffusion": ["unet", "adapter", "prompt"],
    }


def test_a_failed_download_says_what_to_do(planes, tmp_path, monkeypatch):
    def offline(*args, **kwargs):
        raise OSError("no network")

    monkeypatch.setattr(AutoencoderKL, "from_pretrained", offline)
    with pytest.raises(SimgenError, match="hf download stabilityai/sdxl-vae"):
        lfgen_models.train("s2d-lfe", [planes], tmp_path / "run", preset="paper", changes=SMALL_CROPS)
    assert not (tmp_path / "run").exists()
