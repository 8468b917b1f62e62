"""Turn a scene description into the flat arrays that kernels read. This happens once a clip."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import cv2
import numpy as np
from xxhash import xxh3_128_digest

from simgen.compute.disk_cache import cached
from simgen.render.baking.room import bake_room, draw_sun_map
from simgen.render.faces import face_records, find_clusters
from simgen.render.light_tables import TunnelFinder, emission_record, spotlight_table
from simgen.render.materials import Material, Surface, Texture
from simgen.render.mesh import Mesh, join
from simgen.render.noise import fractal_noise
from simgen.render.raster.records import (
    EMISSION,
    FOLIAGE,
    GROUND,
    LIGHT,
    MATERIAL,
    MIRRORS_SPOTLIGHTS,
    NO_EMISSION,
    NO_TEXTURE,
    ROOM,
    SHADOW_BOX,
    TAKES_MOVING_SHADOWS,
    SceneBuffers,
)
from simgen.render.raster.textures import mip_levels, pack
from simgen.render.scene import Body, SceneDescription, ShadowRegion
from simgen.render.shading.shadow_maps import draw_shadow_maps
from simgen.seeds import stream
from simgen.semantics import Semantic

NOISE_PX = 1024

_Keep = Callable[[object, Callable[[], Any]], Any]
"""Takes a key and a function, and returns the function's result, which it may have kept."""


@cache
def _kept_noise_textures() -> list[list[np.ndarray]]:
    return cached("noise textures", _noise_textures)


def _noise_textures() -> list[list[np.ndarray]]:
    """Return the mip levels of the grain texture and of the cloud texture.

    The grain's first three channels are fine specks, large stains and warmth (a shift from blue to red). The clouds
    have their shade in RGB and their density in alpha.
    """
    rng, shape = stream("noise textures"), (NOISE_PX, NOISE_PX)
    specks, stains, warmth = (
        fractal_noise(rng, shape, 24, 1.5),
        fractal_noise(rng, shape, 160),
        fractal_noise(rng, shape, 200, 8),
    )
    bodies = fractal_noise(rng, shape, 170, 60)
    density = 0.93 * bodies + 0.33 * fractal_noise(rng, shape, 36, 12) + 0.13 * fractal_noise(rng, shape, 9)
    shade = 0.5 * density + 0.4 * np.roll(bodies, 8, axis=0)
    return [_noise_levels(specks, stains, warmth, warmth), _noise_levels(shade, shade, shade, density)]


def _room_noise_textures(seed: int) -> list[list[np.ndarray]]:
    """As ``_noise_textures``, but new for each room. One small picture has the grain in red, and the clouds too."""
    rng, shape = stream(seed, "room noise"), (NOISE_PX // 2, NOISE_PX // 2)
    grain, clouds = fractal_noise(rng, shape, 60, 1.5), fractal_noise(rng, shape, 80, 6)
    return [_noise_levels(grain, clouds, clouds, clouds)] * 2


def _noise_levels(*channels: np.ndarray) -> list[np.ndarray]:
    """The uint8 mip levels of four pictures of noise with a deviation of 1."""
    levels = [np.clip(0.5 + 0.15 * np.stack(channels, axis=-1), 0, 1)]
    while len(levels[-1]) > 1:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return [cv2.convertScaleAbs(level, alpha=255) for level in levels]


def _surface(material: Material) -> Surface:
    """Return a material's flags and those that they imply. A cut-out with no texture is drawn as solid."""
    surface = material.surface
    if Surface.CUTOUT in surface:
        surface = (surface | Surface.TWO_SIDED) if material.texture else (surface ^ Surface.CUTOUT | Surface.TWO_SIDED)
    return surface | Surface.GROUND if Surface.DECAL in surface else surface


def _painted(texture: Texture, cutout: bool) -> list[np.ndarray]:
    return mip_levels(texture.paint(*texture.args), cutout=cutout)


def _material_tables(
    materials: Sequence[Material], white_cd_m2: float, pictures: list[list[np.ndarray]], keep: _Keep
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``MATERIAL`` and ``EMISSION`` tables, and append the mip levels of their textures to ``pictures``."""
    numbers: dict[tuple[Texture, bool], int] = {}

    def number_of(texture: Texture | None, cutout: bool) -> int:
        if not texture:
            return NO_TEXTURE
        if (texture, cutout) not in numbers:
            numbers[texture, cutout] = len(pictures)
            pictures.append(keep((texture, cutout), partial(_painted, texture, cutout)))
        return numbers[texture, cutout]

    table = np.zeros(len(materials), MATERIAL)
    emissions: list[np.ndarray] = []
    for index, material in enumerate(materials):
        number = number_of(material.texture, Surface.CUTOUT in material.surface)
        table[index] = material.tint, material.gloss, material.grain, material.glow, number, NO_EMISSION
        if emission := material.emission:
            table["emission"][index] = len(emissions)
            emissions.append(emission_record(emission, white_cd_m2, number_of(emission.pattern, False)))
    return table, np.array(emissions, EMISSION)


def _clustered(mesh: Mesh, body: np.ndarray, keep: _Keep) -> tuple[np.ndarray, np.ndarray]:
    """As ``find_clusters``, for a mesh whose static faces come first."""
    count = np.count_nonzero(body == 0)
    corners_m = np.ascontiguousarray(mesh.corners_m[:count])
    key = "clusters", corners_m.shape, xxh3_128_digest(corners_m.data)
    static_order, static = keep(key, partial(find_clusters, corners_m, body[:count]))
    moving_order, moving = find_clusters(mesh.corners_m[count:], body[count:])
    moving["first"] += count
    moving["end"] += count
    return np.concatenate([static_order, moving_order + np.int32(count)]), np.concatenate([static, moving])


def _face_flags(materials: Sequence[Material], material: np.ndarray, body: np.ndarray, in_room: bool) -> np.ndarray:
    """Return each face's ``surface``, given its material and body."""
    by_material = np.array([_surface(each) for each in materials], np.int32)
    is_glossy = np.array([each.gloss > 0 for each in materials])
    by_material[(by_material & GROUND != 0) & is_glossy] |= MIRRORS_SPOTLIGHTS
    surface = by_material[material]
    surface[(body == 0) & (surface & FOLIAGE == 0) if in_room else surface & GROUND != 0] |= TAKES_MOVING_SHADOWS
    return surface


def _shadow_boxes(bodies: Sequence[Body]) -> np.ndarray:
    """Return the ``SHADOW_BOX`` records: one for each box's sun shadow, and a second if the box also hides the sky."""
    records = []
    for number, body in enumerate(bodies, start=1):
        for box in body.shadow_boxes:
            centre_m, half_m = np.add(box.low_m, box.high_m) / 2, np.subtract(box.high_m, box.low_m) / 2
            records += [(centre_m, half_m, centre_m[2], number, ambient) for ambient in range(1 + box.hides_sky)]
    return np.array(records, SHADOW_BOX)


def build_buffers(scene: SceneDescription, tunnels: TunnelFinder) -> tuple[SceneBuffers, dict[str, np.ndarray]]:
    """Return the scene's buffers, and arrays of each face's "semantic", "instance", "body" and "depth_bias".

    Those arrays have one more element at the end, which stands for the sky.
    """
    meshes = {0: scene.static_mesh} | {n: body.mesh for n, body in enumerate(scene.bodies, start=1) if body.mesh}
    mesh, body = join(list(meshes.values())), np.repeat(list(meshes), [len(each) for each in meshes.values()])
    if len(mesh) == 0 or not np.isfinite(mesh.corners_m).all():
        raise ValueError("a scene needs at least one face, and all corners must be finite")
    room_light, keep = scene.room_light, cached if scene.is_reused else lambda key, build: build()
    order, clusters = _clustered(mesh, body, keep)
    material, body = mesh.material[order], body[order]
    surface = _face_flags(mesh.materials, material, body, room_light is not None)
    clusters["mirrors"] = np.logical_or.reduceat(surface & MIRRORS_SPOTLIGHTS != 0, clusters["first"])
    # Should two faces share a plane, the same one always wins, where rounding would make them flicker.
    # The step is well above float32's rounding, and with 31 levels the largest bias stays under 0.01%.
    depth_bias = (1 + 2e-6 * (order % 31)).astype(np.float32)
    faces = face_records(mesh, order, clusters, surface, depth_bias)
    if scene.tunnels:
        faces["tunnel"] = tunnels.at(faces["centre_m"], faces["normal"][:, 2] > 0.3)
    pictures = _room_noise_textures(room_light.seed) if room_light else list(_kept_noise_textures())
    materials, emissions = _material_tables(mesh.materials, scene.light.white_cd_m2, pictures, keep)
    light = np.array([tuple(getattr(scene.light, name) for name in LIGHT.names or ())], LIGHT)
    boxes = _shadow_boxes(scene.bodies)
    if room_light:
        room, room_texels, reflections = bake_room(scene, room_light, faces, materials, pictures)
        materials["grain"][materials["texture"] != NO_TEXTURE] = 0
        room["reflections"] = len(pictures)
        textures, texels = pack([*pictures, mip_levels(reflections)])
        shadow_maps = draw_sun_map(room[0], scene.light, faces, materials, textures, texels)
        boxes = boxes[boxes["ambient"] == 1]
    else:
        room, room_texels = np.zeros(0, ROOM), np.zeros(0, np.int32)
        textures, texels = pack(pictures)
        if scene.spotlights and not any(scene.light.sun_rgb):
            # At night the sun's map only lets trees shade themselves, which they should do from above.
            light["sun_direction"], boxes = (0, 0, 1), boxes[boxes["ambient"] == 1]
        region = scene.shadow_region or ShadowRegion.around(mesh)
        shadow_maps = draw_shadow_maps(faces, materials, textures, texels, light["sun_direction"][0], region)
    classes = np.array([each.semantic for each in mesh.materials], np.uint8)
    by_face = {
        "semantic": np.append(classes[material], np.uint8(Semantic.SKY)),
        "instance": np.append(mesh.instance[order], np.uint32(0)),
        "body": np.append(body, 0),
        "depth_bias": np.append(depth_bias, np.float32(1)),
    }
    lighting = light, *shadow_maps, boxes, room, room_texels, emissions
    spotlights = spotlight_table(scene.spotlights, scene.light.white_cd_m2, len(scene.bodies))
    return SceneBuffers(faces, clusters, materials, textures, texels, *lighting, spotlights, tunnels.table), by_face
