import numpy as np

from simgen.luminance import luminance
from simgen.worlds.carla.cameras import decoding


def test_depth_has_its_low_byte_in_red_and_is_infinite_for_sky():
    bgra = np.array([[[0, 0, 1, 255], [0, 1, 0, 255], [1, 0, 0, 255], [255, 255, 255, 255], [0, 0, 0, 255]]], np.uint8)
    depth_m = decoding.depth_m(bgra)
    assert depth_m.dtype == np.float32
    np.testing.assert_allclose(depth_m[0], np.array([1, 256, 65536, np.inf, 1]) * 1000 / 16_777_215, rtol=1e-6)


def test_instances_of_two_classes_differ_and_sky_and_road_have_none():
    bgra = np.array([[[1, 2, 14, 255], [1, 2, 3, 255], [9, 9, 11, 255], [5, 5, 1, 255]]], np.uint8)
    assert decoding.instance(bgra).tolist() == [[14 << 16 | 258, 3 << 16 | 258, 0, 0]]


def test_luminance_is_that_of_the_key_frames():
    bgra, out = np.random.default_rng(0).integers(0, 256, (9, 11, 4), np.uint8), np.full((9, 11), np.nan, np.float32)
    decoding.fill_luminance(bgra, decoding.luminance_tables(), out)
    np.testing.assert_allclose(out, luminance(bgra[..., [2, 1, 0]]), rtol=1e-6)
