"""The street layout of each built-in map, in metres. Roads join where they cross, and loose ends are dropped."""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy  # It loads `interpolate` at first use, which most clips are spared.
import shapely

from simgen.worlds.modelling.polylines import resample, stations_m

Point = tuple[float, float]
GUTTER_M = 0.45


@dataclass(frozen=True)
class CrossSection:
    """The cross-section of a two-way street. Widths are those of one side, except for the median's."""

    speed_m_s: float
    lanes: int = 1
    lane_m: float = 3.4
    parking_m: float = 0.0
    shoulder_m: float = GUTTER_M
    median_m: float = 0.0
    pavement_m: float = 0.0
    """At 0, the street has a gravel verge instead."""
    painted: bool = True
    motorway: bool = False
    """Whether traffic is kept from crossing its median, even at junctions."""
    flyover: bool = False
    """Whether the street has a junction only where it first meets a motorway, and bridges it after that."""

    @property
    def lanes_edge_m(self) -> float:
        return self.median_m / 2 + self.lanes * self.lane_m

    @property
    def kerb_m(self) -> float:
        return self.lanes_edge_m + self.parking_m + self.shoulder_m

    def lane_offset_m(self, lane: int) -> float:
        """Return the distance from the middle of the street to that of a lane. Lane 0 is the innermost."""
        return self.median_m / 2 + (lane + 0.5) * self.lane_m


@dataclass(frozen=True)
class Road:
    street: CrossSection
    line_m: np.ndarray
    """The centre line (N, 2). A loop repeats its first point."""


@dataclass(frozen=True)
class Layout:
    roads: list[Road]
    crooked_m: float = 0.0
    """The standard deviation of a smooth random field that bends the whole layout."""
    bend_length_m: float = 260.0
    hills_m: float = 0.0
    """The standard deviation of the land's height."""
    slope: Point = (0.0, 0.0)
    tunnels_m: tuple[Point, ...] = ()
    """The street nearest to each point runs through a tunnel."""
    water: shapely.Geometry = field(default_factory=shapely.Polygon)
    yellow_centre: bool = False


def _curve(street: CrossSection, *points_m: Point) -> Road:
    known_m = np.array(points_m, float)
    along_m = stations_m(known_m)
    spline = scipy.interpolate.CubicSpline(
        along_m, known_m, bc_type="periodic" if points_m[0] == points_m[-1] else "natural"
    )
    return Road(street, spline(np.linspace(0, along_m[-1], int(along_m[-1]))))


def _loop(street: CrossSection, *points_m: Point) -> Road:
    return _curve(street, *points_m, points_m[0])


def _ring(street: CrossSection, half_x_m: float, half_y_m: float, radius_m: float, east_m: float = 0.0) -> Road:
    """Return a ring road in the shape of a rectangle with rounded corners."""
    core = shapely.box(radius_m - half_x_m, radius_m - half_y_m, half_x_m - radius_m, half_y_m - radius_m)
    return Road(street, resample(shapely.get_coordinates(core.buffer(radius_m, quad_segs=96))) + np.array([east_m, 0]))


def _east(street: CrossSection, y_m: float, start_m: float = -480, end_m: float = 480) -> Road:
    return _curve(street, (start_m, y_m), (end_m, y_m))


def _north(street: CrossSection, x_m: float, start_m: float = -480, end_m: float = 480) -> Road:
    return _curve(street, (x_m, start_m), (x_m, end_m))


def _pond(*points_m: Point) -> shapely.Geometry:
    """Return the area inside a smooth loop through the points."""
    return shapely.Polygon(_loop(ALLEY, *points_m).line_m[:-1:4])


AVENUE = CrossSection(10.5, lanes=2, lane_m=3.3, pavement_m=4.5)
CITY = CrossSection(10.0, parking_m=2.2, pavement_m=3.8)
BOULEVARD = CrossSection(12.0, lanes=2, lane_m=3.3, parking_m=2.2, median_m=4.5, pavement_m=5.5)
ALLEY = CrossSection(7.0, lane_m=3.1, shoulder_m=0.6, pavement_m=2.4, painted=False)
HIGH_STREET = CrossSection(9.0, lane_m=3.3, parking_m=2.2, pavement_m=3.2)
SIDE_STREET = CrossSection(8.5, lane_m=3.2, pavement_m=2.6)
RESIDENTIAL = CrossSection(8.5, lane_m=3.2, parking_m=2.2, pavement_m=2.6, painted=False)
WORKS = CrossSection(12.0, lane_m=3.9, parking_m=2.4, pavement_m=2.6)
HAUL = CrossSection(12.0, lane_m=4.0, pavement_m=2.6)
PARKWAY = CrossSection(10.0, lane_m=3.8, median_m=3.0, pavement_m=3.2)
COUNTRY = CrossSection(16.0, lane_m=3.3, shoulder_m=0.6)
TRACK = CrossSection(11.0, lane_m=3.1, painted=False)
DESERT = CrossSection(15.0, lane_m=3.6, shoulder_m=1.2)
MOTORWAY = CrossSection(25.0, lanes=2, lane_m=3.7, shoulder_m=2.6, median_m=4.0, motorway=True)
LINK = CrossSection(15.0, lane_m=3.7, shoulder_m=0.9)
BORE = CrossSection(14.0, lane_m=3.6, pavement_m=2.4)

# fmt: off
LAYOUTS = {
    "downtown": lambda: Layout(
        [_ring(CITY, 205, 180, 32), _east(AVENUE, -55), _east(CITY, 60), _north(CITY, -105), _north(AVENUE, 0),
         _north(CITY, 105)],
        yellow_centre=True),
    "old-town": lambda: Layout(
        [_loop(ALLEY, (-185, -20), (-140, -135), (-10, -175), (130, -150), (185, -20), (150, 125), (10, 175),
               (-135, 135)),
         _curve(ALLEY, (-230, -75), (-80, -45), (40, -70), (230, -60)),
         _curve(ALLEY, (-220, 85), (-90, 55), (30, 70), (220, 50)),
         _curve(ALLEY, (-95, -220), (-80, -45), (-95, 70)), _curve(ALLEY, (55, -220), (40, -70), (45, -50)),
         _curve(ALLEY, (-15, -80), (-20, 60), (-45, 220)), _curve(ALLEY, (110, -85), (100, 60), (85, 220))],
        crooked_m=4.0, bend_length_m=130, hills_m=1.0),
    "suburb": lambda: Layout(
        [_loop(RESIDENTIAL, (-240, 0), (-205, -160), (-70, -205), (50, -170), (200, -185), (250, -30), (205, 150),
               (70, 205), (-50, 170), (-190, 170)),
         _curve(SIDE_STREET, (-290, -10), (-130, 15), (0, -25), (130, 10), (300, -10)),
         _curve(RESIDENTIAL, (-110, -260), (-100, -110), (-130, 15), (-110, 110), (-125, 240)),
         _curve(RESIDENTIAL, (115, -240), (100, -100), (130, 10), (105, 110), (125, 250)),
         _curve(RESIDENTIAL, (-130, -100), (0, -105), (130, -90))],
        crooked_m=4.0, hills_m=1.2, yellow_centre=True),
    "industrial": lambda: Layout(
        [_ring(WORKS, 260, 195, 40), _east(HAUL, 20), _north(WORKS, -100), _north(HAUL, 60, -300, 30),
         _north(WORKS, 130, 10, 300), _east(HAUL, -95, 50, 300)]),
    "highway": lambda: Layout(
        [_ring(MOTORWAY, 320, 420, 230, east_m=-120), _east(replace(LINK, flyover=True), 0),
         _north(LINK, -120),
         _curve(LINK, (185, -150), (290, -148), (365, -90), (380, 0), (365, 90), (290, 148), (185, 150))],
        hills_m=1.5),
    "rural": lambda: Layout(
        [_loop(COUNTRY, (-370, -40), (-300, -290), (-60, -340), (150, -280), (340, -290), (385, -40), (300, 270),
               (60, 330), (-130, 280), (-320, 260)),
         _curve(TRACK, (-430, -60), (-220, -20), (-40, -70), (160, 10), (440, -20)),
         _curve(TRACK, (-70, -400), (-40, -220), (-60, -40)), _curve(TRACK, (100, -50), (60, 130), (90, 400))],
        crooked_m=6.0, hills_m=3.5),
    "tunnel": lambda: Layout(
        [_ring(BORE, 270, 230, 130), _curve(BORE, (-330, 10), (-130, -15), (130, 15), (330, -10)), _north(BORE, 0)],
        hills_m=1.0, tunnels_m=((-130, -15), (0, 130), (230, 190), (-230, -190), (130, 15))),
    "harbour": lambda: Layout(
        [_ring(HAUL, 255, 165, 36), _east(WORKS, 45), _north(WORKS, -140), _north(HAUL, -10),
         _north(WORKS, 130, 35, 300), _east(HAUL, -60, -300, 0)],
        water=shapely.box(-1500, -1700, 1500, -200).union(shapely.box(85, -210, 160, -30))),
    "village": lambda: Layout(
        [_loop(replace(ALLEY, speed_m_s=8.0), (-75, -5), (-45, -70), (40, -70), (80, 0), (40, 70), (-45, 65)),
         _loop(SIDE_STREET, (-230, 10), (-170, -150), (-10, -200), (170, -160), (225, 0), (160, 165), (0, 195),
               (-165, 160)),
         _curve(SIDE_STREET, (-55, -10), (-150, -30), (-280, -20)),
         _curve(SIDE_STREET, (60, 10), (150, 35), (270, 30)),
         _curve(ALLEY, (0, -60), (15, -135), (-5, -250)), _curve(ALLEY, (0, 55), (-20, 130), (-10, 250))],
        crooked_m=4.0, bend_length_m=170, hills_m=1.6),
    "forest": lambda: Layout(
        [_loop(replace(COUNTRY, speed_m_s=14.0), (-320, 0), (-270, -130), (-290, -260), (-140, -300), (-20, -230),
               (120, -300), (280, -240), (270, -100), (330, 30), (260, 150), (230, 290), (80, 290), (-30, 220),
               (-170, 290), (-290, 190)),
         _curve(TRACK, (-380, 20), (-210, 10), (-110, -50), (0, 0), (110, 60), (220, 10), (390, 20)),
         _curve(TRACK, (-20, -290), (-15, -170), (35, -90), (-12, 20))],
        crooked_m=4.0, hills_m=4.0),
    "boulevard": lambda: Layout(
        [_ring(replace(CITY, pavement_m=4.5), 240, 215, 70), _east(BOULEVARD, 0), _north(BOULEVARD, 0),
         _ring(CITY, 125, 112, 60)]),
    "estate": lambda: Layout(
        [_ring(replace(CITY, pavement_m=3.0), 235, 195, 75),
         _curve(PARKWAY, (-60, -250), (-75, -80), (-40, 70), (-60, 250)),
         _curve(RESIDENTIAL, (-290, 30), (-160, 40), (-30, 10)), _east(RESIDENTIAL, -75, -90, 300),
         _east(RESIDENTIAL, 85, -60, 300), _north(RESIDENTIAL, 100, -85, 95)],
        crooked_m=3.0, hills_m=0.8),
    "desert": lambda: Layout(
        [_ring(DESERT, 340, 215, 110), _east(replace(DESERT, lanes=2, speed_m_s=17.0), -10), _north(DESERT, -120),
         _north(DESERT, 130)],
        crooked_m=5.0, bend_length_m=600, hills_m=1.2, yellow_centre=True),
    "hillside": lambda: Layout(
        [_ring(SIDE_STREET, 215, 190, 55), _curve(HIGH_STREET, (-270, -75), (-90, -50), (80, -80), (270, -55)),
         _curve(SIDE_STREET, (-270, 55), (-80, 80), (90, 50), (270, 75)),
         _curve(SIDE_STREET, (-10, -240), (10, -130), (0, -50)),
         _curve(SIDE_STREET, (-115, -70), (-90, 20), (-100, 95)),
         _curve(SIDE_STREET, (115, -95), (95, -10), (110, 70)), _curve(SIDE_STREET, (0, 50), (15, 130), (-5, 240))],
        crooked_m=3.0, hills_m=1.0, slope=(0.015, 0.07)),
    "campus": lambda: Layout(
        [_loop(PARKWAY, (-255, 0), (-180, -160), (0, -205), (190, -155), (255, 10), (170, 165), (-10, 205),
               (-185, 150)),
         _ring(HIGH_STREET, 115, 90, 85), _curve(SIDE_STREET, (-70, -40), (-150, -95), (-230, -160)),
         _curve(SIDE_STREET, (70, -40), (160, -90), (240, -150)), _north(SIDE_STREET, 0, 70, 260),
         _north(SIDE_STREET, 0, -260, -70), _curve(SIDE_STREET, (-85, 25), (-170, 60), (-280, 90)),
         _curve(SIDE_STREET, (85, 25), (170, 65), (270, 110))],
        crooked_m=3.0, hills_m=0.8, water=_pond((-50, 0), (-25, -30), (30, -25), (52, 8), (10, 22), (-25, 30))),
    "market-town": lambda: Layout(
        [_ring(SIDE_STREET, 225, 160, 45), _curve(HIGH_STREET, (-270, -25), (-80, 10), (80, -10), (270, 25)),
         _north(RESIDENTIAL, -130, -20, 220), _north(SIDE_STREET, -45), _north(RESIDENTIAL, 45, -25, 220),
         _north(RESIDENTIAL, 130), _east(SIDE_STREET, -85, -270, -35)],
        crooked_m=5.0, bend_length_m=300, hills_m=1.0),
    "midtown": lambda: Layout(
        [_ring(CITY, 245, 215, 40), _curve(AVENUE, (-300, -165), (300, 165)), _north(CITY, -110), _north(CITY, 110),
         _east(CITY, 90, -300, -100), _east(CITY, -90, 100, 300),
         _curve(replace(AVENUE, lanes=1, median_m=2.5, lane_m=3.8), (-60, 260), (60, -260))],
        yellow_centre=True),
    "lakeside": lambda: Layout(
        [_loop(SIDE_STREET, (-175, 0), (-125, -110), (10, -130), (145, -100), (185, 10), (120, 115), (-10, 120),
               (-130, 105)),
         _loop(replace(SIDE_STREET, speed_m_s=11.0), (-280, 0), (-210, -195), (0, -245), (220, -190), (285, 10),
               (200, 205), (0, 235), (-205, 195)),
         _curve(SIDE_STREET, (-85, -150), (-50, 0), (-35, 150)),
         _curve(RESIDENTIAL, (-130, -65), (-200, -100), (-290, -135)),
         _curve(RESIDENTIAL, (-105, 85), (-150, 150), (-195, 230)),
         _curve(RESIDENTIAL, (100, 95), (150, 160), (190, 240)),
         _curve(RESIDENTIAL, (140, -60), (210, -95), (290, -130))],
        water=_pond((-145, 0), (-105, -80), (-30, -100), (-14, -135), (-25, -200), (-12, -270), (-60, -350), (20, -400),
                    (70, -340), (22, -270), (10, -200), (22, -135), (45, -98), (125, -70), (152, 10), (100, 85),
                    (-10, 85), (-110, 75))),
}
# fmt: on
