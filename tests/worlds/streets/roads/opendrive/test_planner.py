import hashlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.special import fresnel

from simgen.child_process import run_in_subprocess
from simgen.errors import InputError
from simgen.semantics import Semantic
from simgen.worlds.interface import MapInfo
from simgen.worlds.streets.roads.build import build_ground, build_network
from simgen.worlds.streets.roads.opendrive.planner import plan_file
from tests.worlds.streets.roads import ray_casting

carla = pytest.importorskip("carla")

STREET = {1: ("driving", 3.5), -1: ("driving", 3.5)}


def section(lanes=STREET, s=0):
    def side(tag, chosen):
        return f"<{tag}>{''.join(lane(number, *lanes[number]) for number in chosen)}</{tag}>"

    def lane(number, kind, width, widening=0):
        links = f'<link><predecessor id="{number}"/><successor id="{number}"/></link>'
        return f'<lane id="{number}" type="{kind}">{links}<width sOffset="0" a="{width}" b="{widening}"/></lane>'

    centre = '<center><lane id="0" type="none"><roadMark sOffset="0" type="solid" color="yellow"/></lane></center>'
    left, right = side("left", [n for n in lanes if n > 0]), side("right", [n for n in lanes if n < 0])
    return f'<laneSection s="{s}">{left}{centre}{right}</laneSection>'


def road(name="1", x=0, y=0, hdg=0, length=60, shape="<line/>", lanes=None, more="", attributes='junction="-1"'):
    return (
        f'<road id="{name}" length="{length}" {attributes}>\n{more}\n<planView>'
        f'<geometry s="0" x="{x}" y="{y}" hdg="{hdg}" length="{length}">{shape}</geometry></planView>\n'
        f"<lanes>{lanes or section()}</lanes></road>"
    )


def document(*roads):
    return '<?xml version="1.0" encoding="UTF-8"?>\n<OpenDRIVE>\n<header/>\n' + "\n".join(roads) + "</OpenDRIVE>"


def elevation(a, b=0):
    return f'<elevationProfile><elevation s="0" a="{a}" b="{b}" c="0" d="0"/></elevationProfile>'


@pytest.fixture
def town(tmp_path):
    def write(*roads):
        path = tmp_path / "town.xodr"
        path.write_text(document(*roads))
        return MapInfo("town", "train", "", path)

    return write


@pytest.mark.parametrize(("rule", "side"), [("RHT", -1), ("LHT", 1)])
def test_lanes_keep_the_files_coordinates_and_its_side_of_the_road(town, rule, side):
    lanes = build_network(town(road(x=10, y=30, more=elevation(5, 0.1), attributes=f'rule="{rule}"'))).lanes
    east, west = sorted(lanes, key=lambda lane: lane.centre_m[0, 0])
    np.testing.assert_allclose(
        east.centre_m[[0, -1]], [[10, 30 + 1.75 * side, 5], [70, 30 + 1.75 * side, 11]], atol=1e-3
    )
    np.testing.assert_allclose(
        west.centre_m[[0, -1]], [[70, 30 - 1.75 * side, 11], [10, 30 - 1.75 * side, 5]], atol=1e-3
    )
    assert east.successors == west.successors == ()


@pytest.mark.parametrize("shape", ['<arc curvature="0.02"/>', '<spiral curvStart="0.02" curvEnd="0.02"/>'])
def test_a_banked_bend_is_a_cone(town, shape):
    banking = '<lateralProfile><superelevation s="0" a="-0.1"/></lateralProfile>'
    ground = build_ground(info := town(road(y=-50, length=120, shape=shape, more=banking + elevation(700))))
    network = build_network(info)
    for lane, outward_m in zip(network.lanes, (-1.75, 1.75), strict=True):
        np.testing.assert_allclose(np.hypot(*lane.centre_m[:, :2].T), 50 + outward_m * np.cos(0.1), atol=0.004)
        np.testing.assert_allclose(lane.centre_m[:, 2], 700 + outward_m * np.sin(0.1), atol=1e-6)
    ray_casting.assert_drivable(ground, network)
    ray_casting.assert_closed(ground.mesh, network.lanes[0].centre_m[20] + [0, 0, 1.6])


def test_a_spiral_and_a_parabola_end_where_they_should(town):
    middle = '<laneOffset s="0" a="1.75"/>' + section({-1: ("driving", 3.5)})
    parabola = '<paramPoly3 aU="0" bU="40" cU="0" dU="0" aV="0" bV="0" cV="10" dV="0" pRange="normalized"/>'
    spiral = road(shape='<spiral curvStart="0" curvEnd="0.03"/>', lanes=middle)
    length_m = 20 * np.sqrt(1.25) + 40 * np.arcsinh(0.5)
    lanes = build_network(town(spiral, road("2", y=100, length=length_m, shape=parabola, lanes=middle))).lanes
    scale_m = np.sqrt(np.pi * 60 / 0.03)
    np.testing.assert_allclose(lanes[0].centre_m[-1, 1::-1], scale_m * np.array(fresnel(60 / scale_m)), atol=1e-3)
    np.testing.assert_allclose(lanes[1].centre_m[-1, :2], [40, 110], atol=0.01)


def test_records_hold_in_the_order_of_their_starts_and_then_of_the_file(town):
    def records(form, first, overruled, later, flat):
        """The second is overruled by the third, which starts with it but for rounding."""
        starts_m = (0, 20.00000001, 20, 40)
        return [form.format(s=s, v=value) for s, value in zip(starts_m, (first, overruled, later, flat), strict=True)]

    def plan(arrange):
        def cubic(tag, key, start, slope):
            values = f'a="{start}"', f'a="{start}"', f'a="{start}" b="{slope}"', f'a="{start + 20 * slope}"'
            return arrange(records(f'<{tag} {key}="{{s}}" {{v}}/>', *values))

        marks = arrange(records('<roadMark sOffset="{s}" type="{v}"/>', "none", "broken", "solid", "none"))
        lane = f'<lane id="-1" type="driving">{cubic("width", "sOffset", 3, 0.05)}{marks}</lane>'
        kinds = arrange(records('<type s="{s}"><speed max="{v}"/></type>', 5, 6, 7, 8))
        shapes = arrange(
            records('<geometry s="{s}" x="{s}" y="{v}" hdg="0" length="20"><line/></geometry>', 0, 9, 0, 0)
        )
        return plan_file(
            town(
                f'<road id="1" length="60">{kinds}<planView>{shapes}</planView>'
                f"<elevationProfile>{cubic('elevation', 's', 0, 0.1)}</elevationProfile>"
                f"<lateralProfile>{cubic('superelevation', 's', 0, 0.002)}</lateralProfile>"
                f'<lanes>{cubic("laneOffset", "s", 0, 0.05)}<laneSection s="0"><right>{lane}</right></laneSection>'
                "</lanes></road>"
            ).xodr
        )

    for arrange in "".join, lambda parts: "".join(parts[n] for n in (3, 1, 2, 0)):
        (lane,), (stripe,) = (found := plan(arrange)).lanes, found.stripes
        halfway = [np.interp(30, lane.centre_m[:, 0], values) for values in (*lane.centre_m.T[1:], lane.width_m)]
        np.testing.assert_allclose(halfway, [0.5 - 1.75, 1 - 1.25 * 0.02, 3.5], atol=0.002)
        np.testing.assert_allclose(stripe.line_m[[0, -1], 0], [20, 40], atol=0.01)
        assert (lane.speed_limit_m_s, stripe.dashed) == (7, False)


def test_the_later_of_two_sections_that_start_together_holds(town):
    lanes = section({-1: ("driving", 3)}, s=0.00000001) + section({-1: ("driving", 4)})
    (lane,) = plan_file(town(road(lanes=lanes)).xodr).lanes
    np.testing.assert_allclose(lane.width_m, 4)


def test_a_file_far_from_the_origin_loses_no_precision(town):
    info = town(road(x=691_234.567, y=5_334_321.123))
    network = build_network(info)
    np.testing.assert_allclose(
        network.lanes[1].centre_m[0, :2] + network.origin_m, [691_234.567, 5_334_319.373], atol=1e-3, rtol=0
    )
    ray_casting.assert_drivable(build_ground(info), network)


def test_very_short_lanes_are_bridged_and_limits_are_passed_on(town):
    def links(before, after):
        ends = (("predecessor", before, "end"), ("successor", after, "start"))
        return (
            "<link>"
            + "".join(f'<{a} elementType="road" elementId="{b}" contactPoint="{c}"/>' for a, b, c in ends if b)
            + "</link>"
        )

    limit = '<type s="0" type="rural"><speed max="72" unit="km/h"/></type>'
    sections = section() + section(s=30) + section(s=30.000001)
    info = town(
        road("a", lanes=sections, more=links(None, "b") + limit),
        road("b", x=60, length=0.001, more=links("a", "c")),
        road("c", x=60.001, more=links("b", None)),
    )
    network = build_network(info)
    lane = next(lane for lane in network.lanes if abs(lane.centre_m[0, 0]) < 0.01)
    for _ in range(2):
        (index,) = lane.successors
        lane = network.lanes[index]
    assert lane.successors == () and lane.speed_limit_m_s == pytest.approx(20)
    assert lane.centre_m[-1, 0] == pytest.approx(120.001, abs=1e-3)
    ray_casting.assert_continuous(network, 1e-3)
    ray_casting.assert_drivable(build_ground(info), network)


def test_a_street_has_its_parking_and_its_raised_pavement(town):
    ground = build_ground(
        town(road(lanes=section(STREET | {-2: ("parking", 2.5), -3: ("sidewalk", 3), 2: ("shoulder", 1)})))
    )
    for point_m, semantic in (
        ([30, -7.5, 0.13], Semantic.SIDEWALK),
        ([30, 4, 0], Semantic.ROAD),
        ([31, 0, 0.01], Semantic.ROAD_LINE),
        ([30, 5, 0.13], Semantic.TERRAIN),
    ):
        assert np.all(ray_casting.on(ground.mesh, np.array([point_m], float), [semantic], 0.002))
    assert len(ground.parking) == 6
    np.testing.assert_allclose(ground.parking[:, :3, :3] - np.eye(3), 0, atol=1e-4)
    np.testing.assert_allclose(ground.parking[:, 1, 3], -4.75, atol=1e-3)
    assert {side.pavement_width_m for side in ground.roadsides} == {0, 3}


def test_roads_cross_on_three_levels(town):
    roads = [road(str(n), -80 * np.cos(n), -80 * np.sin(n), n, 160, more=elevation(7 * n)) for n in range(3)]
    ground = build_ground(info := town(*roads))
    ray_casting.assert_drivable(ground, build_network(info))
    _, rise_m, semantic = ray_casting.plumb(ground.mesh, np.array([[0.3, 0.9, 0.0]]))
    np.testing.assert_allclose(np.sort(rise_m[semantic == Semantic.ROAD]), [0, 7, 14], atol=1e-3)
    np.testing.assert_allclose(np.sort(rise_m[semantic == Semantic.BRIDGE]), [6, 13], atol=1e-3)
    ray_casting.assert_closed(ground.mesh, np.array([-30, 1, 1.6]))


@settings(max_examples=8)
@given(st.floats(0.5, 200), st.floats(-0.08, 0.08), st.floats(-0.12, 0.12), st.floats(0, 6), st.floats(0, 4))
def test_any_one_road_can_be_driven(tmp_path_factory, length_m, curvature, grade, heading, pavement_m):
    path = tmp_path_factory.mktemp("road") / "road.xodr"
    curvature = np.clip(curvature, -5 / length_m, 5 / length_m)
    lanes, shape = section(STREET | {-2: ("sidewalk", pavement_m)}), f'<arc curvature="{curvature}"/>'
    path.write_text(document(road("1", 5, 9, heading, length_m, shape, lanes, elevation(-3, grade))))
    info = MapInfo("road", "train", "", path)
    ray_casting.assert_drivable(build_ground(info), build_network(info))


def test_a_file_saved_on_windows_reads_the_same(town):
    info = town(road(shape='<arc curvature="1e-2"/>'))
    clean = ray_casting.lane_points_m(build_network(info))
    info.xodr.write_bytes(b"\xef\xbb\xbf" + info.xodr.read_bytes().replace(b"\n", b"\r\n"))
    assert np.array_equal(ray_casting.lane_points_m(build_network(info)), clean)


BAD_FILES = {
    "is empty": "",
    "not valid XML": document(road())[:-30],
    "not <OpenDRIVE>": "<html/>",
    "no roads": "<OpenDRIVE/>",
    "no geometry": document('<road id="1" length="5"/>'),
    "no known shape": document(road(shape="")),
    "no finite number for hdg": document(road(hdg="nan")),
    "no finite number for x": document(road(x="1,5")),
    "negative length": document(road(length=-4)),
    "limit is 100 km": document(road(length=1e12)),
    "limit is 8 km": document(road(), road("2", y=9000)),
    "200 m sideways": document(road(lanes=section({-1: ("driving", 3, 1e308)}))),
    "no driving lanes": document(road(lanes=section({-1: ("sidewalk", 2)}))),
    "only <width>": document(road()).replace("<width", "<border"),
    "longer than its geometry": document(road()).replace('length="60"', 'length="90"', 1),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gets_one_line_and_no_other_output(tmp_path, capfd, cause):
    path = tmp_path / "bad.xodr"
    path.write_text(BAD_FILES[cause])
    with pytest.raises(InputError, match=rf"\A.*bad\.xodr.*{cause}.*\Z"):
        plan_file(path)
    assert capfd.readouterr() == ("", "")


def test_missing_huge_and_changed_files_are_refused(town, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        plan_file(tmp_path / "absent.xodr")
    with pytest.raises(InputError, match="not a file"):
        plan_file(tmp_path)
    path = town(road()).xodr
    with pytest.raises(InputError, match="has changed"):
        build_network(MapInfo("town", "train", "", path, hashlib.sha256(b"other").hexdigest()))
    with path.open("ab") as file:
        file.truncate(50_000_001)
    with pytest.raises(InputError, match="limit is 50 MB"):
        plan_file(path)


@pytest.mark.parametrize(
    ("start", "repeated", "count", "cause"),
    [
        ("<OpenDRIVE>", "<a/>", 600_000, "limit of 600,000 tags"),
        ("<OpenDRIVE>", '<a b="" c="" d="" e="" f=""/>', 200_001, "1,000,000 attributes"),
        ('<!DOCTYPE OpenDRIVE [<!ENTITY e "<a/><a/>">]><OpenDRIVE>', "&e;", 2, "DOCTYPE defines entities"),
    ],
)
def test_a_file_that_would_fill_the_memory_is_refused_before_it_does(tmp_path, start, repeated, count, cause):
    (path := tmp_path / "a.xodr").write_text(f"{start}{repeated * count}</OpenDRIVE>")
    with pytest.raises(InputError, match=cause):
        plan_file(path)


def test_too_many_lanes_are_refused(tmp_path):
    lanes = "".join(f'<lane id="{-number}" type="driving"/>' for number in range(1, 1001))
    (path := tmp_path / "a.xodr").write_text(
        '<OpenDRIVE><road length="3000"><planView><geometry x="0" y="0" length="3000"/></planView>'
        f'<lanes><laneSection s="0"><right>{lanes}</right></laneSection></lanes></road></OpenDRIVE>'
    )
    with pytest.raises(InputError, match="3001 km of lanes"):
        plan_file(path)


def test_a_missing_or_crashing_library_gets_one_line(town, monkeypatch):
    def crash(*_, timeout_s):
        run_in_subprocess("os:_exit", 11, timeout_s=timeout_s)

    path = town(road()).xodr
    monkeypatch.setattr("simgen.worlds.streets.roads.opendrive.reader.run_in_subprocess", crash)
    with pytest.raises(InputError, match="carla library failed"):
        plan_file(path)
    monkeypatch.setattr("simgen.extras.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install --editable .*\[carla\]"):
        plan_file(path)


@pytest.mark.reference
@pytest.mark.parametrize("name", ["Town01", "Town03", "Town04"])
def test_reference_towns_agree_with_carlas_own_waypoints(reference_data, map_cache, name):
    path = reference_data / "xodr" / f"{name}.xodr"
    ground, network = map_cache.ground(path), build_network(MapInfo(name, "train", "", path))
    ray_casting.assert_drivable(ground, ground.network)
    # Lanes that cross in Town03's sloping junctions disagree by 0.4 m in height, and one surface must serve both.
    fitted_m = np.abs(ray_casting.lane_points_m(ground.network) - ray_casting.lane_points_m(network))
    assert fitted_m[:, :2].max() == 0 and np.quantile(fitted_m[:, 2], 0.9) < 0.01 and fitted_m.max() < 0.45
    ray_casting.assert_continuous(network, sharpest_rad=0.5)
    starts_m = np.vstack([lane.centre_m[:-1] for lane in network.lanes])
    steps_m = np.vstack([np.diff(lane.centre_m, axis=0) for lane in network.lanes])
    ways = steps_m / np.linalg.norm(steps_m, axis=1, keepdims=True)
    waypoints = carla.Map(name, path.read_text()).generate_waypoints(2.0)
    waypoints = [w for w in waypoints if w.next(0.3) or w.previous(0.3)]
    theirs_m, their_ways = (
        np.array([[each.x, -each.y, each.z] for each in vectors])
        for vectors in (
            [w.transform.location for w in waypoints],
            [w.transform.get_forward_vector() for w in waypoints],
        )
    )
    near = KDTree(starts_m + steps_m / 2).query(theirs_m, k=12)[1]
    offsets_m = theirs_m[:, None] - starts_m[near]
    misses_m = offsets_m - (offsets_m * ways[near]).sum(axis=2, keepdims=True) * ways[near]
    misses_m[(ways[near] * their_ways[:, None]).sum(axis=2) < 0.9] = np.inf
    misses_m = np.linalg.norm(misses_m, axis=2).min(axis=1)
    assert np.quantile(misses_m, 0.99) < 0.03 and misses_m.max() < 0.2
    dead_ends = sum(not lane.successors for lane in network.lanes)
    assert dead_ends == len({(w.road_id, w.lane_id) for w in waypoints if w.next(0.3) and not w.next(2.5)})
    points_m = ray_casting.lane_points_m(network)
    for index in (points_m[:, 2].argmax(), np.abs(points_m).sum(axis=1).argmin()):
        ray_casting.assert_closed(ground.mesh, points_m[index] + [0.01, 0.02, 1.6], rays=300)
