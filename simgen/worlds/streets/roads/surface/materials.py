"""The materials of roads, pavements and land, and which of them each built-in map uses."""

from dataclasses import dataclass, replace

from simgen.render.materials import Material, Surface, Texture
from simgen.semantics import Semantic
from simgen.worlds.streets.roads.surface import textures


def _ground(semantic: Semantic, texture: Texture, tile_m: float, grain: float = 0.22, gloss: float = 0.0) -> Material:
    return Material(
        semantic, texture=texture, tile_m=(tile_m, tile_m), grain=grain, gloss=gloss, surface=Surface.GROUND
    )


COBBLES = _ground(Semantic.ROAD, Texture(textures.cobblestones, (64, 44)), 10.0, gloss=0.15)
FLAGS = _ground(Semantic.SIDEWALK, Texture(textures.slabs, (16, 8)), 8.0)
SQUARES = _ground(Semantic.SIDEWALK, Texture(textures.slabs, (8, 8)), 9.0)
BRICKS = replace(_ground(Semantic.SIDEWALK, Texture(textures.slabs, (32, 16)), 6.0), tint=(0.95, 0.68, 0.58))
GRASS = _ground(Semantic.TERRAIN, Texture(textures.grass), 22.0, 0.6)
DRY_GRASS = replace(GRASS, tint=(1.35, 1.1, 1.1))
FOREST_FLOOR = _ground(Semantic.TERRAIN, Texture(textures.forest_floor), 20.0, 0.6)
SAND = _ground(Semantic.TERRAIN, Texture(textures.sand), 24.0)
GRAVEL = _ground(Semantic.GROUND, Texture(textures.gravel), 9.0)
PLAZA = replace(SQUARES, semantic=Semantic.GROUND, tint=(0.72, 0.7, 0.67))
YARD = replace(_ground(Semantic.GROUND, Texture(textures.concrete, (4,)), 18.0, 0.3), tint=(0.8, 0.8, 0.8))
WATER = _ground(Semantic.WATER, Texture(textures.water), 30.0, gloss=0.8)
CROPS = tuple(
    _ground(Semantic.TERRAIN, Texture(textures.crop, each), 17.0, 0.5)
    for each in (((0.42, 0.32, 0.1), 1.2), ((0.07, 0.16, 0.03), 0.6), ((0.17, 0.115, 0.07), 0.4))
)

KERB = replace(_ground(Semantic.SIDEWALK, Texture(textures.concrete, (8,)), 8.0), tint=(1.2, 1.2, 1.2))
CONCRETE = Material(Semantic.BRIDGE, texture=Texture(textures.concrete, (4,)), tile_m=(10.0, 10.0), grain=0.3)
RETAINING_WALL = replace(CONCRETE, semantic=Semantic.WALL)
MASONRY = Material(Semantic.WALL, (1.6, 1.55, 1.45), Texture(textures.cobblestones, (32, 16)), (14.0, 14.0), grain=0.5)
WHITE_PAINT = Material(Semantic.ROAD_LINE, (0.68, 0.68, 0.65), grain=0.5, surface=Surface.DECAL)
YELLOW_PAINT = replace(WHITE_PAINT, tint=(0.68, 0.46, 0.05))


@dataclass(frozen=True)
class GroundStyle:
    """How a map's ground looks. OpenDRIVE towns get the defaults."""

    pavement: Material = FLAGS
    land: Material = GRASS
    blocks: Material | None = None
    """What covers the land in and just around the town, if that is not ``land``."""
    verge: Material = GRAVEL
    cobbled: bool = False
    wear: float = 1.0
    """A factor on the number of cracks and patches in the asphalt."""
    asphalt_tint: float = 1.0
    kerbed: bool = True
    """Whether the land lies at the height of the pavements, and not at that of the road."""
    farmed: bool = False
    quays: bool = False
    wooded: float = 0.15
    """How much of the distant land is wooded, from 0 to 1."""
    hills_m: float = 110.0
    """The rough height of the hills on the horizon."""

    def bands(self, name: str) -> list[Material]:
        """Return the material of each ``Band``. The map's name seeds the cracks and patches in its asphalt."""
        asphalt = _ground(Semantic.ROAD, Texture(textures.asphalt, (name, self.wear, 2 * self.kerbed)), 20.0, 0.27, 0.1)
        road = COBBLES if self.cobbled else replace(asphalt, tint=(self.asphalt_tint,) * 3)
        return [road, self.pavement, GRASS, self.verge]

    @property
    def distance(self) -> Material:
        """The material of the distant land."""
        return _ground(Semantic.TERRAIN, Texture(textures.countryside, (self.land == SAND, self.wooded)), 1500.0)


GROUND_STYLES = {
    "downtown": GroundStyle(SQUARES, blocks=PLAZA, asphalt_tint=0.9, hills_m=60),
    "old-town": GroundStyle(blocks=PLAZA, cobbled=True),
    "suburb": GroundStyle(SQUARES, wear=0.8, asphalt_tint=1.2),
    "industrial": GroundStyle(SQUARES, DRY_GRASS, YARD, wear=1.7, asphalt_tint=1.15, hills_m=60),
    "highway": GroundStyle(land=DRY_GRASS, kerbed=False, farmed=True, wear=0.5),
    "rural": GroundStyle(kerbed=False, farmed=True, wear=1.3, asphalt_tint=1.3),
    "tunnel": GroundStyle(SQUARES, wear=0.6, wooded=0.5, hills_m=420),
    "harbour": GroundStyle(SQUARES, DRY_GRASS, YARD, wear=1.5, quays=True, hills_m=170),
    "village": GroundStyle(wear=1.3, asphalt_tint=1.25, hills_m=150),
    "forest": GroundStyle(land=FOREST_FLOOR, kerbed=False, wear=1.2, wooded=1.0, hills_m=280),
    "boulevard": GroundStyle(replace(FLAGS, tint=(1.2, 1.15, 1.05)), blocks=PLAZA, wear=0.6, hills_m=60),
    "estate": GroundStyle(land=DRY_GRASS, wear=1.5, asphalt_tint=1.1, hills_m=70),
    "desert": GroundStyle(
        land=SAND, verge=replace(SAND, tint=(0.72, 0.74, 0.8)), kerbed=False, wear=1.6, asphalt_tint=1.5, hills_m=300
    ),
    "hillside": GroundStyle(
        replace(FLAGS, tint=(1.2, 1.1, 0.95)), DRY_GRASS, asphalt_tint=1.2, wooded=0.35, hills_m=300
    ),
    "campus": GroundStyle(BRICKS, wear=0.3, asphalt_tint=0.85, wooded=0.3),
    "market-town": GroundStyle(BRICKS, blocks=PLAZA, wear=1.2),
    "midtown": GroundStyle(blocks=PLAZA, wear=1.2, hills_m=60),
    "lakeside": GroundStyle(wear=0.8, asphalt_tint=1.1, wooded=0.6, hills_m=340),
}
