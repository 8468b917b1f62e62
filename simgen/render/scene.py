"""From meshes to the renderer's tables."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from scipy.spatial import cKDTree

from simgen.render.mesh import Material, Mesh, Surface, Texture, area_vectors_m2, plane_axes, unit
from simgen.render.noise import fractal_noise
from simgen.render.records import CLUSTER, FACE, MATERIAL, NO_TEXTURE, Scene
from simgen.render.shadows import draw_shadow_maps
from simgen.render.textures import mip_levels, pack
from simgen.seeds import stream
from simgen.semantics import Semantic

CLUSTER_FACES = 24
NOISE_PX = 1024
FACES_AT_ONCE = 20_000
WET = (Semantic.ROAD, Semantic.ROAD_LINE, Semantic.SIDEWALK)


@cache
def _noise_textures() -> list[list[np.ndarray]]:
    """Grain (specks, stains, warmth) and clouds (shade and density in the last two channels)."""
    rng, shape = stream("noise textures"), (NOISE_PX, NOISE_PX)
    specks, stains, warmth = (
        fractal_noise(rng, shape, 24, 1.5),
        fractal_noise(rng, shape, 160),
        fractal_noise(rng, shape, 200, 8),
    )
    bodies = fractal_noise(rng, shape, 170, 60)
    density = 0.93 * bodies + 0.33 * fractal_noise(rng, shape, 36, 12) + 0.13 * fractal_noise(rng, shape, 9)
    shade = 0.5 * density + 0.4 * np.roll(bodies, 8, axis=0)
    textures = []
    for channels in ((specks, stains, warmth, warmth), (shade, shade, shade, density)):
        levels = [np.clip(0.5 + 0.15 * np.stack(channels, axis=-1), 0, 1)]
        while len(levels[-1]) > 1:
            levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        textures.append([cv2.convertScaleAbs(level, alpha=255) for level in levels])
    return textures


def _surface(material: Material) -> Surface:
    surface = material.surface
    if Surface.CUTOUT in surface:
        surface = (surface | Surface.TWO_SIDED) if material.texture else (surface ^ Surface.CUTOUT | Surface.TWO_SIDED)
    return surface | Surface.GROUND if Surface.PAINT in surface else surface


def _material_tables(materials: Sequence[Material], wetness: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ``MATERIAL`` and ``TEXTURE`` tables and the texels."""
    pictures = list(_noise_textures())
    numbers: dict[tuple[Texture, bool], int] = {}
    table = np.zeros(len(materials), MATERIAL)
    for index, material in enumerate(materials):
        number = NO_TEXTURE
        if material.texture:
            texture, cutout = key = material.texture, Surface.CUTOUT in material.surface
            if key not in numbers:
                numbers[key] = len(pictures)
                pictures.append(mip_levels(texture.paint(*texture.args), cutout=cutout))
            number = numbers[key]
        wet = wetness * (material.semantic in WET)
        tint = np.multiply(material.tint, 1 - 0.4 * wet)
        table[index] = tint, max(material.gloss, 0.7 * wet), material.grain, material.glow, number
    return table, *pack(pictures)


def _cluster(corners_m: np.ndarray, body: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of faces in which neighbours of like size on one body follow each other, and their ``CLUSTER``s."""
    low_m, high_m = corners_m.min(axis=1), corners_m.max(axis=1)
    size_class = np.floor(np.log(np.maximum((high_m - low_m).max(axis=1), 1.5) / 1.5) / np.log(5)) * (body == 0)
    apart = np.column_stack([(low_m + high_m) / 2, body * 1e6, size_class * 1e5])
    tree = cKDTree(apart, leafsize=CLUSTER_FACES, balanced_tree=False)
    order, starts, nodes = tree.indices, [], [tree.tree]
    while nodes:
        node = nodes.pop()
        if node.split_dim < 0:
            starts.append(node.start_idx)
        else:
            nodes += [node.lesser, node.greater]
    first = np.union1d(starts, np.flatnonzero(np.diff(body[order])) + 1)
    low_m, high_m = np.minimum.reduceat(low_m[order], first), np.maximum.reduceat(high_m[order], first)
    clusters = np.zeros(len(first), CLUSTER)
    clusters["centre_m"], clusters["half_m"] = (low_m + high_m) / 2, (high_m - low_m) / 2 + 1e-3
    clusters["first"], clusters["end"], clusters["body"] = first, np.append(first[1:], len(order)), body[order[first]]
    return order, clusters


def _describe(faces: np.ndarray, corners_m: np.ndarray, uv: np.ndarray, normals: np.ndarray) -> None:
    """Fill in the geometry of ``FACE`` records."""
    centre_m = corners_m.mean(axis=1)
    area = area_vectors_m2(corners_m)
    normal = unit(area)
    # The diagonals span the face, so the gradient of anything linear follows from its change along them.
    diagonals = corners_m[:, 2:] - corners_m[:, :2]
    duals = np.stack([np.cross(diagonals[:, 1], normal), np.cross(normal, diagonals[:, 0])], axis=1)
    duals /= np.maximum(2 * np.linalg.norm(area, axis=1), 1e-12)[:, None, None]
    mean_normal = normals.mean(axis=1)
    reach = np.linalg.norm(normals - mean_normal[:, None], axis=2).max(axis=1)
    faces["corners_m"], faces["centre_m"], faces["normal"] = corners_m, centre_m, normal
    faces["radius_m"] = np.linalg.norm(corners_m - centre_m[:, None], axis=2).max(axis=1)
    faces["uv"] = uv.mean(axis=1) % 1
    faces["uv_per_m"] = (uv[:, 2:] - uv[:, :2]).transpose(0, 2, 1) @ duals
    faces["normal_per_m"] = (normals[:, 2:] - normals[:, :2]).transpose(0, 2, 1) @ duals
    faces["smooth_normal"], faces["normal_reach"] = mean_normal, np.where(reach > 1e-4, reach, 0)
    faces["grain_axes"] = plane_axes(normal)


def build_scene(
    mesh: Mesh, body: np.ndarray, shadow_boxes: np.ndarray, light: np.ndarray, wetness: float, shadowed_m: np.ndarray
) -> tuple[Scene, np.ndarray]:
    """The scene, and for each of its faces the index in ``mesh``.

    ``body`` (F,) says which body each face belongs to. Shadows are drawn between the corners ``shadowed_m`` (2, 3).
    """
    order, clusters = _cluster(mesh.corners_m, body)
    faces = np.zeros(len(mesh), FACE)
    for start in range(0, len(mesh), FACES_AT_ONCE):
        some = order[start : start + FACES_AT_ONCE]
        arrays = (array[some].astype(np.float64) for array in (mesh.corners_m, mesh.uv, mesh.normals))
        _describe(faces[start : start + FACES_AT_ONCE], *arrays)
    faces["material"], faces["body"] = mesh.material[order], body[order]
    faces["surface"] = np.array([_surface(material) for material in mesh.materials])[faces["material"]]
    # Should two faces share a plane, the same one always wins, where rounding would make them flicker.
    faces["depth_bias"] = 1 + 2e-6 * (order % 31)
    materials, textures, texels = _material_tables(mesh.materials, wetness)
    maps, shadow_texels = draw_shadow_maps(faces, materials, textures, texels, light["sun"][0], shadowed_m)
    return Scene(faces, clusters, materials, textures, texels, light, maps, shadow_texels, shadow_boxes), order
