from types import SimpleNamespace

from simgen.evaluation import grid_coordinates
from simgen.evaluation.baselines.controls import ShuffledCoordinates


def test_shuffling_moves_every_new_view_and_no_corner():
    echo = SimpleNamespace(generate=lambda corners, coordinates, window, seed: coordinates)
    for seed in range(20):
        moved = ShuffledCoordinates(echo).generate(None, grid_coordinates(3, 3), (0, 1), seed) != grid_coordinates(3, 3)
        assert moved.any(axis=1).tolist() == [False, True, False, True, True, True, False, True, False]


def test_a_control_is_marked_and_sized_as_its_method():
    method = SimpleNamespace(parameters=7, trained_maps=["town"])
    control = ShuffledCoordinates(method).for_clip(None)
    assert (control.parameters, control.trained_maps) == (7, ["town"])
    assert not hasattr(control, "trained_fingerprints")
