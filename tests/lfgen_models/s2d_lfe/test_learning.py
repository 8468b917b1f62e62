"""The recipe in short, on textured planes. Each stage must improve on the weights that it began with."""

from types import SimpleNamespace

import pytest
import torch

import lfgen_models
from lfgen_models.s2d_lfe import PRESETS, S2dMethod, make_task
from lfgen_models.s2d_lfe.learned_guide import LearnedGuide
from lfgen_models.training.settings import apply_changes
from scripts.recipes.train_s2d_lfe import score, targets
from simgen.evaluation import Options, baseline, evaluate
from tests.lfgen_models.s2d_lfe.scenes import QUICK, plane, write_clip

SHORT = [*QUICK, "vae.steps=80", "vae.batch=4", "lfe_vae.steps=60", "diffusion.steps=140", "diffusion.batch=4"]
SHORT += ["diffusion.guide_planes=0"]  # The guide would meet the targets with a UNet that had learnt nothing.
SHORT += ["diffusion.signal=0.25"]


@pytest.fixture(scope="module")
def run(planes, tmp_path_factory):
    run = tmp_path_factory.mktemp("learning") / "run"
    lfgen_models.train("s2d-lfe", [planes], run, changes=SHORT)
    return run


def psnr(method, planes, task):
    return evaluate({"method": method}, planes, Options(task=task)).summary[0]["psnr"]


def test_the_recipes_targets_are_met_but_for_those_that_need_the_guide(run, planes):
    results = {target.name.partition(",")[0]: target for target in targets(score(run, planes, "test"))}
    assert results.pop("events").figure == pytest.approx(1, abs=0.25)
    del results["sharpness"], results["S2D-LFE over plane-sweep"]
    assert [target for target in results.values() if not target.met] == []


def test_the_guide_learns_what_no_warp_can_do(tmp_path):
    """Here the corners fire twice as often as the other cameras."""
    clips = {}
    for seed, split in enumerate(("train", "test")):
        counts = plane(seed)
        counts[::2, ::2] *= 2
        clips[split] = write_clip(tmp_path / f"{split}.h5", [counts], clip=split, split=split)
    changes = [*QUICK, "guide.steps=40", "guide.warmup_steps=0", "guide.rate=0.02"]
    lfgen_models.train("s2d-lfe", [clips["train"]], tmp_path / "run", changes=changes, stage="guide")
    method = lfgen_models.load_method(tmp_path / "run")
    method.sampling_steps = 0
    guide = SimpleNamespace(tasks=("events",), parameters=0, generate=method.generate)
    trained_db = psnr(guide, clips["test"], "events")
    method.network.guide = LearnedGuide(8)
    assert trained_db > max(psnr(other, clips["test"], "events") for other in (guide, baseline("plane-sweep"))) + 3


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
