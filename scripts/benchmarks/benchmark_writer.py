"""Measure what writing a shard costs, on one compressing thread and on several.

    python -m scripts.benchmarks.benchmark_writer

One view's events of a drive on the highway are given to all 25 views, a step of 1 ms at a time. Every number of threads
must give the same file.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import simgen
from simgen import machine
from simgen.dataset.format.header import Header
from simgen.dataset.write.shard_writer import ShardWriter
from simgen.events import COLUMN_DTYPES, Events
from simgen.files.checksums import sha256_of

REAL_TIME_EVENTS_PER_S = 90e6
STEP_US = 1000
LOOP_STEPS = 50
"""This many steps are rendered and then repeated. Chunks are compressed separately, so repeating gains nothing."""
DRIVE = {"rig.rows": 1, "rig.cols": 1, "duration_s": LOOP_STEPS * STEP_US / 1e6}


@dataclass(frozen=True)
class Timing:
    cpu_s: float
    feeding_s: float
    """CPU time of the thread that records."""
    streaming_s: float
    committing_s: float
    """Wall times: until the last step is taken, and from then until the shard has its name."""


def event_steps(shard_path: Path | None) -> list[Events]:
    """Return one view's events in each of the first steps of a shard, or else of a new drive."""
    if shard_path is None:
        chunks = simgen.stream("lfe-syn", "highway", changes=DRIVE, chunk_us=STEP_US)
        windows = [chunk.events[0, 0] for chunk in chunks]
    else:
        shard, starts_us = simgen.Shard(shard_path), range(0, LOOP_STEPS * STEP_US, STEP_US)
        view = shard.event_views[0]
        windows = [shard.events(start_us, start_us + STEP_US, [view])[view] for start_us in starts_us]
    return [Events(*(window[name].astype(dtype) for name, dtype in COLUMN_DTYPES.items())) for window in windows]


def write(path: Path, loop: list[Events], steps: int, threads: int) -> tuple[int, Timing]:
    header = Header(clip="a", split="train", rows=5, cols=5, width=346, height=260, duration_us=steps * STEP_US)
    views, pose = header.views, np.eye(4)
    cpu_s, feeding_s, start_s = time.process_time(), time.thread_time(), time.monotonic()
    with ShardWriter(path, header, event_views=views, threads=threads) as writer:
        for step in range(steps):
            first = loop[step % LOOP_STEPS]
            events = Events(first.x, first.y, first.t + (step - step % LOOP_STEPS) * STEP_US, first.p)
            writer.add_pose(step * STEP_US, pose)
            for view in views:
                writer.add_events(view, events)
        feeding_s, streamed_s = time.thread_time() - feeding_s, time.monotonic()
    timing = Timing(time.process_time() - cpu_s, feeding_s, streamed_s - start_s, time.monotonic() - streamed_s)
    return writer.event_count, timing


def report(threads: int, events: int, steps: int, timing: Timing) -> None:
    cores = timing.cpu_s / events * REAL_TIME_EVENTS_PER_S
    print(f"{threads} compressing:")
    print(f"  CPU, all threads: {timing.cpu_s / events * 1e9:.1f} ns an event, or {cores:.1f} cores at real time")
    print(
        f"  CPU, the recording thread: {timing.feeding_s / events * 1e9:.1f} ns an event, or "
        f"{timing.feeding_s / steps * 1e6:.0f} us a step (target: well under {STEP_US})"
    )
    print(
        f"  wall: {events / timing.streaming_s / 1e6:.0f} M events/s (target, with enough cores: "
        f"{REAL_TIME_EVENTS_PER_S / 1e6:.0f}), then {timing.committing_s:.2f} s to hash and flush",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shard", type=Path, help="take the events from this 346x260 clip, and not from a new drive")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--threads", type=int, action="append", help="repeatable; by default 1, and one a core")
    arguments = parser.parse_args()
    loop, digests = event_steps(arguments.shard), set()
    with tempfile.TemporaryDirectory() as folder:
        for threads in arguments.threads or sorted({1, machine.cores()}):
            path = Path(folder, f"{threads}.h5")
            events, timing = write(path, loop, arguments.steps, threads)
            report(threads, events, arguments.steps, timing)
            digests.add(sha256_of(path))
            size_bytes = path.stat().st_size
            path.unlink()
    print(f"{events / 1e6:.0f} M events, {size_bytes / events:.2f} bytes each (target: at most 3)")
    print(f"different files: {len(digests)} (target: 1)")


if __name__ == "__main__":
    main()
