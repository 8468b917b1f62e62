import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simgen.worlds.regions import split_points


@given(st.integers(1, 60), st.integers(0, 9))
def test_nine_regions_share_the_points_evenly(count, seed):
    regions = split_points(np.random.default_rng(seed).normal(size=(count, 2)) ** 3, np.arange(count))
    assert set(np.concatenate(regions)) == set(range(count))
    assert (len(regions), sum(map(len, regions))) == (9, max(count, 9))
    assert 1 <= min(map(len, regions)) >= max(map(len, regions)) - 1


def test_a_grid_is_cut_along_its_longer_side_first():
    points_m = np.array([(x, 10 * y) for y in range(3) for x in range(3)])
    assert np.concatenate(split_points(points_m, np.arange(9)[::-1])).tolist() == list(range(9))
