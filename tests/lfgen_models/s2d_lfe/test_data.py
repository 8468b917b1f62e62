import pickle

import numpy as np
import pytest
import torch

from lfgen_models.data import EventGrids, event_grids
from lfgen_models.s2d_lfe.data import GridSampler, GuidedSampler, TrainingGrids, ViewSampler, surroundings_of
from lfgen_models.s2d_lfe.guide import align_corners, blend
from lfgen_models.s2d_lfe.layers import drawn
from lfgen_models.s2d_lfe.learned_guide import LearnedGuide
from lfgen_models.s2d_lfe.settings import PRESETS, DataSettings
from lfgen_models.training import BatchRngs, list_shards
from lfgen_models.training.settings import apply_changes
from simgen.rig import Rig
from simgen.seeds import stream
from tests.lfgen_models.s2d_lfe.scenes import plane, write_clip


def items_of(tmp_path, *windows):
    return list_shards(write_clip(tmp_path / "clip.h5", windows)).items


def draw(seed, count=1):
    return BatchRngs(stream(seed), [stream(seed, place) for place in range(count)])


def step_px(first, second, axis):
    """How much further towards index 0 of ``axis`` the second picture shows what the first one does."""
    first, second = (np.moveaxis(np.asarray(picture), axis, 0) for picture in (first, second))
    (found,) = [shift for shift in range(-5, 6) if np.array_equal(first[5:-5], np.roll(second, shift, 0)[5:-5])]
    return found


def test_every_sub_grid_and_symmetry_keeps_the_direction_of_parallax(tmp_path):
    items = items_of(tmp_path, plane(0, (5, 6), (30, 34), noisy=False))
    sampler, seen = GridSampler(TrainingGrids(DataSettings(windows_per_clip=1), 0), 24), set()
    for seed in range(60):
        (grid,) = sampler(items, draw(seed))["grids"]
        step = step_px(grid[0, 0], grid[0, 1], -1)
        assert step == step_px(grid[-2, -1], grid[-1, -1], -2)
        seen.add((len(grid), step))
    assert seen == {(3, 1), (3, 2), (4, 1), (5, 1)}


def test_a_view_lies_where_its_coordinates_say(tmp_path):
    items = items_of(tmp_path, plane(0, (5, 5), noisy=False))
    batch = ViewSampler(TrainingGrids(DataSettings(windows_per_clip=1), 0), 24)(items, draw(0, 40))
    for corners, view, coordinates in zip(batch["corners"], batch["views"], batch["coordinates"], strict=True):
        down, right = (coordinates * step_px(corners[0, 0], corners[0, 1], -1)).round().int().tolist()
        assert torch.equal(view[:, :16, :16], corners[0, 0, :, down : down + 16, right : right + 16])
        assert not set(coordinates.tolist()) <= {0, 1}


@pytest.mark.parametrize(("channels", "crop_px", "border_px"), [(0, 40, 8), (8, 8, 0)])
def test_the_guide_finds_views_far_behind_the_focus_in_every_sub_grid(tmp_path, channels, crop_px, border_px):
    """Reversing both axes of the grid turns a disparity of 2 into -2, which is that of infinity at this focus.

    The learned guide sees beyond the crop, so it manages with one that is no wider than the disparity.
    """
    counts, focus_m = (
        plane(0, (5, 5), (48, 48), 2, noisy=False)[::-1, ::-1],
        Rig(5, 5, 48, 48, 70, 0.05).focal_px * 0.025,
    )
    items = list_shards(write_clip(tmp_path / "clip.h5", [counts], attributes={"focus_m": focus_m})).items
    settings = apply_changes(PRESETS["tiny"], [f"guide.channels={channels}"])
    batch = GuidedSampler(TrainingGrids(DataSettings(windows_per_clip=1), 0), crop_px, settings)(items, draw(0, 30))
    assert set(batch["infinity_px"].tolist()) == {-4, -6, -8}
    given, inner = surroundings_of(batch, settings), slice(border_px, crop_px - border_px)
    assert all(planes_px[-1] >= -planes_px[0] - 1e-4 for planes_px in given.planes_px)  # As near as half the focus.

    @torch.no_grad()
    def error(planes_px):
        if channels:
            made = LearnedGuide(channels)(given._replace(planes_px=planes_px)).counts
        else:
            pictures = drawn(given.crops / counts.max()).unflatten(1, (2, 2))
            made = blend(align_corners(pictures, given.coordinates, torch.stack(planes_px)), given.coordinates)
        true = batch["views"] if channels else drawn(batch["views"] / counts.max())
        return (made - true)[..., inner, inner].square().mean((1, 2, 3))

    assert (error(given.planes_px) < 0.05 * error([torch.zeros(1)] * 30)).all()


def test_all_eight_symmetries_occur_unless_they_are_turned_off(tmp_path):
    items = items_of(tmp_path, plane(0, size=(16, 16)))
    for augment, kinds in ((True, 8), (False, 1)):
        grids = GridSampler(TrainingGrids(DataSettings(augment=augment, windows_per_clip=1), 0), 16)(
            items, draw(0, 60)
        )["grids"]
        assert len(grids.unique(dim=0)) == kinds


def test_the_scale_comes_from_the_whole_corners_and_nothing_else(tmp_path):
    counts = np.zeros((3, 3, 2, 32, 32), int)
    counts[:, :, 1] = 2
    counts[2, 0, 0, 0, 0], counts[1, 1, 0, 0, 0] = 8, 100
    grids = GridSampler(TrainingGrids(DataSettings(), 0), 8)(items_of(tmp_path, counts), draw(0, 6))["grids"]
    assert grids[..., 4, 4].flatten(0, 2).unique(dim=0).tolist() == [[0.25**2 + 0.75, 0.75, 0.75]]


def test_an_empty_window_is_white(tmp_path):
    batch = ViewSampler(TrainingGrids(DataSettings(), 0), 8)(
        items_of(tmp_path, np.zeros((3, 3, 2, 8, 8), int)), draw(0)
    )
    assert batch["views"].eq(1).all() and batch["corners"].eq(1).all()


@pytest.mark.parametrize(("pool", "kinds"), [(None, 4), (1, 1)])
def test_windows_come_from_all_over_the_clip_or_from_the_pool(tmp_path, pool, kinds):
    (item,) = items_of(tmp_path, *(np.full((3, 3, 2, 8, 8), count) for count in range(4)))
    grids = EventGrids(item.source, windows_per_clip=pool)
    assert len({grids.sample(0, stream(seed))["events"].max().item() for seed in range(40)}) == kinds


def test_a_batch_depends_on_neither_the_cache_nor_the_process(tmp_path, monkeypatch):
    busy = plane(0)
    busy[0, 0, 0, 0, 0] = 300
    items = items_of(tmp_path, busy, plane(1))
    sampler = ViewSampler(TrainingGrids(DataSettings(windows_per_clip=3), 0), 16)
    copy = pickle.loads(pickle.dumps(sampler))
    cached = sampler(items, draw(1, 8))
    monkeypatch.setattr(event_grids, "_CACHE_BYTES", 0)
    torch.testing.assert_close(copy(items, draw(1, 8)), cached, rtol=0, atol=0)
