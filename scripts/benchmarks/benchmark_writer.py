"""Measure the processor time of writing a shard, and how much of it one clip cannot spread over more cores.

    python -m scripts.benchmarks.benchmark_writer

One view's events of a drive on the highway are given to all 25 views, in pieces as long as a GPU's batches. The serial
part is all but the compressing threads: taking the events, writing the file and its checksum. Those overlap in part, so
their sum gives a lower bound on one clip's speed with enough cores. Each clip that shares a card has its own writer.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import simgen
from scripts.benchmarks.measuring import REAL_TIME_EVENTS_PER_S
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark
from simgen.dataset.format.header import Header
from simgen.dataset.write.appendable_arrays import AppendableTable
from simgen.dataset.write.shard_writer import ShardWriter
from simgen.events import COLUMN_DTYPES, Events
from simgen.files.checksums import sha256_of
from simgen.slots.gpu.pool import MAX_CLIPS_PER_GPU

STEP_US, LOOP_STEPS = 25_000, 2
"""This many pieces are rendered and then repeated. Chunks are compressed separately, so repeating gains nothing."""
DRIVE = {"rig.rows": 1, "rig.cols": 1, "duration_s": LOOP_STEPS * STEP_US / 1e6}


class Timing(NamedTuple):
    events: int
    cpu_s: float
    compressing_s: float
    wall_s: float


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


def write(path: Path, loop: list[Events], steps: int, threads: int) -> Timing:
    header = Header(clip="a", split="train", rows=5, cols=5, width=346, height=260, duration_us=steps * STEP_US)
    compress, compressing_s = AppendableTable._compress, []

    def timed_compress(*arguments: Any) -> Any:
        start_s, chunks = time.thread_time(), compress(*arguments)
        compressing_s.append(time.thread_time() - start_s)
        return chunks

    cpu_s, wall_s = time.process_time(), time.monotonic()
    with (
        patch.object(AppendableTable, "_compress", timed_compress),
        ShardWriter(path, header, event_views=header.views, threads=threads) as writer,
    ):
        for step in range(steps):
            first = loop[step % LOOP_STEPS]
            events = Events(first.x, first.y, first.t + (step - step % LOOP_STEPS) * STEP_US, first.p)
            for t_us in range(step * STEP_US, (step + 1) * STEP_US, 1000):
                writer.add_pose(t_us, np.eye(4))
            for view in header.views:
                writer.add_events(view, events)
    return Timing(writer.event_count, time.process_time() - cpu_s, sum(compressing_s), time.monotonic() - wall_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shard", type=Path, help="take the events from this 346x260 clip, and not from a new drive")
    parser.add_argument("--seconds", type=float, default=1, help="the clip's length")
    parser.add_argument(
        "--threads", type=int, default=4, help="the compressing threads of a second run, timed by the clock"
    )
    arguments = parser.parse_args()
    loop, steps = event_steps(arguments.shard), round(arguments.seconds * 1e6 / STEP_US)
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "one.h5"), Path(folder, "more.h5")
        one, more = write(paths[0], loop, steps, 1), write(paths[1], loop, steps, arguments.threads)
        is_same, event_bytes = len(set(map(sha256_of, paths))) == 1, paths[0].stat().st_size / one.events
    per_core, per_clip = one.events / one.cpu_s, one.events / (one.cpu_s - one.compressing_s)
    cores = REAL_TIME_EVENTS_PER_S / per_core
    report_row("Writing a shard", f"{per_core / 1e6:.0f} Mev/s a core, so real time takes {cores:.1f} cores")
    report_row("Its serial part", f"{per_core / per_clip:.0%}, which allows a clip {per_clip / 1e6:.0f} Mev/s")
    print(
        f"With {arguments.threads} compressing threads here: {more.events / more.wall_s / 1e6:.0f} Mev/s by the clock"
    )
    target = f"the serial parts of {MAX_CLIPS_PER_GPU} clips allow {REAL_TIME_EVENTS_PER_S / 1e6:.0f} Mev/s"
    report_target(target, MAX_CLIPS_PER_GPU * per_clip >= REAL_TIME_EVENTS_PER_S)
    report_target(f"at most 3 bytes an event ({event_bytes:.2f})", event_bytes <= 3)
    report_target("the file does not depend on the threads", is_same)


if __name__ == "__main__":
    run_benchmark(main)
