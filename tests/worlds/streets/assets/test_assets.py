"""What the renderer and the town rely on, checked for every asset."""

from functools import partial

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from simgen.render.materials import Surface
from simgen.render.mesh import area_vectors_m2, plane_axes, unit
from simgen.seeds import stream
from simgen.semantics import Semantic
from simgen.worlds.modelling.people import person
from simgen.worlds.modelling.plants import shrubs, trees
from simgen.worlds.streets.actor_sizes import SIZES_M
from simgen.worlds.streets.assets import barriers, sign_textures, signs, street_furniture, street_lamps, yard_props
from simgen.worlds.streets.assets.vehicles.models import parked, vehicle
from tests.worlds.modelling.measures import (
    assert_inside,
    assert_inside_throughout,
    having,
    quick,
    radius_m,
    seeds,
    whole,
)

VEHICLES = [kind for kind in SIZES_M if kind != "person"]
PATH_M = np.array([[0, -4, 0], [0, 1, 0.2], [-2, 4, 0.1]])
RADII_M = {
    shrubs.bush: 1.2,
    shrubs.grass_tuft: 0.6,
    shrubs.cactus: 1.0,
    shrubs.rock: 1.2,
    street_furniture.litter_bin: 0.3,
    street_furniture.hydrant: 0.25,
    street_furniture.bollard: 0.1,
    street_furniture.post_box: 0.35,
    street_furniture.planter: 0.7,
    street_furniture.cafe_table: 1.3,
    yard_props.pallets: 0.8,
    yard_props.barrels: 1.0,
    yard_props.hay_bale: 1.0,
}
PROPS = [
    *RADII_M,
    *(street_lamps.street_lamp, street_lamps.lantern, street_furniture.utility_pole, street_furniture.traffic_light),
    *(street_furniture.bench, street_furniture.bus_shelter),
    *(signs.street_name_sign, signs.direction_sign, signs.billboard),
    *(yard_props.container, yard_props.boat, yard_props.harbour_crane, yard_props.pylon),
]


ASSETS = {
    **{make.__name__: make for make in PROPS},
    **{kind: lambda rng, kind=kind: whole(vehicle(kind, rng)) for kind in VEHICLES},
    **{f"parked {kind}": partial(parked, kind) for kind in VEHICLES},
    **{kind: partial(trees.tree, kind) for kind in trees.SPECIES},
    **{f"far {kind}": partial(trees.tree, kind, detail=0.2) for kind in trees.SPECIES},
    **{kind: partial(signs.road_sign, kind) for kind in sign_textures.DESIGNS},
    **{kind: partial(barriers.barrier, kind, PATH_M) for kind in barriers.BARRIERS},
    "gantry": partial(signs.gantry, 20.0),
    "person": lambda rng: whole(person(rng)),
}
every_asset = pytest.mark.parametrize("make", ASSETS.values(), ids=ASSETS)


def first_hits(mesh, origins, directions):
    """The nearest face along each ray, or -1, and how far away it is."""
    triangles = np.concatenate([mesh.corners_m[:, :3], mesh.corners_m[:, [0, 2, 3]]]).astype(float)
    first, second = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    normal, offset = np.cross(first, second), origins[:, None] - triangles[:, 0]
    swept = np.cross(offset, directions[:, None])
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = -1 / (directions @ normal.T)
        u, v = (swept * second).sum(-1) * scale, -(swept * first).sum(-1) * scale
        distance = (offset * normal).sum(-1) * scale
        distance[~((u >= 0) & (v >= 0) & (u + v <= 1) & (distance > 0))] = np.inf
    distance += 1e-5 * (scale < 0)  # Of two faces that stand back to back, the front one wins.
    nearest = distance.min(axis=1)
    return np.where(np.isfinite(nearest), distance.argmin(axis=1) % len(mesh), -1), nearest


@every_asset
def test_the_same_seed_gives_the_same_mesh(make):
    first, _, again = make(stream(1)), make(stream(2)), make(stream(1))
    assert first.materials == again.materials
    for field in ("corners_m", "uv", "normals", "material"):
        assert np.isfinite(getattr(first, field)).all()
        np.testing.assert_array_equal(getattr(first, field), getattr(again, field))


@every_asset
def test_no_inside_shows_from_eye_level(make):
    mesh, rng, count = make(stream(3)), stream("rays"), 600
    bearing = rng.uniform(0, 2 * np.pi, count)
    away = np.stack([np.cos(bearing), np.sin(bearing)], axis=1) * (radius_m(mesh) + 3)
    eyes = np.column_stack([away, rng.uniform(1.3, 2.0, count)])
    corners = mesh.corners_m[rng.integers(len(mesh), size=count)]
    directions = unit((rng.dirichlet(np.ones(4), count)[..., None] * corners).sum(axis=1) - eyes)
    faces, distance_m = first_hits(mesh, eyes, directions)
    ground_m = 0.0 if mesh.corners_m[..., 2].min() > -0.05 else -0.05
    seen = (faces >= 0) & (eyes[:, 2] + distance_m * directions[:, 2] > ground_m)
    backs = (area_vectors_m2(mesh.corners_m)[faces] * directions).sum(axis=1) > 0
    one_sided = ~having(mesh, Surface.TWO_SIDED | Surface.CUTOUT)[faces]
    assert seen.sum() > count / 3
    assert (seen & backs & one_sided).sum() == 0


@every_asset
def test_shading_normals_agree_with_the_winding(make):
    mesh = make(stream(4))
    agreement = (mesh.normals.mean(axis=1) * unit(area_vectors_m2(mesh.corners_m))).sum(axis=1)
    assert (agreement[~having(mesh, Surface.FOLIAGE)] > 0.3).all()


@every_asset
def test_no_faces_fight_in_one_plane(make):
    mesh = make(stream(5))
    corners = mesh.corners_m.astype(float)
    normals = unit(area_vectors_m2(corners))
    apart_m = abs(np.einsum("fi,fgci->fgc", normals, corners[None] - corners[:, None, :1])).max(axis=-1)
    for first, second in np.argwhere(np.triu((normals @ normals.T > 0.9999) & (apart_m < 0.004), 1)):
        across = plane_axes(normals[[first]])[0, 0]
        axes = np.stack([np.cross(normals[first], across), across], axis=1)
        outlines = shapely.convex_hull(shapely.multipoints(corners[[first, second]] @ axes))
        assert shapely.intersection(*outlines, grid_size=1e-5).area < 1e-4, corners[[first, second]]


def test_textures_obey_the_contract():
    materials = [material for make in ASSETS.values() for seed in range(4) for material in make(stream(seed)).materials]
    assert all(material.semantic != Semantic.NONE and max(material.tint) <= 1 for material in materials)
    foliage = {material.texture for material in materials if material.surface & Surface.FOLIAGE}
    for texture in {material.texture for material in materials} - {None}:
        picture = texture.paint(*texture.args)
        height, width, channels = picture.shape
        assert (height.bit_count(), width.bit_count(), channels) == (1, 1, 4), texture
        assert picture.dtype == np.float32 and picture.min() >= 0 and picture.max() <= 1, texture
        assert picture.std(axis=(0, 1)).max() > 0.01, texture
        np.testing.assert_array_equal(picture, texture.paint(*texture.args))
        if texture in foliage:
            alpha = picture[..., 3]
            assert alpha.mean() > 0.2, texture
            assert alpha[0].max() == 0, texture


@pytest.mark.parametrize("kind", VEHICLES)
def test_a_vehicle_fills_its_box_and_rolls_on_the_ground(kind):
    model, still = vehicle(kind, stream(6)), parked(kind, stream(6))
    assert_inside_throughout(model, kind)
    assert_inside(still.corners_m, kind)
    np.testing.assert_allclose(np.ptp(whole(model).corners_m, axis=(0, 1)), SIZES_M[kind], rtol=0.03)
    for axle in model.parts[1:]:
        reach_m = np.linalg.norm((axle.mesh.corners_m - axle.pivot_m)[..., ::2], axis=-1)
        np.testing.assert_allclose(reach_m, axle.pivot_m[2], atol=1e-5)
        assert axle.wheel_radius_m == axle.pivot_m[2]
    assert len(whole(model)) <= 300 and len(still) <= 150
    semantic = {"van": Semantic.TRUCK, "truck": Semantic.TRUCK, "bus": Semantic.BUS}.get(kind, Semantic.CAR)
    assert {material.semantic for material in whole(model).materials + still.materials} == {semantic}


@quick
@given(seeds)
def test_props_keep_their_stated_room(seed):
    for make, limit_m in RADII_M.items():
        assert radius_m(make(stream(seed))) <= limit_m + 1e-4, make.__name__
    lamp = street_lamps.street_lamp(stream(seed)).corners_m
    assert lamp[lamp[..., 0] > 0.15, 2].min() > 6.5


@quick
@given(st.floats(5, 40))
def test_a_gantry_clears_the_road(span_m):
    corners = signs.gantry(span_m, stream(7)).corners_m
    assert corners[abs(corners[..., 1]) < span_m / 2 - 0.25, 2].min(initial=np.inf) >= 5.5


@pytest.mark.parametrize("kind", barriers.BARRIERS)
def test_a_barrier_follows_a_climbing_bend(kind):
    angles = np.linspace(0, 2, 15).repeat(2)
    path_m = np.stack([20 * np.cos(angles), 20 * np.sin(angles), 4 * angles], axis=1)
    x, y, z = barriers.barrier(kind, path_m, stream(8)).corners_m.reshape(-1, 3).T
    assert abs(np.hypot(x, y) - 20).max() <= 0.5
    above_m = z - 4 * np.arctan2(y, x)
    assert -0.4 < above_m.min() < -0.25 and 0.7 < above_m.max() < 4
    assert np.ptp(np.arctan2(y, x)) == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_path_that_goes_nowhere_has_no_barrier(count):
    assert len(barriers.barrier("hedge", np.ones((count, 3)), stream(9))) == 0
