"""Time `simgen import` on a video against v2e's own command, and measure memory at ten times the length.

    python -m scripts.benchmarks.benchmark_video

The video is one 346x260 camera's view of a downtown drive at 10 m/s, as H.264. Both programs decode it, add no frames
between, use the same noise settings and write HDF5. Times are CPU seconds of the whole process, on one thread; "each
further frame" leaves out the start-up, which a run on a few frames measures, so it is what a long video costs.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import av
import h5py
import numpy as np

from scripts.benchmarks.measuring import Usage, downtown_frames, run_command, run_simgen
from scripts.benchmarks.reporting import peer_checkout, report_row, report_target, run_benchmark
from simgen import open_dataset

TARGET_RATIO = 20
TARGET_GROWTH = 1.1
RATE_HZ, RENDERED_STEPS, FEW_FRAMES = 500, 120, 5
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
"""Lets Python cache bytecode, as it does for an installed program."""
CASES = {
    "clean": (["--dvs_params", "clean"], ["preset=clean"]),
    "noisy": (["--dvs_params", "noisy"], ["preset=noisy"]),
}
"""Each case's noise settings, first as v2e's flags and then as our ``sensor`` keys."""


def write_video(path: Path, images: Sequence[np.ndarray], count: int) -> Path:
    """Write ``count`` frames that play the images forwards and backwards."""
    loop = [*images, *images[-2:0:-1]]
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", RATE_HZ, {"crf": "18", "preset": "veryfast"})
        stream.height, stream.width = images[0].shape
        for number in range(count):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(loop[number % len(loop)], "gray")))
        file.mux(stream.encode())
    return path


def simgen(*arguments: object) -> Usage:
    return run_simgen(*arguments, environment=ONE_THREAD | WITH_BYTECODE)


def ours(video: Path, out: Path, keys: list[str]) -> tuple[Usage, int]:
    changes = [f"--set=sensor.{key}" for key in ("model=v2e", *keys)]
    cost = simgen("import", video, "--no-interpolation", *changes, "--out", out)
    return cost, open_dataset(out)[0].attributes["event_count"]


def theirs(video: Path, out: Path, flags: list[str], checkout: Path, python: str) -> tuple[Usage, int]:
    quiet = ["--disable_slomo", "--no_preview", "--skip_video_output", "--dvs346", "--dvs_emulator_seed", "1"]
    command = [python, checkout.absolute() / "v2e.py", "-i", video, "-o", out, "--dvs_h5", "events.h5", *quiet, *flags]
    cost = run_command(*command, folder=out.parent, environment=ONE_THREAD | WITH_BYTECODE)
    with h5py.File(out / "events.h5") as file:
        return cost, len(file["events"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="a Python that has v2e's libraries")
    parser.add_argument("--frames", type=int, default=1000)
    arguments = parser.parse_args()
    count, v2e = arguments.frames, partial(theirs, checkout=peer_checkout("v2e"), python=arguments.python)
    images = [np.rint(frame.clip(0, 1) * 255).astype(np.uint8) for frame, _ in downtown_frames(RENDERED_STEPS)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        few, video = (write_video(folder / f"{n}.mp4", images, n) for n in (FEW_FRAMES, count))
        # The first run may have to compile bytecode.
        their_start_s = min(v2e(few, folder / f"v2e-{case}-few", flags)[0].cpu_s for case, (flags, _) in CASES.items())
        for case, (flags, keys) in CASES.items():
            ours(few, folder / f"compiling-{case}", keys)
            (start, _), (whole, events) = (ours(path, folder / f"{case}-{path.stem}", keys) for path in (few, video))
            their, their_events = v2e(video, folder / f"v2e-{case}", flags)
            frame_ms = 1000 * (whole.cpu_s - start.cpu_s) / (count - FEW_FRAMES)
            their_ms = 1000 * (their.cpu_s - their_start_s) / (count - FEW_FRAMES)
            job, ratio = f"A video of {count:,} frames to events, preset `{case}`", their.cpu_s / whole.cpu_s
            report_row(job, f"{whole.cpu_s:.1f} s", peer=f"v2e: {their.cpu_s:.1f} s", ratio=ratio)
            print(f"  {events:,} events, and {their_events:,} from v2e")
            report_target(f"{case}: {TARGET_RATIO} times as fast as v2e", ratio >= TARGET_RATIO)
            job, ratio = f"Each further frame, preset `{case}`", their_ms / frame_ms
            report_row(job, f"{frame_ms:.2f} ms", peer=f"v2e: {their_ms:.1f} ms", ratio=ratio)

        tenth = write_video(folder / "tenth.mp4", images, count // 10)
        peaks = {"import": (ours(tenth, folder / "tenth", CASES["noisy"][1])[0], whole)}
        shorter, longer = (
            simgen("export", folder / data, "--format", "dsec", "--out", folder / f"dsec-{data}")
            for data in ("tenth", f"noisy-{count}")
        )
        for command, (short, long) in (peaks | {"export": (shorter, longer)}).items():
            memory = f"{short.memory_mb:.0f} MB, and {long.memory_mb:.0f} MB at ten times the length"
            report_row(f"Memory of `{command}`", memory)
            report_target(f"{command}: flat memory", long.memory_mb <= TARGET_GROWTH * short.memory_mb)


if __name__ == "__main__":
    run_benchmark(main)
