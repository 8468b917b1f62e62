"""Time `simgen import` on a video against v2e's own command, and measure memory at ten times the length.

    python -m scripts.benchmarks.benchmark_video [V2E_CHECKOUT]

The video is one 346x260 camera's view of a downtown drive at 10 m/s, as H.264. Both programs decode it, add no frames
between, use the same noise settings and write HDF5. Times are CPU seconds of the whole process, on one thread; "a
frame" leaves out the start-up, which a run on a few frames measures. The exit status is 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import av
import h5py
import numpy as np

from scripts.benchmarks.measuring import Usage, downtown_frames, run_command, run_simgen
from simgen import open_dataset

TARGET_RATIO = 10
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
    parser.add_argument("v2e", type=Path, nargs="?", help="a checkout of v2e; without it no ratio is measured")
    parser.add_argument("--python", default=sys.executable, help="a Python that has v2e's libraries")
    parser.add_argument("--frames", type=int, default=1000)
    arguments = parser.parse_args()
    images = [np.rint(frame.clip(0, 1) * 255).astype(np.uint8) for frame, _ in downtown_frames(RENDERED_STEPS)]
    missed = False
    with tempfile.TemporaryDirectory() as name:
        folder, count = Path(name), arguments.frames
        few, video = (write_video(folder / f"{n}.mp4", images, n) for n in (FEW_FRAMES, count))
        for case, (_, keys) in CASES.items():
            ours(few, folder / f"compiling-{case}", keys)
        if arguments.v2e:
            theirs(few, folder / "v2e-compiling", CASES["noisy"][0], arguments.v2e, arguments.python)
        for case, (flags, keys) in CASES.items():
            (start, _), (whole, events) = (ours(path, folder / f"{case}-{path.stem}", keys) for path in (few, video))
            frame_ms = 1000 * (whole.cpu_s - start.cpu_s) / (count - FEW_FRAMES)
            print(f"{case}: simgen {whole.cpu_s:.1f} s, {frame_ms:.2f} ms a frame, {events:,} events", flush=True)
            if arguments.v2e:
                (their_start, _), (their, events) = (
                    theirs(path, folder / f"v2e-{case}-{path.stem}", flags, arguments.v2e, arguments.python)
                    for path in (few, video)
                )
                their_ms = 1000 * (their.cpu_s - their_start.cpu_s) / (count - FEW_FRAMES)
                print(f"{case}: v2e {their.cpu_s:.1f} s, {their_ms:.2f} ms a frame, {events:,} events")
                ratios = (
                    f"{their_ms / frame_ms:.1f}x a frame (target {TARGET_RATIO}x), {their.cpu_s / whole.cpu_s:.1f}x"
                )
                print(f"{case}: {ratios} with start-up", flush=True)
                missed |= their_ms / frame_ms < TARGET_RATIO

        tenth = write_video(folder / "tenth.mp4", images, count // 10)
        peaks = {"import": (ours(tenth, folder / "tenth", CASES["noisy"][1])[0], whole)}
        shorter, longer = (
            simgen("export", folder / data, "--format", "dsec", "--out", folder / f"dsec-{data}")
            for data in ("tenth", f"noisy-{count}")
        )
        for command, (short, long) in (peaks | {"export": (shorter, longer)}).items():
            growth = f"{long.memory_mb / short.memory_mb:.2f}x (target {TARGET_GROWTH}x)"
            print(f"{command}: {short.memory_mb:.0f} MB, and {long.memory_mb:.0f} MB at ten times the length: {growth}")
            missed |= long.memory_mb > TARGET_GROWTH * short.memory_mb
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
