import pickle

import numpy as np
import pytest

from simgen.errors import InputError
from simgen.lightfield import (
    RandomCrops,
    find_scenes,
)
from tests.lightfield.fields import plane, write_npy


def test_random_crops_depend_on_the_index_alone_and_visit_every_scene(tmp_path):
    for number in range(5):
        views = plane(3, 3, seed=number)
        views[..., 0] = number
        write_npy(tmp_path / f"{number}.npy", views)
    crops = RandomCrops(find_scenes(tmp_path), 16, shears_px=(-1, 30), pool=2, reuse=3)
    patches = [crops[index].views for index in range(18)]
    assert {int(patch[0, 0, 0, 0, 0]) for patch in patches} == set(range(5))
    assert len({patch.tobytes() for patch in patches}) == 18
    assert all(patch.shape == (3, 3, 16, 16, 3) and (patch == patch[1, 1]).all() for patch in patches)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(crops))[13].views, patches[13])
    with pytest.raises(InputError, match="too small for patches of 64"):
        RandomCrops(crops.scenes, 64)[0]
