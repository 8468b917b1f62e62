"""Strip a scene of all that labels do not depend on. Painting textures and baking light is most of a scene's set-up."""

from dataclasses import replace

from simgen.render.materials import Material, Surface
from simgen.render.mesh import Mesh
from simgen.render.scene import Body, SceneDescription, ShadowRegion

_NO_SHADOWS = ShadowRegion((0, 0, 0), (1, 1, 1), 1.0)


def unlit(scene: SceneDescription) -> SceneDescription:
    """Return a scene with the same labels, but whose pictures mean nothing."""
    bodies = [Body(body.mesh and _plain(body.mesh)) for body in scene.bodies]
    mesh = _plain(scene.static_mesh)
    return SceneDescription(
        mesh, scene.light, scene.rig, scene.poses_at, bodies, _NO_SHADOWS, is_reused=scene.is_reused
    )


def _plain(mesh: Mesh) -> Mesh:
    return replace(mesh, materials=tuple(map(_without_texture, mesh.materials)))


def _without_texture(material: Material) -> Material:
    """A cut-out keeps its texture, which gives its outline."""
    return material if Surface.CUTOUT in material.surface else Material(material.semantic, surface=material.surface)
