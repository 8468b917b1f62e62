from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from lfgen_models import load_method
from lfgen_models.epit import PRESETS, EpitMethod, attribution, chunks, tiling
from lfgen_models.epit.network import build_network
from lfgen_models.epit.transformer import Transformer
from lfgen_models.epit.winograd import Conv3x3
from lfgen_models.sr.tiling import as_basiclfsr
from lfgen_models.training.settings import apply_changes
from simgen import InputError

SMALL = "network={channels: 8, width: 8, heads: 2, blocks: 1, reach_px: 2}"


def method(*changes):
    torch.manual_seed(0)
    settings = apply_changes(PRESETS["paper"], changes)
    return EpitMethod(build_network(settings).requires_grad_(False), settings)


def noise(*shape):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize(
    ("change", "parameters"),
    [
        ("scale=2", 1_420_928),
        ("scale=4", 1_470_080),
        ("network.horizontal=false", 1_420_928),
        ("network.vertical=false", 1_420_928),
        ("network.reach_px=null", 1_420_928),
        ("network.shared=false", 2_713_728),
        ("network.local=false", 1_639_088),
    ],
)
def test_parameters_are_the_papers(change, parameters):
    assert method(change).parameters == parameters


def test_flops_are_the_papers_with_dense_attention():
    shape = (5, 5, 32, 32)
    assert method("network.reach_px=null").flops(shape) == pytest.approx(80.20e9, rel=0.005)
    unseen_keys = 5 * (32 * 32 - (32 * 11 - 30)) / 32
    saved = method("network.reach_px=null").flops(shape) - method().flops(shape)
    assert saved == 25 * 32 * 32 * 10 * 2 * 128 * unseen_keys


@pytest.mark.reference
@pytest.mark.parametrize("scale", [2, 4])
def test_the_authors_checkpoints_give_their_outputs(reference_data, scale):
    folder = reference_data / "expected/epit"
    cases = np.load(folder / "cases.npz")
    result = load_method(folder / f"random_{scale}x.pth", device="cpu").upscale(cases[f"input_{scale}x"], scale)
    np.testing.assert_allclose(result, cases[f"output_{scale}x"], atol=1e-5, rtol=0)


@given(st.integers(1, 45), st.integers(1, 4), st.sampled_from([None, 0, 1, 5]))
def test_the_transformer_equals_torchs_dense_attention_under_a_mask(pixels, views, reach):
    torch.manual_seed(pixels)
    unit, lines = Transformer(4, 8, 2, reach), torch.randn(2, pixels, views, 4)
    dense = torch.nn.MultiheadAttention(8, 2, bias=False, batch_first=True)
    dense.in_proj_weight, dense.out_proj.weight = unit.query_key_value.weight, unit.merge.weight
    place = torch.arange(pixels * views) // views
    hidden = (place[:, None] - place).abs() > (pixels if reach is None else reach)
    tokens = unit.widen(lines.flatten(1, 2))
    attended, weights = dense(unit.norm(tokens), unit.norm(tokens), tokens, attn_mask=hidden)
    expected = unit.narrow(unit.feed_forward(tokens + attended) + tokens + attended)
    torch.testing.assert_close(unit(lines).flatten(1, 2), expected)
    torch.testing.assert_close(unit.attention(lines).view(weights.shape), weights)


@given(
    st.integers(1, 14),
    st.integers(1, 4),
    st.sampled_from([0, 1, 5]),
    st.sampled_from([4, 16]),
    st.sampled_from([1, 5]),
)
def test_the_compiled_attention_has_the_gradients_of_the_plain_one(pixels, views, reach, depth, gain):
    """In double precision, none of the formulas for float32 is used. A high gain saturates the softmax."""
    torch.manual_seed(pixels)
    unit, (lines, gradient) = Transformer(6, 8 * depth, 8, reach), torch.randn(2, 3, pixels, views, 6)
    torch.nn.init.normal_(unit.norm.weight, std=gain)
    torch.nn.init.normal_(unit.norm.bias)
    with mock.patch("torch.get_num_threads", return_value=2):
        assert_same_gradients_in_double(unit, lines, gradient)


@pytest.mark.parametrize("size", [(4, 4), (8, 20), (6, 8)])
def test_winograds_convolution_has_the_gradients_of_the_plain_one(size):
    torch.manual_seed(0)
    assert_same_gradients_in_double(Conv3x3(64), *torch.randn(2, 3, 64, *size))


def assert_same_gradients_in_double(layer, given, gradient):
    results = []
    for dtype in (torch.float32, torch.float64):
        inputs = given.detach().to(dtype).requires_grad_(), *layer.to(dtype).parameters()
        results.append([result := layer(inputs[0]), *torch.autograd.grad(result, inputs, gradient.to(dtype))])
    for ours, exact in zip(*results, strict=True):
        torch.testing.assert_close(ours.double(), exact, rtol=0, atol=5e-5 * max(exact.abs().max().item(), 1))


def test_a_step_compiles_as_one_graph():
    epit, images, target = method(SMALL), noise(1, 2, 2, 4, 6, 1), noise(1, 2, 2, 8, 12, 1)
    epit.network.requires_grad_()
    compiled = torch.compile(epit.loss, fullgraph=True, backend="eager")
    torch.testing.assert_close(compiled(images, target), epit.loss(images, target))


def test_the_last_convolution_runs_on_the_mosaic_of_views():
    head, features = method(SMALL, "scale=3").network.head, noise(1, 2, 3, 4, 5, 8)
    mosaic = features[0].permute(4, 0, 2, 1, 3).reshape(8, 8, 15)
    large = functional.leaky_relu(functional.pixel_shuffle(head.expand(mosaic), 3), 0.2)
    expected = functional.conv2d(large, head.output.weight, padding=1).view(2, 12, 3, 15).transpose(1, 2)
    torch.testing.assert_close(head.join(head(features))[0, ..., 0], expected)


def test_the_angular_head_is_the_supplements():
    head, features = method(SMALL, "task=events", "views=3").network.head, noise(1, 2, 2, 4, 5, 8)
    expanded = head.expand(head.gather(features[0].permute(2, 3, 0, 1, 4).flatten(2)))
    expected = functional.conv2d(expanded.view(4, 5, 9, 8).permute(2, 3, 0, 1), head.output.weight, padding=1)
    torch.testing.assert_close(head.join(head(features))[0].flatten(0, 1), expected.permute(0, 2, 3, 1))
    corners = torch.tensor([[0.0, 2], [4, 6]]).view(1, 2, 2, 1, 1, 1)
    assert head.base(corners).flatten().tolist() == [0, 1, 2, 2, 3, 4, 4, 5, 6]


@pytest.mark.parametrize(
    ("change", "seen"),
    [
        ("seed=0", [[1, 1], [1, 1]]),
        ("network.horizontal=false", [[1, 0], [1, 0]]),
        ("network.vertical=false", [[1, 1], [0, 0]]),
        ("network.single_view=true", [[1, 0], [0, 0]]),
    ],
)
def test_each_variant_sees_the_views_that_it_should(change, seen):
    images = noise(1, 2, 2, 6, 6, 1).requires_grad_()
    method(SMALL, change).network(images)[0, 0, 0, 1:-1, 1:-1].sum().backward()
    assert images.grad[0].flatten(2).any(2).int().tolist() == seen


@pytest.mark.parametrize("grid", [(1, 1), (2, 2), (3, 7), (9, 9)])
def test_one_network_takes_any_grid_and_in_parts_gives_the_same(grid, monkeypatch):
    epit, images = method(SMALL), noise(1, *grid, 7, 9, 1)
    monkeypatch.setattr(chunks, "_CPU_CHUNK_VALUES", 400)
    result = epit.upscale(images[0, ..., 0].numpy(), 2)
    assert result.shape == (*grid, 14, 18)
    monkeypatch.undo()
    np.testing.assert_allclose(result, epit.network(images)[0, ..., 0], atol=1e-6)


def test_training_in_parts_gives_the_same_gradients(monkeypatch):
    network, images = method(SMALL).network.requires_grad_(), noise(2, 2, 3, 7, 9, 1)

    def gradients():
        return torch.autograd.grad(network(images).square().sum(), list(network.parameters()))

    whole = gradients()
    monkeypatch.setattr(chunks, "_CPU_CHUNK_VALUES", 1100 // torch.get_num_threads())
    torch.testing.assert_close(gradients(), whole, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("change", ["network.detail_gain=8", "network.alias_planes=true", "task=angular"])
def test_no_tensor_is_left_on_the_cpu(change):
    network = method(SMALL, change).network.to("meta").requires_grad_()
    images = torch.empty(1, 2, 2, 5, 24, 1, device="meta")
    network(images).sum().backward()
    assert as_basiclfsr(network, images).is_meta


@pytest.mark.parametrize(
    "change", ["scale=3", "network.detail_gain=8", "network.vertical=false", "network.local=false"]
)
def test_the_reach_is_exactly_how_far_the_input_matters(change):
    network, images = method(SMALL, change).network.double(), noise(1, 1, 2, 3, 24, 1).double().requires_grad_()
    network.features(images)[0, :, :, :, 0].sum().backward()
    assert images.grad.sum((0, 1, 2, 3, 5)).nonzero().max() == network.reach_px


@pytest.mark.parametrize("change", ["scale=3", "network.detail_gain=8", "network.single_view=true", "task=angular"])
def test_tiles_stay_in_their_memory_and_leave_no_seams(change):
    network, images, sizes = method(SMALL, change).network, noise(1, 2, 2, 75, 61, 1), []
    whole = network(images)
    network.stem.register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[0].shape[-2:].numel()))
    torch.testing.assert_close(tiling.seamless(network, images, 2500 * 4 * 4 * 8 * 4), whole, atol=2e-6, rtol=0)
    assert len(sizes) > 1
    assert max(sizes) <= 2500


def test_alias_planes_leave_no_seams():
    network, images = method(SMALL, "network.alias_planes=true").network, noise(1, 2, 3, 8, 150, 1)
    tiled = tiling.seamless(network, images, 8 * 100 * 6 * 4 * 8 * 4)
    torch.testing.assert_close(tiled, network(images), atol=2e-6, rtol=0)
    network.features(images.requires_grad_())[0, :, :, :, 0].sum().backward()
    assert images.grad.sum((0, 1, 2, 3, 5)).nonzero().max() == network.reach_px


def test_global_attention_is_not_tiled_silently():
    with pytest.raises(InputError, match="--tiling basiclfsr"):
        tiling.seamless(method(SMALL, "network.reach_px=null").network, noise(1, 2, 2, 40, 40, 1), 1000)


def test_basiclfsrs_tiling_keeps_the_middles_of_mirrored_tiles():
    network, images = method(SMALL).network, noise(1, 2, 2, 20, 35, 1)
    result = as_basiclfsr(network, images)
    assert result.shape == (1, 2, 2, 40, 70, 1)
    mirrored = torch.from_numpy(np.pad(images, [(0, 0)] * 3 + [(8, 23)] * 2 + [(0, 0)], "symmetric"))
    torch.testing.assert_close(result[:, :, :, :32, :32], network(mirrored[:, :, :, :32, :32])[:, :, :, 16:48, 16:48])
    torch.testing.assert_close(
        result[:, :, :, 32:, 64:], network(mirrored[:, :, :, 16:48, 32:64])[:, :, :, 16:24, 16:22]
    )


def test_attributions_add_up_to_the_detail_that_they_explain():
    epit, luma = method(SMALL), noise(3, 3, 12, 12).numpy()
    blurred = attribution.gaussian_filter(luma, attribution.BLUR_PX, axes=(2, 3))
    sharp, soft = (attribution.detail(epit, epit.as_batch(views[..., None]), 4, 3).item() for views in (luma, blurred))
    assert attribution.attribution(epit, luma, 4, 3).sum() == pytest.approx(sharp - soft, rel=0.03)


@pytest.mark.parametrize("change", ["seed=0", "network.horizontal=false"])
def test_attention_maps_show_the_disparity(change):
    epit = method(SMALL, change)
    query, key, _ = epit.network.blocks[0].transformers[0].query_key_value.weight.chunk(3)
    key.copy_(query.copy_(6 * torch.eye(8)))
    picture = noise(34, 34).numpy() - 0.5
    luma = np.array([[picture[u : u + 30, v : v + 32] for v in range(3)] for u in range(3)])
    (maps,) = attribution.attention_maps(epit, luma, 15)
    np.testing.assert_allclose(maps.sum((0, 2)), 1, atol=1e-5)
    assert (maps[:, 15].argmax(1) - 15).tolist() == [1, 0, -1]
