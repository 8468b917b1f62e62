"""What a dry run and a real run foretell, on slots that report made-up costs."""

import tempfile
import threading
from contextlib import nullcontext
from functools import partial

import pytest

import simgen
from simgen import generate, machine
from simgen.runner.plan import forecast as forecasting
from simgen.runner.plan.cost import Cost
from simgen.runner.plan.forecast import Forecast
from simgen.runner.plan.run_plan import plan_run
from simgen.runner.record import record_clip
from simgen.runner.slot import DiskFullError, JobCancelledError, JobProgress, Slot, SlotPool
from tests.runner.support.command_runs import names

HOURS_AND_GIGABYTES = Cost(seconds=4 * 3600, disk_bytes=10e9, memory_bytes=1.2e9)


class StatedSlot(Slot):
    """Says that every clip has this cost, once all the ``together`` have begun."""

    def __init__(self, cost, together):
        self.cost, self.together, self.clips = cost, together, []

    def run(self, function, job, log, on_report):
        self.clips.append(job.clip.name)
        if len(self.clips) == 1:
            self.together.wait(60)
        if function.endswith("sample_clip"):
            return self.cost
        on_report(JobProgress("here", 0.01, self.cost))
        if len(self.clips) == 1:
            self.together.wait(60)
        return record_clip(job)


class StatedPool(SlotPool):
    def __init__(self, world, cost, count):
        super().__init__(world)
        together = threading.Barrier(count)
        self.slots = [StatedSlot(cost, together) for _ in range(count)]

    def start(self, requirements):
        return self.slots


@pytest.fixture
def run(tiny, world, out, monkeypatch):
    def run(cost, *, slots=1, regions=9, free_bytes=lambda: 1e12, **options):
        pool = StatedPool(world, cost, slots)
        monkeypatch.setattr(generate, "open_pool", lambda *_: nullcontext(pool))
        monkeypatch.setattr(machine, "usable_disk_bytes", lambda folder: free_bytes())
        simgen.run(tiny({"regions": regions}), out, **options)
        return sorted(name for slot in pool.slots for name in slot.clips)

    return run


def test_untimed_clips_cost_the_mean_and_the_last_runs_alone(tiny, world, out):
    forecast = Forecast(plan_run(tiny({"regions": 2}), StatedPool(world, None, 2), out))
    assert forecast.clips_per_s() == forecast.mean_cost().disk_bytes == 0
    forecast.timed |= {"north-00": Cost(10, 100, 0), "south-00": Cost(4, 20, 0)}
    assert forecast.finishing_times_s() == [4, 10, 11, 17]
    assert forecast.total_bytes() == [100, 120, 180, 240]
    assert forecast.clips_per_s() == 2 / 7


def test_a_dry_run_of_days_that_does_not_fit_says_what_will(run, out, capsys):
    sampled = run(HOURS_AND_GIGABYTES, slots=2, free_bytes=lambda: 35e9, dry_run=True)
    assert sampled == ["north-00", "north-01", "south-00", "south-01"] and not out.exists()
    printed = capsys.readouterr().out
    for words in (
        "the first seconds of 4 clips (north-00, south-00, north-01, south-01)",
        "time:     about 36 hours",
        "disk:     about 180.0 GB of 35.0 GB available",
        "memory:   about 1.2 GB a worker",
        "about 12 of 18 clips will be done in the first",
        "room for about 3 of 18",
        "lfe-mini",
    ):
        assert words in printed


def test_a_sample_uses_every_slot_but_stops_when_its_time_is_up(run, monkeypatch):
    assert len(run(HOURS_AND_GIGABYTES, slots=6, dry_run=True)) == 6
    assert not run(HOURS_AND_GIGABYTES, dry_run=True, quiet=True)
    monkeypatch.setattr(forecasting, "_SAMPLING_S", -1)
    assert run(HOURS_AND_GIGABYTES, dry_run=True) == ["north-00"]


def test_a_sample_is_spread_over_the_maps(run, tmp_path):
    towns = [tmp_path / f"{number:02}.xodr" for number in range(16)]
    for town in towns:
        town.write_text(town.name)
    assert run(HOURS_AND_GIGABYTES, maps=towns, dry_run=True) == ["02-00", "06-00", "10-00", "14-00"]


@pytest.mark.parametrize(("cost", "times"), [(HOURS_AND_GIGABYTES, 1), (Cost(10, 1e6, 1e9), 0)])
def test_a_real_run_takes_no_sample_and_prints_its_forecast_once_unless_it_is_short(run, capsys, cost, times):
    assert run(cost, regions=1) == ["north-00", "south-00"]
    assert capsys.readouterr().err.count("time:     about 8.0 hours") == times


def test_of_the_first_clips_those_that_turn_out_not_to_fit_stop_at_once(run, out, monkeypatch):
    real = StatedSlot.run

    def run_and_release(slot, *arguments):
        try:
            return real(slot, *arguments)
        except JobCancelledError:
            slot.together.wait(60)
            raise

    monkeypatch.setattr(StatedSlot, "run", run_and_release)
    with pytest.raises(simgen.SimgenError, match="16 of 18 clips not made: stopped before the disk was full"):
        run(HOURS_AND_GIGABYTES, slots=3, free_bytes=lambda: 25e9 - 10e9 * len(names(out, "*.h5")))
    assert len(names(out, "*.h5")) == 2


def test_a_run_with_no_room_for_one_clip_says_so_and_stops_at_its_first_projection(run, out, capsys):
    with pytest.raises(simgen.SimgenError, match="18 of 18 clips not made: stopped before the disk was full"):
        run(HOURS_AND_GIGABYTES, free_bytes=lambda: 5e9)
    assert "room for about 0 of 18" in capsys.readouterr().err and not names(out, "*.h5*")


def test_a_first_clip_that_is_put_back_is_made_if_the_others_leave_room(run, out, monkeypatch):
    """Each is projected at 10 GB, so only one fits at a time, and each then takes a few kB."""
    made = []

    def record(slot, function, job, log, on_report):
        is_first, slot.clips = not slot.clips, [job.clip.name]
        if is_first:
            slot.together.wait(60)
        try:
            on_report(JobProgress("here", 0.01, slot.cost))
        finally:
            if is_first:
                slot.together.wait(60)
        made.append(job.clip.name)
        return record_clip(job)

    monkeypatch.setattr(StatedSlot, "run", record)
    run(HOURS_AND_GIGABYTES, slots=2, regions=1, free_bytes=lambda: 15e9)
    assert sorted(made) == ["north-00", "south-00"] and len(names(out, "*.h5")) == 2


def test_a_sample_with_no_room_names_the_temporary_folder(run, monkeypatch):
    def fill_the_disk(*_):
        raise DiskFullError

    monkeypatch.setattr(StatedSlot, "run", fill_the_disk)
    with pytest.raises(simgen.SimgenError, match=f"^{tempfile.gettempdir()}: no room .* set TMPDIR$"):
        run(HOURS_AND_GIGABYTES, dry_run=True)


def test_a_failed_sample_is_named_and_leaves_nothing(tiny, world, out, tmp_path, monkeypatch, forked):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "TemporaryDirectory", partial(tempfile.TemporaryDirectory, dir=scratch))
    with pytest.raises(simgen.SimgenError, match="the sample of raises-00 failed: ZeroDivisionError"):
        simgen.run(tiny(), out, maps="stall,raises", workers=2, dry_run=True, world=world)
    assert not out.exists() and not any(scratch.iterdir())
    assert all(worker.poll() is not None for worker in forked)
