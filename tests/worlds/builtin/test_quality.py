import numpy as np

from scripts.benchmark_quality import measure
from tests.worlds.builtin.render.studio import RIG, lamp, mesh_of, poses, renderer_of


def test_events_agree_with_sixteen_samples_at_quarter_steps(places):
    ours, whole = measure(places.town("downtown"), "downtown")
    assert 0.95 <= ours.correlation < 1 and abs(ours.count_error) <= 0.2
    assert ours.correlation > whole.correlation - 0.01 and ours.count_error > whole.count_error - 0.03


def test_the_reference_places_an_edge_to_a_sixteenth_of_a_pixel():
    renderer = renderer_of(mesh_of(([[5, 50, -50], [5, 0, -50], [5, 0, 50], [5, 50, 50]], lamp(1))))
    luminance, shares = renderer.blank(), np.arange(17) / 16
    for share in shares:
        renderer.draw(renderer.survey(poses((0, (share - 0.5) * 5 / RIG.focal_px, 0))), "linear", luminance, samples=16)
        np.testing.assert_allclose(luminance[0, 0, :, RIG.width // 2], share, atol=1e-5)
