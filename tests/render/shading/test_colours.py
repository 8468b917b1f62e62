from dataclasses import replace

import numpy as np
import pytest

from simgen.luminance import luminance
from simgen.render.lights import Daylight
from simgen.render.materials import Material, Surface, Texture
from simgen.render.scene import Body, ShadowBox
from simgen.rig import Rig
from simgen.semantics import Semantic
from simgen.worlds.modelling.solids import UPRIGHT_UV, box
from tests.render.scenes import (
    FLOOR,
    labels,
    lamp,
    mesh_of,
    picture,
    poses,
    project,
    renderer_of,
    sunshine,
    wall,
)

MATTE = Material(Semantic.BUILDING, (0.5, 0.5, 0.5), grain=0)
GROUND = replace(MATTE, semantic=Semantic.ROAD, surface=Surface.GROUND)


def grey_texture(values):
    return np.dstack([values, values, values, np.ones_like(values)])


def quadrants():
    return grey_texture(np.kron([[0.04, 0.25], [0.49, 1.0]], np.ones((32, 16))))


def chequers():
    return grey_texture(np.kron([[0.1, 0.9], [0.9, 0.1]], np.ones((16, 16))))


def test_a_texture_is_upright_and_not_mirrored():
    image = picture(renderer_of(mesh_of((wall(5, half_m=2), lamp(1, texture=Texture(quadrants)), UPRIGHT_UV))))[0, 0]
    np.testing.assert_allclose(image[[22, 22, 52, 52], [35, 65, 35, 65]], [0.04, 0.25, 0.49, 1.0], atol=0.005)


def test_a_fine_texture_fades_to_its_mean_without_shimmer():
    renderer = renderer_of(mesh_of((FLOOR, lamp(1, texture=Texture(chequers), tile_m=(0.2, 0.2)))))
    frames = np.array([picture(renderer, poses((x_m, 0, 1.5)))[0, 0] for x_m in np.linspace(0, 0.2, 12)])
    np.testing.assert_allclose(frames[:, 39:50], 0.5, atol=0.01)
    assert np.ptp(frames[:, 70:], axis=0).mean() > 0.2


@pytest.mark.parametrize("domain", ["display", "linear"])
def test_luminance_is_that_of_the_rgb_picture(domain):
    colours = np.random.default_rng(0).uniform(0, 1, (40, 3)) ** 2
    strips = [
        (np.add(wall(10 + n / 100, 8), [0, 12 - n / 2, 0]), replace(lamp(1), tint=tuple(colour)))
        for n, colour in enumerate(colours)
    ]
    renderer = renderer_of(mesh_of(*strips))
    grey, rgb = np.empty((1, 1, 75, 101), np.float32), np.empty((1, 1, 75, 101, 3), np.uint8)
    renderer.draw(poses(), domain, grey, rgb)
    assert np.ptp(grey) > 0.4
    np.testing.assert_allclose(grey, luminance(rgb, domain), atol=0.0021 if domain == "display" else 0.0045)
    np.testing.assert_array_equal(grey, picture(renderer, domain=domain))


@pytest.mark.parametrize("linear", [0.001, 0.0032, 0.02, 0.18, 1.0, 4.0])
def test_display_values_follow_the_srgb_curve(linear):
    expected = 12.92 * linear if linear <= 0.0031308 else 1.055 * linear ** (1 / 2.4) - 0.055
    found = picture(renderer_of(mesh_of((wall(5), lamp(linear)))), domain="display")
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_fog_follows_beer_and_lambert():
    light = Daylight(fog_per_m=0.03)
    image = picture(renderer_of(mesh_of((wall(20), lamp(1))), light=light))[0, 0]
    corner_m = 20 * np.sqrt(1 + (50**2 + 37**2) / (50.5 / np.tan(np.radians(35))) ** 2)
    np.testing.assert_allclose([image[37, 50], image[0, 0]], np.exp(-0.03 * np.array([20, corner_m])), rtol=1e-3)


@pytest.mark.parametrize("moving", [False, True])
@pytest.mark.parametrize("hour", [9, 12, 15])
def test_a_shadow_falls_where_the_sun_puts_it(hour, moving):
    light, eye = sunshine(hour), (-6, 0, 7)
    sun, centre_m, half_m = np.array(light.sun_direction), np.array([14, -2, 5.0]), np.array([1.0, 1.5, 0.4])
    if moving:
        pose = np.eye(4)
        pose[:2, 3] = centre_m[:2]
        renderer = renderer_of(
            mesh_of((FLOOR, GROUND)),
            light=light,
            bodies=[Body(None, [ShadowBox(*np.add([-half_m, half_m], (0, 0, 5)))])],
        )
        image = picture(renderer, poses(eye, [pose]))[0, 0]
    else:
        renderer = renderer_of(
            mesh_of((FLOOR, GROUND), (box(centre_m - half_m, centre_m + half_m), MATTE)), light=light
        )
        image = picture(renderer, poses(eye))[0, 0]
    lit = 0.5 * sun[2] * luminance_of(light.sun_rgb)
    shade = (1 - image / lit)[52:]
    assert np.median(shade) == pytest.approx(0, abs=1e-4)
    assert shade.max() > 0.95
    y, x = np.indices(image.shape)[:, 52:]
    found = [(shade * x).sum() / shade.sum(), (shade * y).sum() / shade.sum()]
    np.testing.assert_allclose(found, project(centre_m - sun * centre_m[2] / sun[2], eye), atol=0.6)


def luminance_of(linear_rgb):
    return np.dot(linear_rgb, [0.2126, 0.7152, 0.0722])


@pytest.mark.parametrize("distance_m", [6, 60, 250])
def test_a_sunlit_wall_does_not_shadow_itself(distance_m):
    light = sunshine(15)
    renderer = renderer_of(mesh_of((box([10, -20, -4], [20, 20, 40]), MATTE)), light=light)
    where = poses((10 - distance_m, 0, 15))
    inside = labels(renderer, where)["semantic"][0] == Semantic.BUILDING
    expected = 0.5 * -light.sun_direction[0] * luminance_of(light.sun_rgb)
    assert np.percentile(picture(renderer, where)[0, 0][inside], 40) == pytest.approx(expected, rel=0.02)


def test_only_shiny_things_change_with_the_viewpoint():
    def middle(material, y_m):
        renderer = renderer_of(mesh_of((FLOOR, material)), light=sunshine(7))
        x, y = np.rint(project([10, 0, 0], (0, y_m, 2))).astype(int)
        return picture(renderer, poses((0, y_m, 2)))[0, 0, y, x]

    assert middle(GROUND, 3) == pytest.approx(middle(GROUND, -3), rel=1e-5)
    assert middle(replace(GROUND, gloss=1), 3) > 1.2 * middle(replace(GROUND, gloss=1), -3)


def test_threads_do_not_change_the_picture():
    rng = np.random.default_rng(0)
    triangles = rng.uniform([3, -9, -6], [20, 9, 6], (500, 1, 3)) + rng.normal(size=(500, 3, 3))
    mesh, rig = mesh_of((triangles, replace(MATTE, grain=0.5, gloss=0.5))), Rig(3, 3, 101, 75, 70.0, 0.2)
    one, three = (picture(renderer_of(mesh, rig, sunshine(14), threads=threads)) for threads in (1, 3))
    assert np.isfinite(one).all()
    np.testing.assert_array_equal(one, three)
