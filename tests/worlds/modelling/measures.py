"""Measurements of models, for their tests."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from simgen.render.mesh import join
from simgen.worlds.streets.actor_sizes import SIZES_M

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32)


def whole(model):
    return join([part.mesh for part in model.parts])


def having(mesh, surface):
    return np.array([bool(material.surface & surface) for material in mesh.materials])[mesh.material]


def radius_m(mesh):
    return np.linalg.norm(mesh.corners_m[..., :2], axis=-1).max()


def assert_inside(points_m, kind):
    length_m, width_m, height_m = SIZES_M[kind]
    assert (points_m >= np.array([-length_m / 2, -width_m / 2, 0]) - 1e-5).all()
    assert (points_m <= np.array([length_m / 2, width_m / 2, height_m]) + 1e-5).all()


def assert_inside_throughout(model, kind):
    for part in model.parts:
        limit_rad = np.pi if part.wheel_radius_m else part.swing_rad
        for angle_rad in np.linspace(-limit_rad, limit_rad, 23):
            turn = Rotation.from_rotvec([0, angle_rad, 0])
            assert_inside(turn.apply(part.mesh.corners_m.reshape(-1, 3) - part.pivot_m) + part.pivot_m, kind)
        assert_inside(np.reshape(part.shadow_boxes_m, (-1, 3)), kind)
