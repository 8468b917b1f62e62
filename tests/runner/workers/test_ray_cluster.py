"""Waiting for a node. A real cluster cannot be left without one here, since its head is the run's own node."""

from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

import simgen
from simgen.runner.workers import ray_cluster
from simgen.slots import options


@pytest.mark.parametrize("left", [{"Alive": False}, {"Resources": {"CPU": 1, "memory": 1000}}])
def test_a_run_waits_for_a_busy_node_but_ends_when_none_could_take_a_clip(tiny, world, out, monkeypatch, left):
    node = {"NodeID": "a", "NodeManagerHostname": "a", "Alive": True, "Resources": {"CPU": 1, "memory": 1e10}}
    clock, lost_at_s = SimpleNamespace(now_s=0, monotonic=lambda: clock.now_s), 3600

    def wait(streams, timeout):
        clock.now_s += 60
        assert clock.now_s < 2 * lost_at_s
        return [], streams

    errors = SimpleNamespace(RayError=ArithmeticError, RayTaskError=ZeroDivisionError)
    ray = MagicMock(wait=wait, exceptions=errors, get=lambda *_, **__: None)
    ray.nodes = lambda: [node if clock.now_s <= lost_at_s else node | left]
    monkeypatch.setattr(ray_cluster, "time", clock)
    monkeypatch.setattr(options, "connect", lambda address: nullcontext(ray_cluster.Cluster(ray)))
    with pytest.raises(simgen.SimgenError, match=r"2 of 2 clips not made: no Ray node is left .*again resumes"):
        simgen.run(tiny(), out, ray="auto", world=world)
    assert clock.now_s == lost_at_s + 660 and ray.cancel.call_count == 1
