from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simgen import Shard
from simgen.evaluation import has_corner_events, read_count_grid, subgrid_views
from tests.evaluation.scenes import WINDOW_US, count_field, write_clip


@given(st.tuples(*[st.integers(1, 17)] * 2), st.tuples(*[st.integers(2, 9)] * 2))
def test_a_subgrid_exists_where_its_even_places_are_cameras(rig, grid):
    rows, cols = (np.linspace(0, cameras - 1, views).round(9) for cameras, views in zip(rig, grid, strict=True))
    exists = min(rig) > 1 and all(place.is_integer() for place in (*rows, *cols))
    shard = SimpleNamespace(header=SimpleNamespace(rows=rig[0], cols=rig[1]))
    assert subgrid_views(shard, grid) == ([(u, v) for u in rows for v in cols] if exists else [])


def test_count_maps_are_read_as_a_grid(tmp_path):
    counts = count_field(5)[:3]
    shard = Shard(write_clip(tmp_path / "wide.h5", [counts]))
    assert np.array_equal(read_count_grid(shard, (0, WINDOW_US)), counts)
    assert np.array_equal(read_count_grid(shard, (0, WINDOW_US), (2, 3)), counts[::2, ::2])
    assert has_corner_events(shard)
    assert not has_corner_events(Shard(write_clip(tmp_path / "row.h5", [counts[:1]])))
