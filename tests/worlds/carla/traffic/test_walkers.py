import numpy as np
import pytest

carla = pytest.importorskip("carla")

from simgen.worlds.carla.traffic import walkers  # noqa: E402


@pytest.mark.reference
@pytest.mark.parametrize(("name", "share"), [("Town01", 0.5), ("Town03", 0.5), ("Town04", 0.1)])
def test_real_towns_have_unbroken_pavements_to_walk_on(reference_data, name, share):
    """Town04 is mostly motorway, which has none."""
    town = carla.Map(name, (reference_data / "xodr" / f"{name}.xodr").read_text())
    places = [waypoint.transform.location for waypoint in town.generate_waypoints(40) if not waypoint.is_junction]
    paths_m = [path for place in places[::4] if len(path := walkers.pavement_beside(town, place, 0.25)) > 3]
    assert len(paths_m) > share * len(places[::4])
    for path_m in paths_m:
        assert np.linalg.norm(np.diff(path_m, axis=0), axis=1).max() < 6
        assert town.get_waypoint(carla.Location(*path_m[len(path_m) // 2]), project_to_road=False) is None
