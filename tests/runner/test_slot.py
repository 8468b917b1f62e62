"""A kind of slot that simgen has never heard of makes a data set, through the interface alone."""

from contextlib import nullcontext
from pkgutil import resolve_name

import pytest

import simgen
from simgen import generate
from simgen.dataset.verify import verify
from simgen.errors import UnavailableError
from simgen.runner.slot import JobProgress, Slot, SlotPool
from tests.runner.support.command_runs import arrays
from tests.runner.support.fake_world import wait_for


class Bench(Slot):
    """Works on the runner's own thread. Its first ``trips`` jobs trip a fuse, and it has spare ``fuses``."""

    kind, keeps_state = "bench", True

    def __init__(self, name, trips=0, fuses=0, is_faulty=False):
        self.name, self.trips, self.fuses, self.is_faulty, self.calls = name, trips, fuses, is_faulty, []

    def check(self, job, on_report):
        self.calls.append("check")
        if self.is_faulty:
            raise simgen.SimgenError(f"{self.name} wobbles")

    def run(self, function, job, log, on_report):
        self.calls.append(job.clip.name)
        if self.trips:
            self.trips -= 1
            raise simgen.SimgenError("it went dark")
        return resolve_name(function)(job, lambda done, cost: on_report(JobProgress(self.name, done, cost)))

    def explain(self, error):
        return UnavailableError(f"{self.name} has tripped its fuse")

    def recover(self, wait):
        self.calls.append("recover")
        if not self.fuses:
            raise simgen.SimgenError(f"{self.name} has no spare fuse")
        self.fuses -= 1


class Workshop(SlotPool):
    def __init__(self, world, benches):
        super().__init__(world)
        self.benches = benches

    def start(self, requirements):
        return self.benches[: requirements.workers]


@pytest.fixture
def run_on(tiny, world, out, monkeypatch):
    def run(*benches):
        with monkeypatch.context() as patch:
            patch.setattr(generate, "open_pool", lambda *_: nullcontext(Workshop(world, benches)))
            simgen.run(tiny(), out)

    monkeypatch.setattr("simgen.runner.supervisor._SIGNAL_GRACE_S", 0)
    return run


def test_it_is_checked_recovers_and_makes_the_same_data_as_the_cores(
    run_on, tiny, world, out, tmp_path, forked, capsys
):
    run_on(bench := Bench("the oak bench", trips=1, fuses=1))
    assert bench.calls == ["check", "north-00", "recover", "south-00", "north-00"] and not forked
    printed = capsys.readouterr()
    assert "on the oak bench" in printed.out
    assert "north-00: will be tried again: the oak bench has tripped its fuse" in printed.err
    simgen.run(tiny(), tmp_path / "cores", world=world)
    assert verify(out) == [] and arrays(out) == arrays(tmp_path / "cores")


def test_the_run_ends_with_its_last_slot_and_resumes_on_another(run_on, out):
    with pytest.raises(simgen.SimgenError, match="no bench is left, since the oak bench has no spare fuse"):
        run_on(Bench("the oak bench", trips=9))
    run_on(Bench("the oak bench", trips=9), Bench("the pine bench"))
    assert verify(out) == []


def test_a_failed_check_stops_the_run_before_anything_is_written(run_on, out):
    with pytest.raises(simgen.SimgenError, match="the pine bench wobbles"):
        run_on(Bench("the oak bench"), Bench("the pine bench", is_faulty=True))
    assert not out.exists()


def test_a_failed_check_cancels_a_slower_one_at_once(run_on):
    slow = Bench("the oak bench")
    slow.check = lambda job, on_report: wait_for(lambda: on_report(JobProgress()), patience_s=10)
    with pytest.raises(simgen.SimgenError, match="the pine bench wobbles"):
        run_on(slow, Bench("the pine bench", is_faulty=True))
