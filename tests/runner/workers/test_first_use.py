from contextlib import nullcontext
from dataclasses import replace

import pytest

from scripts.benchmarks.measuring import first_job
from simgen.render.cpu.window import draw_windows
from simgen.runner.workers import first_use
from simgen.sensor.kernels import comparator, curved_batches, keys
from simgen.streaming.loop import open_stream

SMALL = {"rig.rows": 1, "rig.cols": 1, "rig.width": 32, "rig.height": 24, "duration_s": 0.003}


@pytest.mark.parametrize(
    ("is_new", "cores", "device", "times"), [(1, 2, "cpu", 1), (0, 2, "cpu", 0), (1, 1, "cpu", 0), (1, 2, "cuda", 0)]
)
def test_kernels_are_compiled_ahead_only_where_that_saves_time(monkeypatch, is_new, cores, device, times):
    job, calls = replace(first_job("desert", SMALL), device=device), []
    monkeypatch.setattr(first_use, "is_first_use", lambda: is_new)
    monkeypatch.setattr(first_use.machine, "cores", lambda: cores)
    monkeypatch.setattr(first_use, "ChildProcess", lambda *_, **__: nullcontext(calls.append("child")))
    monkeypatch.setattr(job.world, "compile_ahead", lambda: calls.append("renderer"))
    first_use.compile_ahead(job, "lock")
    assert calls == ["child", "renderer"] * times


def test_what_is_compiled_ahead_is_what_a_clip_needs(map_cache, monkeypatch):
    monkeypatch.setattr("simgen.worlds.streets.town.build.build_town", lambda info: map_cache.town(info.name))
    job = first_job("desert", SMALL)
    kernels = draw_windows, comparator.screen_lines, curved_batches.follow_curves, keys._sorted_columns
    job.world.compile_ahead()
    first_use.run_sensor(job)
    counts = [len(each.signatures) for each in kernels]
    with open_stream(job) as chunks:
        assert list(chunks)
    assert all(counts) and counts == [len(each.signatures) for each in kernels]
