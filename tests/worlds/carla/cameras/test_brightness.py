import numpy as np

from simgen.worlds.carla.cameras.brightness import brightness_fault


def test_one_bad_view_is_a_fault_but_a_white_sky_is_not():
    views = np.full((4, 20, 20, 3), 110, np.uint8)
    views[:, :10] = 255
    assert brightness_fault(views) is None
    views[1] = 254
    assert brightness_fault(views) == "blown out"
    views[1] = 3
    assert brightness_fault(views) == "black"
