"""Correlate count maps simulated from video with a reference: real events, or those made from all of a video's frames.

    python -m scripts.benchmarks.benchmark_realism [SLIDER_DEPTH [FRAMES]]

The figures are Pearson correlations over all windows, polarities and pixels. The v2e package's rows are left out unless
it is importable.
"""

import argparse
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from scripts.benchmarks.measuring import prepare_v2e, print_header, print_row
from scripts.benchmarks.reporting import reference_data, run_benchmark
from simgen import Shard
from simgen.exchange import ImportOptions, Size, import_recordings
from simgen.exchange.readers.images import image_files
from simgen.exchange.video import VideoOptions, import_videos

SLIDER_SPAN_US = (10_000, 170_000)
"""A span that lies within the 50,000 events of the slider_depth sample."""
SLIDER_WINDOWS_US = (10_000, 40_000)
VIDEO_HZ, VIDEO_FRAMES, VIDEO_WINDOW_US = 240, 17, 8333


def count_maps(path: Path, span_us: tuple[int, int], window_us: int) -> np.ndarray:
    shard = Shard(path)
    starts_us = np.arange(span_us[0], span_us[1] - window_us + 1, window_us) - shard.t_offset_us
    return np.array([shard.count_maps(start_us, start_us + window_us) for start_us in starts_us.tolist()])


def scores(made: Path, true: Path, span_us: tuple[int, int], windows_us: tuple[int, ...]) -> str:
    pairs = [[count_maps(path, span_us, window_us).ravel() for path in (made, true)] for window_us in windows_us]
    correlations = " | ".join(f"{np.corrcoef(pair)[0, 1]:.2f}" for pair in pairs)
    return f"{correlations} | {pairs[0][0].sum() / pairs[0][1].sum():.2f}"


def slider_depth(folder: Path, out: Path) -> None:
    real = import_recordings([next(folder.glob("events*.txt"))], out, ImportOptions(clip="real", frames=False)).shard
    models = ["ideal", "v2e", *(["v2e-upstream"] if prepare_v2e() else [])]
    print_header("Model", "Threshold", "Interpolated", "10 ms", "40 ms", "Events / real")
    for model in models:
        for threshold, interpolate in (0.2, False), (0.2, True), (0.5, False), (0.5, True):
            changes = [f"sensor.model={model}", *(f"sensor.threshold_{sign}={threshold}" for sign in ("pos", "neg"))]
            clip = f"{model}-{threshold}-{interpolate}"
            options = VideoOptions(clip, duration_s=SLIDER_SPAN_US[1] / 1e6, interpolate=interpolate, changes=changes)
            found = scores(import_videos([folder], out, options).shard, real, SLIDER_SPAN_US, SLIDER_WINDOWS_US)
            print_row(f"`{model}`", threshold, "yes" if interpolate else "no", found)


def thinned_video(folder: Path, out: Path) -> None:
    files, options = image_files(folder)[:VIDEO_FRAMES], VideoOptions("all", fps=VIDEO_HZ, size=Size(346, 195))
    true = import_videos([folder], out, options).shard
    span_us = (0, (VIDEO_FRAMES - 1) * 10**6 // VIDEO_HZ)
    print()
    print_header("Frames a second", "Interpolated", "8 ms", "Events / all frames'")
    for stride in 4, 8:
        (thinned := out / f"frames-{stride}").mkdir()
        for file in files[::stride]:
            shutil.copy(file, thinned)
        for interpolate in False, True:
            changed = replace(options, clip=f"{stride}-{interpolate}", fps=VIDEO_HZ / stride, interpolate=interpolate)
            found = scores(import_videos([thinned], out, changed).shard, true, span_us, (VIDEO_WINDOW_US,))
            print_row(VIDEO_HZ // stride, "yes" if interpolate else "no", found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slider_depth", type=Path, nargs="?", help="that sequence of the Event-Camera Dataset, as text")
    parser.add_argument("frames", type=Path, nargs="?", help="a folder of frames at 240 a second, such as GOPRO's")
    arguments = parser.parse_args()
    if not arguments.slider_depth:
        arguments.slider_depth = reference_data("events/slider_depth")
        arguments.frames = reference_data("video/gopro_0384_11_00")
    with tempfile.TemporaryDirectory() as out:
        slider_depth(arguments.slider_depth, Path(out))
        if arguments.frames:
            thinned_video(arguments.frames, Path(out))


if __name__ == "__main__":
    run_benchmark(main)
