"""Single buildings of every design."""

import numpy as np
import pytest
import shapely

from simgen.render.materials import Surface
from simgen.render.mesh import area_vectors_m2, plane_axes, unit
from simgen.seeds import stream
from simgen.worlds.modelling.polygons import rectangle
from simgen.worlds.streets.town.buildings import designs, landmarks
from simgen.worlds.streets.town.buildings.build import building
from simgen.worlds.streets.town.buildings.facade_textures import BAYS, FLOORS, paint_facade
from simgen.worlds.streets.town.buildings.shell import Lot, detached
from simgen.worlds.streets.town.buildings.shop_textures import paint_boards

DESIGNS = {name: design for name, design in vars(designs).items() if isinstance(design, designs.Design)}
IN_ROWS = ("TOWER", "COMMERCIAL", "APARTMENTS", "MANSION", "GABLED", "HALF_TIMBERED", "TERRACE", "HIGH_STREET")


def examples(name):
    """The design on detached lots and, if it is used in street walls, on a chamfered corner and mid-block."""
    design = DESIGNS[name]
    for number in range(5):
        rng = stream("test", name, number)
        w, d = rng.uniform(*design.width_m), rng.uniform(*design.depth_m)
        lots = [detached(rectangle(np.zeros(2), 0.4, w, d), 0.0, -1.0)]
        if name in IN_ROWS:
            corner = np.array([(0, 0), (w - 2.5, 0), (w, 2.5), (w, d), (0.5, d)])
            wedge = np.array([(0, 0), (w, 0), (w - 0.7, d), (0.4, d)])
            lots.append(Lot(corner, np.arange(5) < 3, np.arange(5) >= 3, 0.0, -1.0))
            lots.append(Lot(wedge, np.arange(4) == 0, np.arange(4) % 2 == 1, 0.0, -1.0))
        for lot in lots:
            yield lot, building("test", design, lot, rng)


def fighting_faces(mesh):
    """The middles of faces that overlap another in the same plane, facing the same way."""
    corners = mesh.corners_m.astype(float)
    normals = unit(area_vectors_m2(corners))
    levels = normals @ corners.mean(axis=1).T
    pairs = (normals @ normals.T > 0.9999) & (np.abs(levels - levels.diagonal()[:, None]) < 0.009)
    first, second = np.nonzero(np.triu(pairs, 1))
    axes = plane_axes(normals[first]).transpose(0, 2, 1)
    one, other = (shapely.convex_hull(shapely.multipoints(corners[each] @ axes)) for each in (first, second))
    overlapping = shapely.area(shapely.intersection(one, other, grid_size=1e-4)) > 0.01
    return corners[second[overlapping]].mean(axis=1).round(2).tolist()


def backs_seen(mesh, eye, targets):
    """Where rays from ``eye`` first meet the back of a one-sided face, which is a hole in the building."""
    one_sided = np.array([material.surface == Surface.PLAIN for material in mesh.materials])[mesh.material]
    a, b, c = mesh.corners_m[one_sided].astype(float)[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3).transpose(1, 0, 2)
    rays, normals, start = targets - eye, np.cross(b - a, c - a), eye - a
    facing = rays @ normals.T
    with np.errstate(all="ignore"):
        u, v = rays @ np.cross(start, c - a).T / facing, rays @ np.cross(b - a, start).T / facing
        reach = -(start * normals).sum(axis=1) / facing
        reach[~((u >= 0) & (v >= 0) & (u + v <= 1) & (reach > 0))] = np.inf
    back, front = (np.where(side, reach, np.inf).min(axis=1) for side in (facing > 0, facing < 0))
    holes = back < front - 1e-4
    return (eye + rays[holes] * back[holes, None]).round(2).tolist()


@pytest.mark.parametrize("name", DESIGNS)
def test_a_building_is_closed_and_has_no_faces_that_fight(name):
    rng = stream("rays")
    for _, mesh in examples(name):
        assert not fighting_faces(mesh)
        low, high = mesh.corners_m.min(axis=(0, 1)), mesh.corners_m.max(axis=(0, 1))
        for eye in ((60, -50, 1.6), (-50, -60, 1.6), (10, 70, 1.6), (-60, 20, high[2] + 20)):
            assert not backs_seen(mesh, np.array(eye), rng.uniform((*low[:2], 0), high, (150, 3)))


def test_the_checks_see_a_hole_and_a_doubled_face():
    mesh = landmarks.silo(stream("silo"))
    eye, targets = np.array([30.0, 1, 2]), np.array([[0, 0.1, 2.0]])
    assert not backs_seen(mesh, eye, targets)
    assert not fighting_faces(mesh)
    mesh.corners_m[mesh.corners_m[..., 0].mean(axis=1) > 0] = mesh.corners_m[
        mesh.corners_m[..., 0].sum(axis=1).argmin()
    ]
    assert backs_seen(mesh, eye, targets)
    assert fighting_faces(mesh)


@pytest.mark.parametrize("name", IN_ROWS)
def test_a_building_keeps_out_of_the_walkers_way(name):
    for lot, mesh in examples(name):
        corners = mesh.corners_m.reshape(-1, 3)
        low = shapely.points(corners[corners[:, 2] < 2.1, :2])
        assert shapely.distance(shapely.Polygon(lot.outline_m), low).max() < 0.35


def test_windows_differ_within_an_atlas_and_between_maps():
    facade = designs.TERRACE.facades[0]
    sheet = paint_facade("one", facade, FLOORS, BAYS)
    cells = sheet.reshape(FLOORS, 128, BAYS, 128, 4).swapaxes(1, 2).reshape(-1, 128, 128, 4)
    assert len({cell.tobytes() for cell in cells}) == FLOORS * BAYS
    assert (cells[..., 3].min(axis=(1, 2)) < 0.5).all(), "every bay has glass"
    assert np.array_equal(sheet, paint_facade("one", facade, FLOORS, BAYS))
    assert not np.array_equal(sheet, paint_facade("other", facade, FLOORS, BAYS))
    assert not np.array_equal(paint_boards("one"), paint_boards("other"))
