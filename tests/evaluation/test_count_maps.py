from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from simgen.evaluation import fixed_windows, picture_scale, to_counts, to_picture


def test_pictures_are_red_for_on_and_blue_for_off_on_white():
    off, on = [0, 0, 4, 0, 4, 0], [0, 4, 0, 2, 4, 9]
    colours = to_picture(np.array([[off], [on]]), 4)[:, 0].T
    assert colours.tolist() == [[1, 1, 1], [1, 0, 0], [0, 0, 1], [0.75, 0.5, 0.5], [1, 0, 1], [1, 0, 0]]


@given(st.integers(0, 200).flatmap(lambda most: arrays(np.int32, (2, 2, 3, 3), elements=st.integers(0, most))))
def test_pictures_turn_back_into_counts(counts):
    scale = picture_scale(counts)
    assert np.array_equal(np.rint(to_counts(to_picture(counts, scale), scale)), counts)


def test_noise_in_a_white_picture_stays_small():
    picture = 1 + np.random.default_rng(0).normal(0, 0.01, (3, 30, 30))
    counts = to_counts(picture, 10)
    assert 0 <= counts.min() <= counts.max() < 0.8


@given(st.integers(0, 3_000_000), st.integers(1, 12))
def test_windows_are_distinct_paired_and_inside_the_clip(duration_us, count):
    windows = fixed_windows(duration_us, 33_000, count)
    assert len(windows) == min(count, duration_us // 33_000)
    assert all(start >= 0 and start + 33_000 == end <= duration_us for start, end in windows)
    assert all(a[1] <= b[0] for a, b in pairwise(windows))
    assert all(a[1] == b[0] for a, b in zip(windows[::2], windows[1::2], strict=False))


def test_windows_are_spread_over_the_clip():
    assert fixed_windows(100, 1, 4) == [(24, 25), (25, 26), (74, 75), (75, 76)]
