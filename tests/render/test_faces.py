import numpy as np

from simgen.render.faces import face_records, find_clusters
from simgen.render.materials import Material
from simgen.render.mesh import MeshBuilder, area_vectors_m2, plane_axes, unit
from simgen.semantics import Semantic


def test_a_face_record_gives_back_its_corners_values_and_lies_in_its_clusters_box():
    rng, builder = np.random.default_rng(0), MeshBuilder()
    corners_m = rng.normal(size=(300, 3, 3)) + rng.normal(0, 20, (300, 1, 3))
    builder.add(corners_m, Material(Semantic.STATIC), rng.normal(size=(300, 3, 2)), rng.normal(size=(300, 3, 3)))
    mesh, body = builder.build(), np.arange(300) // 100
    order, clusters = find_clusters(mesh.corners_m, body)
    faces = face_records(mesh, order, clusters, np.zeros(300, np.int32), np.ones(300, np.float32))

    assert np.array_equal(np.sort(order), np.arange(300)) and np.array_equal(faces["body"], body[order])
    assert np.array_equal(faces["corners_m"], mesh.corners_m[order])
    offsets_m = faces["corners_m"] - faces["centre_m"][:, None]
    uv = faces["uv"][:, None] + offsets_m @ faces["uv_per_m"].swapaxes(1, 2)
    assert np.allclose((uv - mesh.uv[order] + 0.5) % 1, 0.5, atol=1e-3)
    normals = faces["smooth_normal"][:, None] + offsets_m @ faces["normal_per_m"].swapaxes(1, 2)
    assert np.allclose(normals, mesh.normals[order], atol=1e-3)
    assert np.allclose(faces["radius_m"], np.linalg.norm(offsets_m, axis=2).max(axis=1), atol=1e-4)
    assert np.allclose(faces["normal"], unit(area_vectors_m2(faces["corners_m"])), atol=1e-4)
    assert np.allclose(faces["grain_axes"], plane_axes(faces["normal"]), atol=1e-5)
    boxes = clusters[faces["cluster"]]
    assert (np.abs(faces["corners_m"] - boxes["centre_m"][:, None]) <= boxes["half_m"][:, None]).all()
