import pickle

import numpy as np
import pytest
import torch

from lfgen_models.epit import PRESETS, make_task
from lfgen_models.training.batches import Batches
from lfgen_models.training.settings import apply_changes
from simgen.lightfield import imresize
from tests.lfgen_models.epit.light_fields import FINE, plane


@pytest.fixture(scope="module")
def unit_disparity(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "plane.npy"
    np.save(path, plane(0, shift=FINE))
    return path


def batches(source, *changes):
    task = make_task(apply_changes(PRESETS["paper"], ["data.patch_px=8", *changes]))
    (stage,) = task.stages()
    return Batches(stage.sampler, task.list_source(source).items, 0, stage.name, stage.schedule)


def disparity(views):
    """The whole disparity that both axes of (U, V, H, W, 1) show."""
    first = views[0, 0, 4:-4, 4:-4]
    (found,) = (
        d
        for d in range(-4, 5)
        if torch.equal(views[0, 1].roll(d, 1)[4:-4, 4:-4], first)
        and torch.equal(views[1, 0].roll(d, 0)[4:-4, 4:-4], first)
    )
    return found


@pytest.mark.parametrize(
    ("change", "expected"), [("seed=0", {1}), ("data.shears_px=[-3, 2]", {-2, 3}), ("data.subgrid=3", {1, 2})]
)
def test_flips_keep_the_disparity_and_shears_add_to_it(unit_disparity, change, expected):
    made = batches(unit_disparity, change)
    assert {disparity(target) for step in range(8) for target in made[step]["target"]} == expected


def test_all_eight_turns_occur(unit_disparity, tmp_path):
    np.save(tmp_path / "one.npy", np.load(unit_disparity)[:, :, :16, :16])
    made = batches(tmp_path / "one.npy")
    assert len({target.numpy().tobytes() for step in range(16) for target in made[step]["target"]}) == 8


def test_inputs_are_the_converters_bicubic_or_the_corners(unit_disparity):
    batch = batches(unit_disparity, "scale=3")[0]
    assert batch["target"].shape == (4, 5, 5, 24, 24, 1)
    np.testing.assert_allclose(batch["input"], imresize(batch["target"].numpy(), 1 / 3), atol=1e-6)
    batch = batches(unit_disparity, "task=angular", "views=5")[0]
    assert torch.equal(batch["input"], batch["target"][:, ::4, ::4])


@pytest.mark.parametrize("change", ["data={candidates: 2, pool: 2, reuse: 2, noise: 3}", "task=events"])
def test_a_batch_does_not_depend_on_what_was_drawn_before_or_on_the_processes(planes, change):
    used, halves = batches(planes, change), [pickle.loads(pickle.dumps(batches(planes, change))) for _ in range(2)]
    for process, half in enumerate(halves):
        half.process, half.processes = process, 2
    expected = [used[step] for step in range(3)][-1]
    for name in ("input", "target"):
        assert torch.equal(torch.cat([half[2][name] for half in halves]), expected[name])
