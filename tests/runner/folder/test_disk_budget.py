"""A run stops before the disk is full, and loses as little work as it can."""

import pickle
import threading

import pytest

import simgen
from simgen import machine
from simgen.runner.record import record_clip
from simgen.runner.slot import JobProgress
from simgen.runner.workers import worker_slot
from simgen.runner.workers.process import Finished
from tests.runner.support.command_runs import is_alive, names

pytestmark = pytest.mark.usefixtures("forked")


def test_a_clip_that_will_not_fit_is_not_started(tiny, world, out, monkeypatch):
    monkeypatch.setattr(machine, "usable_disk_bytes", lambda folder: 0 if names(out, "*.h5") else 10**9)
    with pytest.raises(simgen.SimgenError, match="1 of 2 clips not made: stopped before the disk was full"):
        simgen.run(tiny(), out, workers=1, world=world)
    assert names(world.notes, "*") == ["north-00"]


@pytest.mark.parametrize(
    ("first", "why"), [("stall", "stopped before the disk was full"), ("quota", r".*quota-00\.h5: cannot be written")]
)
def test_a_disk_that_fills_within_a_clip_stops_the_run(tiny, world, out, monkeypatch, first, why):
    monkeypatch.setattr(machine, "usable_disk_bytes", lambda folder: 0 if names(world.notes, "stalled") else 10**9)
    with pytest.raises(simgen.SimgenError, match=f"2 of 2 clips not made: {why}"):
        simgen.run(tiny(), out, maps=[first, "north"], workers=1, world=world)
    assert names(out, "*.h5*") == []
    assert not is_alive(world.openings(f"{first}-00")[0]["pid"])


def test_a_filling_disk_costs_the_least_advanced_clip_alone(tiny, world, out, monkeypatch):
    gate, shares = threading.Barrier(2, timeout=60), {"north-00": 0.9, "south-00": 0.2}
    full, looked, freed = threading.Event(), threading.Event(), threading.Event()

    def make(call):
        job = pickle.loads(call.job)
        report = JobProgress("here", shares[job.clip.name])
        yield report
        gate.wait()
        full.set()
        if job.clip.map == "south":
            looked.wait(60)
        try:
            yield report
        except GeneratorExit:
            freed.set()
            raise
        finally:
            looked.set()
        freed.wait(60)
        yield Finished(record_clip(job))

    monkeypatch.setattr(worker_slot, "run_worker", make)
    monkeypatch.setattr(machine, "usable_disk_bytes", lambda folder: 0 if full.is_set() else 10**9)
    with pytest.raises(simgen.SimgenError, match="1 of 2 clips not made: stopped before the disk was full"):
        simgen.run(tiny(), out, workers=2, world=world)
    assert names(out, "*.h5") == ["north-00.h5"]
