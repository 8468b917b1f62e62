import numpy as np
import pytest
import torch
from torch import nn

from lfgen_models.s2d_lfe import PRESETS
from lfgen_models.s2d_lfe.diffusion import Denoiser
from lfgen_models.s2d_lfe.guide import SearchRange, align_corners, blend
from lfgen_models.s2d_lfe.learned_guide import MIN_MARGIN_PX, LearnedGuide, Surroundings, with_margin
from lfgen_models.s2d_lfe.stages import picture_losses
from lfgen_models.s2d_lfe.vae import LfeVae
from lfgen_models.training.settings import apply_changes
from simgen.evaluation import corners_of, novel_views, to_picture
from tests.lfgen_models.s2d_lfe.scenes import QUICK, plane


@pytest.fixture(autouse=True)
def seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def settings(*changes):
    return apply_changes(PRESETS["tiny"], [*QUICK, *changes])


def stirred(network):
    """With no layer at zero, as after training."""
    for parameter in network.parameters():
        parameter += 0.05 * torch.randn_like(parameter)
    return network


def pictures(counts):
    return torch.from_numpy(to_picture(counts, counts.max()))


@pytest.mark.parametrize("view", [(0, 1), (2, 2), (3, 1), (4, 3)])
def test_the_guide_finds_a_view_of_a_plane(view):
    grid = pictures(plane(0, (5, 5), (47, 49), noisy=False))
    corners, coordinates = torch.from_numpy(corners_of(grid.numpy()))[None], torch.tensor([view]) / 4

    def error(planes):
        planes_px = SearchRange().planes_px(
            settings(f"diffusion.guide_planes={planes}", "diffusion.guide_disparity_px=12")
        )
        return (blend(align_corners(corners, coordinates, planes_px), coordinates)[0] - grid[view])[:, 4:-4, 4:-4]

    assert error(24).square().mean() < 0.02 * error(1).square().mean()


def guided(guide, grid, view, reach_px):
    corners = with_margin(torch.from_numpy(corners_of(grid)).float().flatten(0, 1), MIN_MARGIN_PX)
    coordinates, planes_px = torch.tensor([view]) / (len(grid) - 1), torch.arange(reach_px + 1.0)
    return guide(Surroundings(corners[None], coordinates, [planes_px], MIN_MARGIN_PX)).counts[0].numpy()


@pytest.mark.parametrize("view", [(0, 1), (2, 2), (3, 1)])
def test_the_learned_guide_starts_by_finding_a_plane_whose_corners_are_far_apart(view):
    """The strips that only some corners see are scored too."""
    grid = plane(0, (5, 5), (95, 97), 6, noisy=False)
    assert np.square(guided(LearnedGuide(8), grid, view, 40) - grid[view]).sum() < 0.15 * np.square(grid[view]).sum()


def test_the_learned_guide_invents_no_events_and_is_the_same_in_chunks_of_planes(monkeypatch):
    guide, grid = stirred(LearnedGuide(8)), plane(0, size=(21, 40))
    grid[..., 16:] = 0
    whole = guided(guide, grid, (1, 1), 6)
    assert whole[..., :16].any() and not whole[..., 24:].any()
    monkeypatch.setattr("lfgen_models.s2d_lfe.matching._CHUNK_CELLS", 500)
    np.testing.assert_allclose(guided(guide, grid, (1, 1), 6), whole, atol=1e-3)


@pytest.mark.parametrize("shape", [(2, 2, 16, 16), (3, 7, 13, 9), (9, 9, 5, 6)])
def test_the_vae_takes_any_grid_and_size_and_returns_the_corners(shape):
    grid = torch.rand(*shape[:2], 3, *shape[2:])
    result = stirred(LfeVae(settings(), pretrained=False)).reconstruct(grid[None])[0]
    assert result.shape == grid.shape
    assert (result != grid).flatten(2).any(2).tolist() == novel_views(*shape[:2]).tolist()


@pytest.mark.parametrize(("latent_channels", "block"), [(8, (1, 1)), (6, (1, 2)), (6, (2, 1)), (2, (2, 2))])
def test_the_small_vae_starts_by_losing_only_the_finest_patterns(latent_channels, block):
    grid = pictures(np.kron(np.random.default_rng(0).integers(0, 5, (3, 3, 2, 4, 4)), np.ones(block)))
    vae = LfeVae(settings(f"vae.latent_channels={latent_channels}"), pretrained=False)
    torch.testing.assert_close(vae.reconstruct(grid[None])[0], grid)


@pytest.mark.parametrize(("kind", "shares"), [("lfe", True), ("fine-tuned", False)])
def test_only_the_lfe_decoder_uses_other_views_and_never_other_samples(kind, shares):
    vae = stirred(LfeVae(settings(f"autoencoder={kind}"), pretrained=False))
    latents, corners = torch.randn(2, 3, 3, vae.latent_channels, 4, 4), torch.rand(2, 2, 2, 3, 8, 8)
    before, other_latents, other_corners = vae.decode(latents, corners), latents.clone(), corners.clone()
    other_latents[0, 0, 1] += 1
    other_corners[0, 1, 1] = 1
    for after in (vae.decode(other_latents, corners), vae.decode(latents, other_corners)):
        assert torch.equal(after[1], before[1])
        assert torch.equal(after[0, 1, 1], before[0, 1, 1]) != shares


def test_decoding_in_chunks_changes_nothing():
    vae, grids = stirred(LfeVae(settings(), pretrained=False)), torch.rand(1, 4, 3, 3, 132, 130)
    with torch.enable_grad():
        whole = vae.reconstruct(grids)
    torch.testing.assert_close(vae.reconstruct(grids), whole.detach(), rtol=1e-4, atol=1e-4)


def test_the_loss_sees_the_polarity_of_a_single_event():
    on = np.zeros((2, 1, 1))
    on[1] = 1
    losses = picture_losses(*(torch.from_numpy(to_picture(counts, 20)) for counts in (on[::-1], on)), 1)
    assert losses["polarity"] > 50 * losses["picture"]


def test_without_signals_the_unet_is_diffusers_own():
    denoiser = stirred(
        Denoiser(
            settings("diffusion.group_norm=true", "diffusion.attention_levels=1", "diffusion.signal=1").diffusion, 4
        )
    )
    noisy, coordinates, level = torch.randn(2, 4, 8, 16), torch.rand(2, 2), torch.zeros(2, dtype=torch.long)
    condition = denoiser._condition(torch.randn(2, 4, 4, 8, 16), coordinates)
    denoiser.unet.class_embedding = nn.Identity()
    expected = denoiser.unet(noisy * (1 - 0.00085) ** 0.5, level, class_labels=condition.prompt).sample
    torch.testing.assert_close(denoiser._predict(noisy, level, condition._replace(signals=[])), expected)
    assert [signal.shape[2:] for signal in condition.signals] == [(8, 16), (4, 8), (2, 4), (1, 2)]
    for place in range(4):
        signals = [signal * (index == place) for index, signal in enumerate(condition.signals)]
        assert not torch.allclose(denoiser._predict(noisy, level, condition._replace(signals=signals)), expected)


@pytest.mark.parametrize("prediction", ["sample", "v_prediction"])
def test_a_perfect_denoiser_has_no_loss_and_samples_the_truth(prediction, monkeypatch):
    denoiser = Denoiser(settings(f"diffusion.prediction={prediction}").diffusion, 4)
    truth, given = torch.randn(3, 4, 8, 8), (torch.randn(3, 4, 4, 8, 8), torch.rand(3, 2))
    denoiser.spread.fill_(0.5)
    shares = denoiser._scheduler.alphas_cumprod
    assert shares[-1] == 0

    def perfect(noisy, levels, condition):
        share = shares[levels][:, None, None, None]
        return 2 * truth if prediction == "sample" else (share.sqrt() * noisy - 2 * truth) / (1 - share).sqrt()

    monkeypatch.setattr(denoiser, "_predict", perfect)
    assert denoiser.loss(truth, *given) < 1e-9
    for steps in (1, 7):
        torch.testing.assert_close(denoiser.sample(torch.randn(4, 8, 8), *given, steps), truth)


def test_every_sampling_step_holds_the_noise_of_its_level(monkeypatch):
    denoiser, noise = Denoiser(settings().diffusion, 4), torch.randn(4, 8, 8)

    def ones(noisy, levels, condition):
        share = denoiser._scheduler.alphas_cumprod[levels[0]]
        torch.testing.assert_close(noisy[0], share.sqrt() + (1 - share).sqrt() * noise, atol=1e-4, rtol=0)
        return torch.ones_like(noisy)

    monkeypatch.setattr(denoiser, "_predict", ones)
    for steps in (2, 61, 600):
        denoiser.sample(noise, torch.randn(1, 4, 4, 8, 8), torch.rand(1, 2), steps)
