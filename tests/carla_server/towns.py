"""The maps. Each is a flat ring road, with two lanes and a pavement each way, between buildings, poles and trees."""

import math
import random
import zlib
from dataclasses import dataclass
from functools import cached_property

from tests.carla_server.boxes import Boxes, matrix

LANE_M, KERB_M, PAVEMENT_M, CORNER_M = 3.5, 7.0, 10.0, 30.0
BUILDING, POLE, VEGETATION = 3, 6, 9
FIRST_STATIC_INSTANCE = 40_000

_BASE = [f"Town{number}{layers}" for layers in ("_Opt", "") for number in ("03", "01", "10HD", "05", "02", "04")]
_ADDITIONAL = ["Town06", "Town06_Opt", "Town07", "Town07_Opt", "Town11", "Town12", "Town13", "Town15"]
_LARGE = ("Town11", "Town12", "Town13")
_NOT_DRIVABLE = "AnnotationColorLandscape"


def installed(maps):
    """The names that the option ``maps`` stands for, in no helpful order."""
    base = [*_BASE[:5], _NOT_DRIVABLE, *_BASE[5:]]
    return {"base": base, "additional": base + _ADDITIONAL}.get(maps, maps.split(","))


@dataclass(frozen=True)
class Town:
    name: str

    @property
    def path(self):
        folder = f"{self.name}/" if self.name in (*_LARGE, "Town15") else ""
        return f"Carla/Maps/{folder}{self.name}"

    @property
    def large(self):
        return self.name in _LARGE

    @property
    def drivable(self):
        return self.name != _NOT_DRIVABLE

    @cached_property
    def seed(self):
        return zlib.crc32(self.name.removesuffix("_Opt").encode())

    @property
    def centre(self):
        """Never on an axis, so that a mirrored position is off the road. Large maps lie where float32 is coarse."""
        return (3100.0, 2400.0) if self.large else (90.0 + self.seed % 40, 130.0 + self.seed % 23)

    @property
    def altitude_m(self):
        """Of the ground. The real Town12 and Town13 lie high too."""
        return 150.0 if self.name == "Town15" else 0.0

    @property
    def draw_distance_m(self):
        """What the map brings along. 0 is no limit."""
        return 40.0 if self.name == "Town15" else 0.0

    @property
    def engine_origin(self):
        """On a large map the engine moves its own origin along with the hero."""
        return (2000, 2000, 0) if self.large else (0, 0, 0)

    @property
    def half_straights_m(self):
        return 45.0 + self.seed % 4 * 5, 25.0 + self.seed % 3 * 5

    @cached_property
    def roads(self):
        """Start (x, y, yaw in radians), length and curvature of each piece. The ring turns right, to greater yaw."""
        (x, y), (a, b), roads = self.centre, self.half_straights_m, []
        for side, (along, out) in enumerate([(a, b), (b, a)] * 2):
            yaw = side * math.pi / 2
            cos, sin, out = math.cos(yaw), math.sin(yaw), out + CORNER_M
            for ahead, length, curvature in ((-along, 2 * along, 0), (along, CORNER_M * math.pi / 2, 1 / CORNER_M)):
                roads.append((x + ahead * cos + out * sin, y + ahead * sin - out * cos, yaw, length, curvature))
        return roads

    def places(self, spacing_m, right_m, start_m=0.0):
        """Yield x, y and yaw in degrees around the ring, ``right_m`` to the right of its centre line."""
        along = start_m
        for x, y, start_yaw, length, curvature in self.roads:
            while along < length:
                turn = along * curvature
                chord = 2 * math.sin(turn / 2) / curvature if curvature else along
                yaw, bearing = start_yaw + turn, start_yaw + turn / 2
                yield (
                    x + chord * math.cos(bearing) - right_m * math.sin(yaw),
                    y + chord * math.sin(bearing) + right_m * math.cos(yaw),
                    math.degrees(yaw),
                )
                along += spacing_m
            along -= length

    def spawn_points(self):
        """Transforms, a little above the road as the real ones are, and in no order."""
        points = [
            [[x, y, self.altitude_m + 0.3], [0.0, math.remainder(yaw + 180 * (lane < 0), 360), 0.0]]
            for lane in (-1.5, -0.5, 0.5, 1.5)
            for x, y, yaw in self.places(24, lane * LANE_M, start_m=12 + 4 * lane)
        ]
        random.Random(self.seed).shuffle(points)
        return points if self.drivable else []

    @cached_property
    def scenery(self):
        draw, rows = random.Random(self.seed).uniform, []

        def add(x, y, yaw, half_m, tag, colour, lift_m=0.0):
            pose = matrix([x, y, self.altitude_m + half_m[2] + lift_m], [0, yaw, 0])
            rows.append((pose, pose, half_m, colour, tag, FIRST_STATIC_INSTANCE + len(rows)))

        for side, spacing_m in ((-1, 24), (1, 30)) if self.drivable else ():
            for place in self.places(spacing_m, side * 16):
                colour = [draw(0.15, 0.5) for _ in "rgb"]
                add(*place, (draw(7, 10), draw(3, 4), draw(4, 10)), BUILDING, colour)
            for place in self.places(47, side * (KERB_M + 0.3), start_m=20 + 9 * side):
                if side > 0:
                    add(*place, (0.15, 0.15, 3), POLE, (0.5, 0.5, 0.55))
                else:
                    add(*place, (1, 1, 1.2), VEGETATION, (0.08, 0.25, 0.06), lift_m=3)
        return Boxes.of(rows)

    def opendrive(self):
        """OpenDRIVE's y and headings run the other way than CARLA's."""
        if not self.drivable:
            return ""
        roads = []
        for index, (x, y, yaw, length, curvature) in enumerate(self.roads):
            shape = f'<arc curvature="{-curvature}"/>' if curvature else "<line/>"
            roads.append(f"""<road name="Road {index}" length="{length}" id="{index}" junction="-1">
<link><predecessor elementType="road" elementId="{(index - 1) % 8}" contactPoint="end"/>
<successor elementType="road" elementId="{(index + 1) % 8}" contactPoint="start"/></link>
<type s="0" type="town"><speed max="25" unit="mph"/></type>
<planView><geometry s="0" x="{x}" y="{-y}" hdg="{-yaw}" length="{length}">{shape}</geometry></planView>
<elevationProfile><elevation s="0" a="{self.altitude_m}" b="0" c="0" d="0"/></elevationProfile>
<lanes><laneOffset s="0" a="0" b="0" c="0" d="0"/><laneSection s="0">
<left>{_lane(3)}{_lane(2)}{_lane(1)}</left>
<center><lane id="0" type="none" level="false">{_mark("solid", "none")}</lane></center>
<right>{_lane(-1)}{_lane(-2)}{_lane(-3)}</right>
</laneSection></lanes></road>""")
        return f"""<?xml version="1.0" encoding="UTF-8"?>
<OpenDRIVE><header revMajor="1" revMinor="4" name="{self.name}" version="1">
<geoReference><![CDATA[+proj=tmerc +lat_0=0 +lon_0=0 +k=1 +x_0=0 +y_0=0 +datum=WGS84 +units=m]]></geoReference>
</header>{"".join(roads)}</OpenDRIVE>"""


def _mark(kind, change):
    return f'<roadMark sOffset="0" type="{kind}" material="standard" color="white" width="0.15" laneChange="{change}"/>'


def _lane(number):
    kind, width_m = ("sidewalk", PAVEMENT_M - KERB_M) if abs(number) == 3 else ("driving", LANE_M)
    mark = _mark("broken", "both") if abs(number) == 1 else _mark("none", "none")
    return (
        f'<lane id="{number}" type="{kind}" level="false">'
        f'<link><predecessor id="{number}"/><successor id="{number}"/></link>'
        f'<width sOffset="0" a="{width_m}" b="0" c="0" d="0"/>{mark}</lane>'
    )
