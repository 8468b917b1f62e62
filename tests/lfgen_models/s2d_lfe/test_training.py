import numpy as np
import pytest
import torch

import lfgen_models
from lfgen_models.s2d_lfe import stages
from lfgen_models.s2d_lfe.guide import align_corners
from simgen import InputError, Shard
from simgen.dataset.shear import shear_shard
from tests.lfgen_models.s2d_lfe.scenes import QUICK, plane, write_clip


def train(data, out, *changes, steps=3, **options):
    return lfgen_models.train("s2d-lfe", [data], out, changes=[*QUICK, *changes], steps=steps, **options)


def weights(path, prefix=""):
    return {name: value for name, value in lfgen_models.open_checkpoint(path).weights().items() if prefix in name}


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def test_each_stage_leaves_the_frozen_parts_alone(short_run):
    first, second, third = (short_run / name for name in ("vae", "lfe-vae", "diffusion"))
    assert same(weights(first, ".encoder."), weights(third, ".encoder."))
    assert not same(weights(first, ".decoder."), weights(second, ".decoder."))
    assert same(weights(second, "vae."), weights(third, "vae."))
    assert weights(third, "guide.") and same(weights(short_run / "guide", "guide."), weights(third, "guide."))
    assert [lfgen_models.load_method(path).tasks[0] for path in (second, third)] == ["reconstruct", "events"]
    assert list(short_run.glob("logs/diffusion/**/*.png"))


def test_a_run_broken_in_every_stage_ends_with_the_same_weights(planes, short_run, tmp_path, monkeypatch):
    kinds = stages.GuideStage, stages.VaeStage, stages.LfeVaeStage, stages.DiffusionStage
    for name, kind in zip(("guide", "vae", "lfe-vae", "diffusion"), kinds, strict=True):
        calls, losses = [], kind.losses

        def breaking(self, model, batch, calls=calls, losses=losses):
            calls.append(torch.is_grad_enabled())
            if sum(calls) == 3:
                raise KeyboardInterrupt
            return losses(self, model, batch)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(kind, "losses", breaking)
            train(planes, tmp_path, "loop.checkpoint_every=2")
        assert lfgen_models.open_checkpoint(tmp_path).card.stages[name].steps == 2
    train(planes, tmp_path)
    assert same(weights(tmp_path), weights(short_run))


def test_one_stage_runs_from_another_runs_vae(planes, short_run, tmp_path):
    card = train(planes, tmp_path, "diffusion.conditioning=concat", stage="diffusion", init_from=short_run, steps=1)
    assert list(card.stages) == ["diffusion"]
    assert same(weights(tmp_path, "vae."), weights(short_run, "vae."))
    assert same(weights(tmp_path, "guide."), weights(short_run, "guide."))
    assert weights(short_run, ".adapter.") and not weights(tmp_path, ".adapter.")


def test_a_denoiser_outlives_a_new_decoder_but_not_a_new_encoder_or_guide(planes, short_run, tmp_path, capsys):
    for stage, task in (("lfe-vae", "events"), ("vae", "reconstruct"), ("guide", "reconstruct")):
        train(planes, tmp_path / stage, stage=stage, init_from=short_run, steps=1)
        assert lfgen_models.load_method(tmp_path / stage).tasks[0] == task
    assert not any(value.any() for value in weights(tmp_path / "vae", "interactions.0.out").values())
    assert same(weights(tmp_path / "lfe-vae", "denoiser."), weights(short_run, "denoiser."))
    assert "Taking the guide, the LFE-VAE and the diffusion network" in capsys.readouterr().err
    with pytest.raises(InputError, match="has been through lfe-vae"):
        train(planes, tmp_path / "third", stage="diffusion", init_from=tmp_path / "vae")


def test_the_vae_ablations_leave_stages_out(planes, short_run, tmp_path):
    stock = train(planes, tmp_path / "stock", "autoencoder=stock", "precision=bf16", steps=1)
    assert list(stock.stages) == ["guide", "diffusion"]
    train(planes, tmp_path / "tuned", "autoencoder=fine-tuned", stage="diffusion", init_from=short_run / "vae", steps=1)
    assert same(weights(tmp_path / "tuned", "vae."), weights(short_run / "vae", "vae.base."))


@pytest.mark.parametrize(
    ("changes", "stage", "parent", "message"),
    [
        ([], "diffusion", None, "needs --init-from a run that has been through vae"),
        ([], "diffusion", "vae", "has been through lfe-vae"),
        (["autoencoder=fine-tuned"], "diffusion", "lfe-vae", "start from RUN/vae"),
        (["autoencoder=stock"], "vae", None, "stages are guide, diffusion"),
        (["guide.channels=16"], "diffusion", "lfe-vae", "has been through guide with the same guide.channels"),
        (["vae.latent_channels=4"], "lfe-vae", "vae", "has another VAE"),
        (["diffusion.crop_px=64"], None, None, "32x32, too small for diffusion.crop_px=64"),
        (["data.window_ms=100"], None, None, "shorter than data.window_ms"),
        (["diffusion.channels=[8,8]"], None, None, "diffusion.channels"),
    ],
)
def test_a_wrong_start_is_refused(planes, short_run, tmp_path, changes, stage, parent, message):
    with pytest.raises(InputError, match=message):
        train(planes, tmp_path / "run", *changes, stage=stage, init_from=parent and short_run / parent)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("grid", "views", "message"), [((2, 2), None, "3x3"), ((3, 3), [(0, 0)], "1 of its 9 views")])
def test_data_without_true_views_is_refused(tmp_path, grid, views, message):
    with pytest.raises(InputError, match=message):
        train(write_clip(tmp_path / "clip.h5", [plane(0, grid)], views=views), tmp_path / "run")


def test_the_advised_crop_suits_the_guide_in_every_clip(tmp_path):
    shards = [
        write_clip(tmp_path / f"{shear_px}.h5", [plane(shear_px, size=(48, 48))], attributes={"shear_px": shear_px})
        for shear_px in (14, 20)
    ]
    with pytest.raises(InputError, match=r"searches 40 px .* add --set diffusion\.crop_px=48$"):
        lfgen_models.train("s2d-lfe", shards, tmp_path / "run", changes=[*QUICK, "guide.channels=0"], steps=1)


def test_a_silent_clip_trains(tmp_path):
    shard = write_clip(tmp_path / "clip.h5", np.zeros((1, 3, 3, 2, 16, 16), int))
    train(shard, tmp_path / "run", steps=1)
    assert all(value.isfinite().all() for value in weights(tmp_path / "run").values())


def test_training_stretches_a_guide_with_no_weights_or_refuses(tmp_path, monkeypatch):
    wide = write_clip(tmp_path / "wide.h5", [plane(0, size=(16, 256))])
    with pytest.raises(InputError, match="searches 18 px"):
        train(wide, tmp_path / "run", "guide.channels=0", "diffusion.guide_disparity_px=9")
    reaches, changes = set(), ["guide.channels=0", "autoencoder=stock"]

    def spy(corners, coordinates, planes_px):
        reaches.add((planes_px.shape[-1], round(planes_px.min().item(), 3), round(planes_px.max().item(), 3)))
        return align_corners(corners, coordinates, planes_px)

    monkeypatch.setattr("lfgen_models.s2d_lfe.model.align_corners", spy)
    train(wide, tmp_path / "run", *changes, steps=1)
    assert reaches == {(12, 0, 12)}
    reaches.clear()
    train(shear_shard(Shard(wide), tmp_path / "sheared", -1), tmp_path / "second", *changes, steps=1)
    assert reaches == {(12, -2, 10)}
