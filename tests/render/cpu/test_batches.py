"""A pixel's light must not depend on which other pixels and views it is shaded with."""

from dataclasses import replace

import numpy as np
import pytest

from simgen.render.lights import daylight
from simgen.render.materials import Material, Surface, Texture
from simgen.render.raster.tiles import tile_grid
from simgen.rig import Rig
from simgen.semantics import Semantic
from tests.render.scenes import body_of, lamp, mesh_of, picture, poses, renderer_of, sunshine

EYE_M = np.array([0, 0, 1.5])


def speckles():
    return np.random.default_rng(0).random((64, 64, 4))


def squares(rng, count, side_m, low_m, high_m):
    axes = np.linalg.qr(rng.normal(size=(count, 3, 3)))[0][:, :2] * side_m / 2
    return rng.uniform(low_m, high_m, (count, 1, 3)) + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) @ axes


def paving(side_m, x_m=(1, 30), half_y_m=16):
    corners_m = np.meshgrid(np.arange(*x_m, side_m), np.arange(-half_y_m, half_y_m, side_m))
    x, y = (each.reshape(-1, 1) for each in corners_m)
    return np.stack(
        np.broadcast_arrays(x + np.array([0, 1, 1, 0]) * side_m, y + np.array([0, 0, 1, 1]) * side_m, 0), -1
    )


@pytest.mark.parametrize("seed", range(3))
def test_each_view_of_a_large_array_is_what_a_lone_camera_sees_there(seed):
    rng, rig = np.random.default_rng(seed), Rig(4, 5, 117, 35, 70.0, 0.25)
    cards = [
        (
            squares(rng, 60, 1.2, (2, -5, 0), (12, 5, 3)),
            Material(Semantic.STATIC, surface=surface, gloss=0.5, texture=Texture(speckles)),
        )
        for surface in (Surface.PLAIN, Surface.TWO_SIDED, Surface.CUTOUT)
    ]
    # The array's columns see this from both sides.
    fin = (
        [[1, 0.125, 1], [3, 0.125, 1], [3, 0.125, 2], [1, 0.125, 2]],
        Material(Semantic.STATIC, surface=Surface.TWO_SIDED),
    )
    mesh = mesh_of(*cards, fin, (paving(8), Material(Semantic.ROAD, surface=Surface.GROUND)))
    light = daylight(9 + seed, 0.2, 500, rng)
    array, lone = (renderer_of(mesh, each, light) for each in (rig, replace(rig, rows=1, cols=1)))
    found = picture(array, poses(EYE_M))
    for view in np.ndindex(4, 5):
        right_m, down_m, _ = rig.offsets_m()[view]
        expected = picture(lone, poses(EYE_M - [0, right_m, down_m]))[0, 0]
        # Rounding can move an edge across a sample.
        assert np.isclose(found[view], expected, rtol=2e-3).mean() > 0.998


@pytest.mark.parametrize("seed", range(3))
def test_ground_that_skips_the_shadow_maps_has_nothing_over_it(seed):
    """Only the static mesh's ground may skip them, so the same ground on a body is the reference."""
    rng, rig = np.random.default_rng(seed), Rig(1, 1, 346, 130, 70.0, 0.1)
    casters = squares(rng, 25, rng.choice([0.08, 0.5], (25, 1, 1)), (2, -8, 0.6), (16, 8, 3)), Material(Semantic.STATIC)
    ground = paving(2), Material(Semantic.ROAD, surface=Surface.GROUND, grain=0)
    light = replace(sunshine(8 + 2 * seed), sky_rgb=(0.3, 0.3, 0.3))
    found = picture(renderer_of(mesh_of(casters, ground), rig, light), poses(EYE_M))
    on_a_body = renderer_of(mesh_of(casters), rig, light, [body_of(ground)])
    expected = picture(on_a_body, poses(EYE_M, np.eye(4)))
    assert expected[..., 90:, :].min() < 0.9 * np.median(expected[..., 90:, :])
    np.testing.assert_allclose(found[..., 75:, :], expected[..., 75:, :], rtol=1e-4)


def test_a_window_shows_all_of_ten_thousand_decals():
    # The picture is one window, and lies within the 12,288 decals, which are 0.4 pixels wide.
    rig = Rig(1, 1, 96, 16, 90.0, 0.1)
    decals_m = paving(1 / 12, (-10.6, 10.7), 2)[..., [2, 0, 1]] * [0, -1, 1] + [10, 0, 0]
    found = picture(renderer_of(mesh_of((decals_m, lamp(1, surface=Surface.DECAL))), rig))
    np.testing.assert_allclose(found, 1, atol=2e-3)


@pytest.mark.parametrize("size", [(1, 1, 1, 1), (2, 1, 5, 12), (1, 1, 4096, 3), (17, 17, 9, 7), (1, 14, 97, 33)])
def test_tiles_of_any_size_are_drawn_alike_in_any_window_and_touch_nothing_else(size):
    rng, rig = np.random.default_rng(size), Rig(*size, 100.0, 0.1, focus_m=2.0)
    leaves = Material(Semantic.STATIC, surface=Surface.CUTOUT, texture=Texture(speckles))
    ground = paving(8), Material(Semantic.ROAD, surface=Surface.GROUND)
    mesh = mesh_of((squares(rng, 80, 1.2, (0, -5, 0), (9, 5, 3)), leaves), ground)
    renderer = renderer_of(mesh, rig, daylight(10, 0.2, 500, rng))
    whole, tiles = picture(renderer, poses(EYE_M)), rng.random(tile_grid(rig)) < 0.6
    tiles[-1, -1] = True
    memory = np.full(whole.size + 128, np.nan, np.float32)
    part = memory[64:-64].reshape(whole.shape)
    renderer.draw(poses(EYE_M), "linear", part, tiles=tiles)
    drawn = tiles.repeat(16, 0).repeat(16, 1)[: rig.height, : rig.width]
    assert np.isfinite(memory).sum() == part[..., drawn].size
    assert np.isclose(part, whole, rtol=2e-3)[..., drawn].mean() > 0.998
