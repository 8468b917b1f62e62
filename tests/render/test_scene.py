"""A textured cube on a table, drawn from a scene description with no world, against rays traced by hand."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion

from simgen.luminance import LINEAR_WEIGHTS
from simgen.render.lights import Daylight
from simgen.render.materials import Material, Surface, Texture
from simgen.render.mesh import MeshBuilder, join
from simgen.render.renderer import make_renderer, render
from simgen.render.scene import Body, SceneDescription, ScenePoses, ShadowBox, look_at
from simgen.rig import Rig
from simgen.semantics import Semantic

RIG = Rig(2, 2, 160, 120, 50.0, 0.02)
SUN = np.array([-2.0, 3.0, 4.0]) / np.sqrt(29)
TOP_M, SIDE_M = 0.75, 0.08
EYE_M, CUBE_M = np.array([-0.25, -0.2, 1.0]), np.array([0, 0, TOP_M])
LOW_M, HIGH_M = np.array([-0.5, -0.5, 0]) * SIDE_M, np.array([0.5, 0.5, 1]) * SIDE_M
QUADRANTS = np.array([[(0.8, 0.1, 0.1), (0.1, 0.6, 0.1)], [(0.1, 0.1, 0.8), (0.8, 0.8, 0.1)]])
WOOD = (0.5, 0.3, 0.1)
TABLE, CUBE = Semantic.GROUND, Semantic.DYNAMIC
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def quadrants():
    return np.dstack([QUADRANTS.repeat(64, 0).repeat(64, 1), np.ones((128, 128))])


def add_cube(builder, origin_m, scale=1.0, cuts=1):
    """Each side is ``cuts`` by ``cuts`` faces. On the sides across one axis, u and v run along the next two."""
    paint = Material(CUBE, texture=Texture(quadrants), grain=0)
    uv = (np.indices((cuts, cuts)).reshape(2, -1).T[:, None] + SQUARE) / cuts
    for axis in range(3):
        for far, side_uv in enumerate([uv[:, ::-1], uv]):
            shares = np.roll(np.dstack([np.full(side_uv.shape[:2], far), side_uv]), axis, axis=-1)
            builder.add((origin_m + LOW_M + shares * SIDE_M) * scale, paint, side_uv)


def table_top(scale=1.0, cuts=1, speed_m_s=None):
    """With a speed, the cube is a body that slides along x. ``scale`` enlarges everything."""
    table, cube = MeshBuilder(), MeshBuilder()
    top_m = np.column_stack([SQUARE * 1.6 - 0.8, np.full(4, TOP_M)])
    table.add(top_m * scale, Material(TABLE, WOOD, grain=0, surface=Surface.GROUND))
    add_cube(*((table, CUBE_M) if speed_m_s is None else (cube, 0)), scale, cuts)
    bodies = [] if speed_m_s is None else [Body(cube.build(), [ShadowBox(LOW_M * scale, HIGH_M * scale)])]

    def poses_at(t_s):
        world_from_body = np.tile(np.eye(4), (len(bodies), 1, 1))
        world_from_body[:, :3, 3] = np.add(CUBE_M, [(speed_m_s or 0) * t_s, 0, 0]) * scale
        return ScenePoses(look_at(EYE_M * scale, CUBE_M * scale), world_from_body)

    light = Daylight(sun_direction=tuple(SUN), sun_rgb=(1, 1, 1))
    return SceneDescription(table.build(), light, replace(RIG, baseline_m=RIG.baseline_m * scale), poses_at, bodies)


def enter_cube(origins_m, directions):
    """How far along each ray it enters the cube, or inf, and the axis of the side that it hits."""
    ends = (np.array([LOW_M, HIGH_M]) + CUBE_M - origins_m[..., None, :]) / directions[..., None, :]
    enters, leaves = ends.min(axis=-2), ends.max(axis=-2)
    hits = (enters.max(-1) < leaves.min(-1)) & (enters.max(-1) > 0)
    return np.where(hits, enters.max(-1), np.inf), enters.argmax(-1)


def traced(view):
    """One view's depth, class and linear colour by Lambert's law."""
    pose = look_at(EYE_M, CUBE_M)
    pixels = np.dstack([*np.indices((RIG.height, RIG.width))[::-1], np.ones((RIG.height, RIG.width))])
    rays = pixels @ np.linalg.inv(RIG.intrinsics()[view]).T @ pose[:3, :3].T
    eye_m = pose[:3, :3] @ RIG.offsets_m()[view] + pose[:3, 3]
    to_cube_m, axis = enter_cube(eye_m, rays)
    depth_m = np.minimum(to_cube_m, (TOP_M - eye_m[2]) / rays[..., 2])
    points_m, on_cube = eye_m + rays * depth_m[..., None], np.isfinite(to_cube_m)
    shares = (points_m - CUBE_M - LOW_M) / SIDE_M
    u, v = (np.take_along_axis(shares, (axis[..., None] + n) % 3, -1)[..., 0] > 0.5 for n in (1, 2))
    facing_sun = -np.sign(np.take_along_axis(rays, axis[..., None], -1)) * SUN[axis][..., None]
    sunlit = np.isinf(enter_cube(points_m, SUN)[0])[..., None]
    colour = np.where(on_cube[..., None], QUADRANTS[1 * v, 1 * u] * facing_sun.clip(0), sunlit * SUN[2] * WOOD)
    return depth_m, np.where(on_cube, CUBE, TABLE), colour


@pytest.mark.parametrize(
    ("scale", "cuts", "speed_m_s"),
    [(1, 1, None), (1, 1, 0.2), (1, 100, None), (0.3, 120, 0.2), (100, 1, None)],
    ids=["static", "moving", "faces of 0.64 mm2", "faces of 0.04 mm2", "an 8 m cube"],
)
def test_a_textured_cube_on_a_table_has_the_traced_depth_colour_and_shadow(scale, cuts, speed_m_s):
    drawn = render(table_top(scale, cuts, speed_m_s), labels=["depth", "semantic"], domain="linear")
    for view in RIG.views:
        depth_m, classes, colour = traced(view)
        assert (drawn["semantic"][view] != classes).sum() <= 2
        assert (~np.isclose(drawn["depth"][view], depth_m * scale, rtol=1e-4)).sum() <= 2
        # Filters blur every edge, so colours are compared inside the patches of one colour.
        expected, patches = colour @ LINEAR_WEIGHTS, 0
        for value in np.unique(expected):
            inside = binary_erosion(expected == value, iterations=3)
            np.testing.assert_allclose(drawn["luminance"][view][inside], value, atol=0.005)
            patches += inside.any()
        assert patches >= 9
        shadow = (classes == TABLE) & (expected == 0)
        assert binary_erosion(shadow, iterations=3).sum() > 100
        assert drawn["luminance"][view].sum() == pytest.approx(expected.sum(), rel=0.005)


def test_a_sliding_cube_has_the_flow_of_its_projection():
    scene = table_top(speed_m_s=0.2)
    drawn = {name: label[0, 0] for name, label in render(scene, labels=["depth", "semantic", "flow"]).items()}
    velocity = scene.poses_at(0).world_from_rig[0, :3] * 0.2
    from_centre_px = np.dstack(np.indices((RIG.height, RIG.width))[::-1]) - RIG.intrinsics()[0, 0, :2, 2]
    expected = (RIG.focal_px * velocity[:2] - from_centre_px * velocity[2]) / drawn["depth"][..., None]
    np.testing.assert_allclose(drawn["flow"], expected * (drawn["semantic"] == CUBE)[..., None], atol=0.01)
    assert np.abs(drawn["flow"]).max() > 50


@pytest.mark.parametrize("side_m", [1e-9, 5e-8])
def test_faces_at_the_limit_of_float32_fill_no_pixel_and_cast_no_shadow(side_m):
    scene, dust = table_top(), MeshBuilder()
    specks_m = np.random.default_rng(0).uniform([-0.2, -0.2, 0], [0.2, 0.2, 0.02], (5000, 1, 3)) + CUBE_M
    specks_m[..., 2] += 0.05
    # They are built at the origin, where float32 can still tell their corners apart.
    dust.add(np.column_stack([SQUARE * side_m, np.zeros(4)]) + np.zeros_like(specks_m), Material(CUBE))
    mesh = dust.build()
    dusty = replace(scene, static_mesh=join([scene.static_mesh, replace(mesh, corners_m=mesh.corners_m + specks_m)]))
    assert len(mesh) == 5000
    assert (np.abs(render(dusty)["luminance"] - render(scene)["luminance"]) > 1e-4).sum() < 10


@given(st.floats(1, 9))
def test_light_far_brighter_than_white_follows_the_srgb_curve(exponent):
    """Red stays below white, so that dim and bright values pass through the curve side by side."""
    rgb = np.array([0.2, 10**exponent, 10 ** (exponent / 2)])
    builder = MeshBuilder()
    builder.add(np.column_stack([SQUARE * 2 - 1, np.zeros(4)]), Material(CUBE, tuple(rgb), grain=0, glow=1))
    pose = look_at((0, 0, 1), (0, 0, 0))
    scene = SceneDescription(builder.build(), Daylight(), Rig(1, 1, 9, 9, 30.0, 0.1), lambda t_s: ScenePoses(pose))
    drawn = render(scene)
    expected = (1.055 * rgb ** (1 / 2.4) - 0.055) @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(drawn["luminance"], expected, rtol=3.2e-4)
    assert (drawn["rgb"] == [124, 255, 255]).all()


def test_a_wrong_description_is_refused():
    scene = table_top(speed_m_s=0.2)
    with pytest.raises(ValueError, match="has 1 bodies"):
        render(replace(scene, poses_at=lambda t_s: ScenePoses(np.eye(4))))
    with pytest.raises(ValueError, match="at least one face"):
        render(replace(scene, static_mesh=MeshBuilder().build(), bodies=()))
    with pytest.raises(ValueError, match="no label 'normals'"):
        render(scene, labels=["depth", "normals"])
    with pytest.raises(ValueError, match="display or linear"):
        render(scene, domain="log")
    with pytest.raises(ValueError, match="cpu or cuda"):
        make_renderer(scene, "gpu")
    with pytest.raises(ValueError, match="points upwards"):
        Daylight(sun_direction=(1, 0, 0))
