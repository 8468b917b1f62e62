"""Measure the host's share of a step with ``--device cuda``, at full size. It needs the extra ``cuda``, but no card.

    python -m scripts.benchmarks.benchmark_gpu_host [--profile]

Kernels and copies are counted and not run. All else is real, up to the packing of each launch's parameters, so only
the driver's own time is missing. What the host would read back is made up: the image motion is that of one view on
the CPU, and there are 90 million events a second. The figures are processor time, up to the chunks that the writer
gets. Key frames are timed apart, since their number does not depend on the steps.
"""

import argparse
import cProfile
import ctypes
import pstats
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from scripts.benchmarks.measuring import GPU_SCENES, REAL_TIME_EVENTS_PER_S, first_job
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark, skip
from simgen.runner.job import Job
from simgen.streaming.buffer import AS_READY
from simgen.streaming.loop import drive_steps, make_chunks
from simgen.streaming.rgb_cameras import RgbCameras

TARGET_MS = 0.3
DURATION_S, FIRST_US, LAST_US = 1.5, 100_000, 1_300_000
"""The clip's length, and the part that is timed. Planning runs ahead, so the last steps would be too cheap."""
ONE_KEY_FRAME_HZ = 0.1


class Sight(NamedTuple):
    """What a card would tell the host about a clip."""

    motions_px: list[np.ndarray]
    """The result of each drawing at a span's end."""
    clusters: int
    px_per_us: float


class _Memory:
    __cuda_memory__ = True
    device_ctypes_pointer = ctypes.c_void_p(1 << 40)

    def view(self, *extent: int) -> "_Memory":
        return self


def look_with_one_view(job: Job) -> Sight:
    clip, motions_px = replace(job.clip, rig=replace(job.clip.rig, rows=1, cols=1)), []
    drive: Any
    with replace(job, clip=clip).open_drive() as drive:
        draw, px_per_us = drive.renderer.draw, drive.motion_px(0, 1000) / 1000
        clusters = len(drive.renderer.cull(drive.poses_at(0)).clusters)

        def noted(*arguments: Any, **options: Any) -> np.ndarray:
            motions_px.append(draw(*arguments, **options))
            return motions_px[-1]

        def only_reserve(history: Any, drawings: Any, *rest: Any) -> None:
            for each in drawings:
                history.reserve([each.t_us], each.tiles[None], each.steepening[None])
            history.interpolate = lambda t_us: (None, None, None)

        drive.renderer.draw, drive.renderer.draw_into = noted, only_reserve
        for _ in drive_steps(drive, clip.duration_us, ONE_KEY_FRAME_HZ):
            pass
    return Sight(motions_px, clusters, px_per_us)


@contextmanager
def no_card(sight: Sight) -> Iterator[Counter[str]]:
    """Stand in for the driver, and give the counts of launches, copies and waits."""
    from cuda.core._kernel_arg_handler import ParamHolder
    from numba import cuda
    from numba.cuda.cudadrv import devicearray, driver

    from simgen.compute.cuda import launcher, runtime
    from simgen.render.cuda.renderer import CudaRenderer
    from simgen.render.cuda.tables import MOST_CLUSTERS
    from simgen.sensor.cuda.sorting import EventSorter

    counts: Counter[str] = Counter()
    answers: dict[int, np.ndarray] = {}
    motions_px, draw, sort = iter(sight.motions_px), CudaRenderer._draw, EventSorter.sort
    last_was_wait = False

    def allocate(shape: Any, dtype: Any) -> Any:
        like = np.empty(shape, dtype)  # Its pages are never touched.
        return devicearray.DeviceNDArray(like.shape, like.strides, like.dtype, gpu_data=_Memory())

    def launch(stream: Any, config: Any, function: Any, *parameters: Any) -> None:
        nonlocal last_was_wait
        ParamHolder(parameters)
        counts["launches"], last_was_wait = counts["launches"] + 1, False

    def copy(function: Any, target: Any, source: Any, size: int) -> None:
        nonlocal last_was_wait
        counts["copies"] += 1
        # A copy from or to the host waits for all launches before it.
        counts["waits"] += function is not driver.device_to_device and not last_was_wait
        last_was_wait = function is not driver.device_to_device
        if function is driver.device_to_host and target.dtype != np.uint8:
            target[...] = answers.get(id(source), 0)

    def draw_with_motion(renderer: Any, *arguments: Any) -> None:
        counters = answers.setdefault(id(renderer._uploader.counters), np.zeros_like(renderer._counters))
        counters[MOST_CLUSTERS] = sight.clusters
        draw(renderer, *arguments)
        if arguments[-1].size:
            arguments[-1][:] = next(motions_px)

    def sort_many(sorter: Any, keys: Any, count: int, start_us: int, length_us: int) -> Any:
        count = int(REAL_TIME_EVENTS_PER_S * length_us / 1e6)
        answers[id(sorter._view_starts)] = np.arange(sorter._views + 1) * count // sorter._views
        views = sort(sorter, keys, count, start_us, length_us)
        for events in views:
            events.t[0], events.t[-1] = start_us, start_us + length_us - 1
        return views

    compiled = SimpleNamespace(library=SimpleNamespace(get_cufunc=lambda: SimpleNamespace(kernel=None)))
    changes = [
        (cuda, "device_array", allocate),
        (cuda, "to_device", lambda array: allocate(array.shape, array.dtype)),
        (cuda, "pinned_array", np.zeros),
        (devicearray.devices, "get_context", lambda: None),
        (devicearray.devices._runtime, "ensure_context", ExitStack),
        (driver, "MemoryPointer", lambda **fields: _Memory()),
        (runtime.GpuKernel, "dispatcher", SimpleNamespace(compile=cache(lambda types: compiled))),
        (launcher, "Stream", SimpleNamespace(from_handle=lambda handle: None)),
        (launcher, "launch", launch),
        (runtime, "_copy", copy),
        (CudaRenderer, "_draw", draw_with_motion),
        (EventSorter, "sort", sort_many),
    ]
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(patch.object(*change))
        yield counts


def measure(name: str, job: Job, profile: cProfile.Profile | None) -> None:
    sight, job, steps = look_with_one_view(job), replace(job, device="cuda"), 0
    drive: Any
    with no_card(sight) as counts, job.open_drive() as drive:
        drive.motion_px = lambda from_us, to_us: sight.px_per_us * (to_us - from_us)
        start_s = time.thread_time()
        RgbCameras(drive, job.clip, job.settings.frames).record(drive.still(0))
        key_frames_s = (time.thread_time() - start_s) * job.settings.frames.rate_hz
        chunks = make_chunks(job, drive_steps(drive, job.clip.duration_us, ONE_KEY_FRAME_HZ), AS_READY)
        first_us = end_us = next(chunk.end_us for chunk in chunks if chunk.end_us >= FIRST_US)
        counts.clear()
        with profile or ExitStack():
            start_s = time.thread_time()
            while end_us < LAST_US:
                chunk = next(chunks)
                steps, end_us = steps + len(chunk.poses().t_us), chunk.end_us
            step_ms = (time.thread_time() - start_s) / steps * 1e3
    each = ", ".join(f"{counts[kind] / steps:.1f} {kind}" for kind in ("launches", "copies", "waits"))
    rate_hz = steps / (end_us - first_us) * 1e6
    report_row(f"The host's share of a step: {name}, {rate_hz:.0f} steps a second", f"{step_ms:.2f} ms; {each}")
    report_row(f"The host's time for a second's key frames: {name}", f"{key_frames_s:.2f} s")
    report_target(f"{name}: under {TARGET_MS} ms a step ({step_ms:.3f})", step_ms < TARGET_MS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", nargs="*", default=list(GPU_SCENES), help=f"of {', '.join(GPU_SCENES)}")
    parser.add_argument("--map", help="in place of each scene's own")
    parser.add_argument("--profile", action="store_true", help="also list the functions that take the most time")
    arguments = parser.parse_args()
    if not find_spec("numba_cuda"):
        skip("it needs the extra cuda")
    for name in arguments.scenes:
        (scenario, map_name), profile = (
            GPU_SCENES[name],
            cProfile.Profile(time.thread_time) if arguments.profile else None,
        )
        measure(name, first_job(arguments.map or map_name, {"duration_s": DURATION_S}, scenario=scenario), profile)
        if profile:
            pstats.Stats(profile).strip_dirs().sort_stats("cumtime").print_stats(60)


if __name__ == "__main__":
    run_benchmark(main)
