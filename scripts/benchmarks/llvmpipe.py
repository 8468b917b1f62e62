"""The built-in world drawn by Mesa's llvmpipe, as the baseline of benchmark_renderer.py.

It gets the same faces, textures and shadow maps, with 4x MSAA, and some advantages: faces outside the frustum are
dropped, the rest are posed and sorted near to far before its clock starts; moving things cast no shadows; and its
render target has 8 bits a channel.
"""

import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from scripts.benchmarks.reporting import skip
from simgen.render.raster import records
from simgen.render.raster.records import FrameData, SceneBuffers
from simgen.render.shading.look_ups import MAX_SLOPE
from simgen.rig import Rig

with suppress(ImportError):  # ``prepare_llvmpipe`` says so if it is missing.
    import moderngl

VERTEX_SHADER = """
uniform mat4 clip_from_world;
in vec3 a; in vec3 b; in vec4 c; in vec4 d; in vec4 e; in vec3 f;
out vec3 point_m, smooth_normal; out vec4 uv_and_grain;
flat out vec4 tint_and_gloss, normal_and_bend; flat out vec3 grain_glow_slope;
void main() {
    point_m = a; smooth_normal = b; uv_and_grain = c; tint_and_gloss = d; normal_and_bend = e; grain_glow_slope = f;
    gl_Position = clip_from_world * vec4(a, 1);
}
"""
ATTRIBUTES = {"a": 3, "b": 3, "c": 4, "d": 4, "e": 4, "f": 3}
FEATURES = ("CUTOUT", "TWO_SIDED", "TEXTURED", "GRAINY", "FOLIAGE", "GROUND", "SUNNY", "SHINY")
SWITCHES = (*FEATURES, "SKY", "BARE", "DEPTH_ONLY")
NEAR_M, SKY_M = 0.3, 20_000.0
SHADOW_ROW_TEXELS = 8192
ALPHA_TO_COVERAGE = 0x809E


def prepare_llvmpipe() -> None:
    """Keep this process and llvmpipe on one core, or skip the benchmark if llvmpipe cannot be had."""
    if sys.platform != "linux" or not find_spec("moderngl"):
        skip("it needs Linux, Mesa's EGL and `pip install moderngl`")
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["LP_NUM_THREADS"] = "0"  # llvmpipe then draws in the calling thread.


class Llvmpipe:
    def __init__(self, scene: SceneBuffers, rig: Rig) -> None:
        self.context = moderngl.create_context(standalone=True, backend="egl", require=430)
        self.name = self.context.info["GL_RENDERER"]
        if "llvmpipe" not in self.name:
            skip(f"OpenGL is {self.name}, not llvmpipe; set LIBGL_ALWAYS_SOFTWARE=1")
        self._scene, self._rig, size = scene, rig, (rig.width, rig.height)
        self._samples = self.context.framebuffer(
            self.context.renderbuffer(size, samples=4), self.context.depth_renderbuffer(size, samples=4)
        )
        self._pixels = self.context.framebuffer(self.context.renderbuffer(size))
        self._textures, self._has_glass = zip(*map(self._upload, scene.textures), strict=True)
        self._textures[records.GRAIN_TEXTURE].use(1)
        self._textures[records.CLOUD_TEXTURE].use(2)
        rows = -(-len(scene.shadow_texels) // SHADOW_ROW_TEXELS)
        padded = np.resize(scene.shadow_texels, rows * SHADOW_ROW_TEXELS)
        self._shadows = self.context.texture((SHADOW_ROW_TEXELS, rows), 1, padded, dtype="i4")
        self._shadows.filter = moderngl.NEAREST, moderngl.NEAREST
        self._shadows.use(3)
        self._programs: dict[frozenset[str], Any] = {}

    def _upload(self, entry: np.void) -> tuple[Any, bool]:
        texture = self.context.texture((entry["width"], entry["height"]), 4)
        texture.build_mipmaps()
        for level in reversed(range(int(entry["top_level"]) + 1)):
            width, height = max(entry["width"] >> level, 1), max(entry["height"] >> level, 1)
            texels = self._scene.texels[entry["starts"][level] :][: (width + 1) * (height + 1)]
            texels = texels.reshape(height + 1, width + 1)[:-1, :-1].copy()
            texture.write(texels, level=level)
        return texture, bool((texels.view(np.uint8)[:, 3::4] < 255).any())

    def _program(self, switches: frozenset[str]) -> Any:
        if switches not in self._programs:
            head = "#version 430\n" + "".join(f"#define {name} {int(name in switches)}\n" for name in SWITCHES)
            fragment_shader = Path(__file__).with_suffix(".frag").read_text()
            program = self.context.program(vertex_shader=head + VERTEX_SHADER, fragment_shader=head + fragment_shader)
            light = self._scene.light[0]
            values = {name: light[name].tolist() for name in light.dtype.names}
            values |= {"picture": 0, "grain_noise": 1, "clouds": 2, "shadow_texels": 3}
            values |= {"floor_m": self._scene.shadow_maps[0]["floor_m"], "pixel_rad": 1 / self._rig.focal_px}
            for name, entry in zip(("sun_map", "sky_map"), self._scene.shadow_maps, strict=True):
                values |= {f"{name}.x_axis": entry["axes"][0], f"{name}.y_axis": entry["axes"][1]}
                values |= {f"{name}.size": (entry["width"], entry["height"]), f"{name}.start": entry["starts"][0]}
                values[f"{name}.texel_m"] = entry["texel_m"]
            for name in values.keys() & set(program):
                program[name].value = np.asarray(values[name]).tolist()
            self._programs[switches] = program
        return self._programs[switches]

    def prepare(self, frame: FrameData, *, bare: bool, depth_first: bool) -> None:
        """Upload a step's faces. ``bare`` drops all shading but one texture; ``depth_first`` adds a depth pass."""
        scene = self._scene
        clusters = scene.clusters[frame.clusters["cluster"]]
        faces = scene.faces[np.concatenate([np.arange(each["first"], each["end"]) for each in clusters])]
        self._world_from_rig = np.vstack([frame.bodies[0]["body_from_rig"], [0, 0, 0, 1]]).astype(float)
        vertices = _vertices(scene, frame, faces)
        materials = scene.materials[faces["material"]]
        features = {name: faces["surface"] & getattr(records, name, 0) != 0 for name in FEATURES}
        features["TEXTURED"], features["GRAINY"] = materials["texture"] >= 0, materials["grain"] > 0
        facing_sun = (vertices[..., 3:6] @ scene.light[0]["sun_direction"] > 0).any(axis=1)
        features["SUNNY"] = facing_sun | features["TWO_SIDED"] | features["GROUND"]
        glazed = np.array(self._has_glass)[materials["texture"]] & features["TEXTURED"] & ~features["CUTOUT"]
        features["SHINY"] = glazed | (materials["gloss"] > 0)
        kinds, kind = np.unique(
            np.column_stack([*features.values(), materials["texture"]]), axis=0, return_inverse=True
        )
        is_quad = (faces["corners_m"][:, 2] != faces["corners_m"][:, 3]).any(axis=1)
        self.triangles = len(faces) + int(is_quad.sum())

        sky = np.zeros((1, *vertices.shape[1:]), np.float32)
        corners = np.array([[-9, 9, 1], [9, 9, 1], [9, -9, 1], [-9, -9, 1]]) * SKY_M
        sky[0, :, :3] = corners @ self._world_from_rig[:3, :3].T + self._world_from_rig[:3, 3]
        buffer = self.context.buffer(np.concatenate([vertices, sky]))
        is_quad = np.append(is_quad, True)

        def batch(switches: set[str], texture: int, members: np.ndarray) -> tuple[Any, frozenset[str], int]:
            triangles = 4 * members[:, None, None] + [[0, 1, 2], [0, 2, 3]]
            indices = triangles[np.column_stack([np.ones(len(members), bool), is_quad[members]])].astype(np.int32)
            program = self._program(frozenset(switches))
            layout = " ".join(f"{size}f" if name in program else f"{size}x4" for name, size in ATTRIBUTES.items())
            content = [(buffer, layout, *(name for name in ATTRIBUTES if name in program))]
            return (
                self.context.vertex_array(program, content, self.context.buffer(indices)),
                frozenset(switches),
                texture,
            )

        self._batches = [batch({"DEPTH_ONLY"}, -1, np.flatnonzero(~features["TWO_SIDED"]))] if depth_first else []
        # Draw opaque kinds of faces before cut-out ones, and within each group the kind with the nearest face first.
        for number in sorted(range(len(kinds)), key=lambda number: (kinds[number, 0], np.argmax(kind == number))):
            switches = {name for name, on in zip(FEATURES, kinds[number], strict=False) if on}
            switches = switches & {"CUTOUT", "TWO_SIDED", "TEXTURED"} | {"BARE"} if bare else switches
            self._batches.append(batch(switches, kinds[number, -1], np.flatnonzero(kind == number)))
        self._batches.append(batch({"BARE" if bare else "SKY"}, -1, np.array([len(faces)])))

    def draw(self) -> np.ndarray:
        """Render all views, and return linear colours, uint8 (views, H, W, 4), bottom row first."""
        rig, context = self._rig, self.context
        out = np.empty((len(rig.views), rig.height, rig.width, 4), np.uint8)
        projection = np.zeros((4, 4))
        projection[0, 0], projection[1, 1] = 2 * rig.focal_px / rig.width, -2 * rig.focal_px / rig.height
        projection[2, 2:], projection[3, 2] = (1, -2 * NEAR_M), 1
        context.depth_func = "<="
        for view, offset_m in enumerate(rig.offsets_m().reshape(-1, 3)):
            world_from_camera = self._world_from_rig.copy()
            world_from_camera[:3, 3] += world_from_camera[:3, :3] @ offset_m
            matrix = (projection @ np.linalg.inv(world_from_camera)).T.astype(np.float32).tobytes()
            for program in self._programs.values():
                program["clip_from_world"].write(matrix)
                if "eye" in program:
                    program["eye"].value = world_from_camera[:3, 3].tolist()
            self._samples.use()
            self._samples.clear()
            for vertex_array, switches, texture in self._batches:
                context.enable_only(moderngl.DEPTH_TEST | (0 if "TWO_SIDED" in switches else moderngl.CULL_FACE))
                (context.enable_direct if "CUTOUT" in switches else context.disable_direct)(ALPHA_TO_COVERAGE)
                if texture >= 0:
                    self._textures[texture].use(0)
                vertex_array.render()
            context.copy_framebuffer(self._pixels, self._samples)
            self._pixels.read_into(out[view], components=4)
        return out


def _vertices(scene: SceneBuffers, frame: FrameData, faces: np.ndarray) -> np.ndarray:
    """Return the vertex shader's attributes, float32 (F, 4, 21), in the world's axes."""
    pose = frame.bodies["world_from_body"][faces["body"]]
    turn, corners_m = pose[:, :, :3].transpose(0, 2, 1), faces["corners_m"]
    offsets_m = corners_m - faces["centre_m"][:, None]
    materials, flat = scene.materials[faces["material"]], (faces["normal"][:, None] @ turn)[:, 0]
    x_axis, y_axis = scene.shadow_maps[0]["axes"][:, :3] * scene.shadow_maps[0]["texel_m"]
    rise = abs(np.cross(y_axis, flat)[:, 2]) + abs(np.cross(flat, x_axis)[:, 2])
    slope = np.minimum(rise / (abs(flat @ np.cross(x_axis, y_axis)) + 1e-6), MAX_SLOPE)
    bend = faces["normal_spread"] / faces["radius_m"]
    per_face = np.column_stack(
        [materials["tint"], materials["gloss"], flat, bend, materials["grain"], materials["glow"], slope]
    )
    attributes = [
        corners_m @ turn + pose[:, None, :, 3],
        (faces["smooth_normal"][:, None] + offsets_m @ faces["normal_per_m"].transpose(0, 2, 1)) @ turn,
        faces["uv"][:, None] + offsets_m @ faces["uv_per_m"].transpose(0, 2, 1),
        corners_m @ faces["grain_axes"].transpose(0, 2, 1),
        np.repeat(per_face[:, None], 4, axis=1),
    ]
    return np.concatenate(attributes, axis=2, dtype=np.float32)
