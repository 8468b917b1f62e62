import numpy as np
import pytest

from simgen.worlds.carla.errors import ClipError

pytest.importorskip("carla")

from simgen.worlds.carla.cameras import dvs


def test_event_times_go_from_the_episodes_nanoseconds_to_the_steps_microseconds():
    tick_ns = 3_600_123_456_789
    records = np.array([(1, 2, tick_ns + ns, 1) for ns in (-5_000_001, -2_500_000, -1, 0)], dvs.RECORD)
    events = dvs.to_events(records, tick_ns / 1e9, 10_000, 15_000)
    records["x"] = 0
    assert (events.t.tolist(), events.x.tolist()) == ([10_000, 12_500, 14_999, 14_999], [1] * 4)
    records["t_ns"] //= 1000
    with pytest.raises(ClipError, match="for the step from 10000 to 15000 us"):
        dvs.to_events(records, tick_ns / 1e9, 10_000, 15_000)
