"""The recipe in short, on textured planes. Each stage must improve on the weights that it began with."""

import pytest
import torch

import lfgen_models
from lfgen_models.s2d_lfe import PRESETS, S2dMethod, make_task
from lfgen_models.training.settings import apply_changes
from scripts.recipes.train_s2d_lfe import score, targets
from simgen.evaluation import Options, evaluate
from tests.lfgen_models.s2d_lfe.scenes import QUICK

SHORT = [*QUICK, "vae.steps=80", "vae.batch=4", "lfe_vae.steps=60", "diffusion.steps=140", "diffusion.batch=4"]
SHORT += ["diffusion.guide_planes=0"]  # The guide would meet the targets with a UNet that had learnt nothing.


@pytest.fixture(scope="module")
def run(planes, tmp_path_factory):
    run = tmp_path_factory.mktemp("learning") / "run"
    lfgen_models.train("s2d-lfe", [planes], run, changes=SHORT)
    return run


def psnr(method, planes, task):
    return evaluate({"method": method}, planes, Options(task=task)).summary[0]["psnr"]


def test_the_recipes_targets_are_met(run, planes):
    results = targets(score(run, planes, "test"))
    assert [target for target in results if target.required and not target.met] == []


def test_each_stage_learns(run, planes):
    torch.manual_seed(0)
    untrained = S2dMethod(make_task(apply_changes(PRESETS["tiny"], SHORT)).build(pretrained=True).eval())
    first, last = (lfgen_models.load_method(path) for path in (run / "vae", run))
    start_db, first_db, second_db = (psnr(method, planes, "reconstruct") for method in (untrained, first, last))
    assert first_db > start_db + 1
    assert second_db > first_db + 0.2

    generated_db = psnr(last, planes, "events")
    denoiser = last.network.denoiser  # It keeps its spread, without which it could not generate at all.
    denoiser.load_state_dict(untrained.network.denoiser.state_dict() | {"spread": denoiser.spread})
    assert generated_db > psnr(last, planes, "events") + 3
