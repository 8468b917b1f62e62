import numpy as np

from simgen.lightfield import rgb_to_y, rgb_to_ycbcr, ycbcr_to_rgb


def test_colours_are_bt601_both_ways():
    rgb = np.array([[0, 0, 0], [255, 255, 255], [255, 0, 0], [0, 0, 255]], np.uint8)
    expected = [[16, 128, 128], [235, 128, 128], [81.481, 90.203, 240], [40.966, 240, 109.786]]
    for colours in (rgb, rgb.astype(np.uint16) * 257, rgb / 255):
        np.testing.assert_allclose(rgb_to_ycbcr(colours) * 255, expected, atol=1e-4)
        np.testing.assert_allclose(rgb_to_y(colours) * 255, np.array(expected)[:, 0], atol=1e-4)
    many = np.random.default_rng(0).random((300, 300, 3))
    np.testing.assert_allclose(ycbcr_to_rgb(rgb_to_ycbcr(many)), many, atol=1e-12)
