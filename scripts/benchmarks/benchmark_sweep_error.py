"""Find where the error of `plane-sweep` lies, and how much of it any method could remove.

    python -m scripts.benchmarks.benchmark_sweep_error data/lfe-mini lfe-mini [--set KEY=VALUE]...

Name the scenario and the changes that made the data. All figures are for the central view of the test clips, in the
windows around their key frames, where depth is known.

The ideal sensor has no noise, but a pixel's count depends on where its reference level happens to stand, which no other
camera can see. So the view is rendered again, through sensors whose references start at random levels. Their mean count
is what a method would give that knew the whole scene, and its score is the ceiling.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import cast

import numpy as np
from scipy.ndimage import binary_dilation

import simgen
from scripts.benchmarks.measuring import print_header, print_row
from scripts.benchmarks.reporting import run_benchmark, skip
from simgen.evaluation import (
    WINDOW_US,
    EventMethod,
    Window,
    baseline,
    corners_of,
    grid_coordinates,
    picture_scale,
    plane_sweep,
    psnr,
    read_count_grid,
    to_picture,
)
from simgen.evaluation.methods import for_clip
from simgen.scenario.plan import plan_map
from simgen.sensor import IdealSensor
from simgen.streaming.loop import drive_steps
from simgen.streaming.source import ClipSource
from simgen.worlds.registry import rendered_world

DRAWS = 32
OTHER_THRESHOLDS = 1.1
NEAR_PX = 4
"""A pixel is near if it moves this far from corner to corner."""
OFFSETS = grid_coordinates(2, 2) - 0.5


def redrawn_counts(scenario: str, changes: list[str], shard: simgen.Shard, windows: list[Window]) -> np.ndarray:
    """Return the central view's count maps (DRAWS + 1, windows, 2, H, W). The last sensor has other thresholds."""
    settings = simgen.load_scenario(scenario, changes).settings  # The whole rig, since a path depends on its size.
    world, rng = rendered_world(settings.world), np.random.default_rng(0)
    map_name = shard.attributes["map"]
    (clip,) = (clip for clip in plan_map(settings, map_name, "test") if clip.name == shard.header.clip)
    centre = clip.rig.rows // 2, clip.rig.cols // 2
    on, off = np.abs(clip.thresholds(centre))
    log_eps, gains = settings.sensor.log_eps, [1] * DRAWS + [OTHER_THRESHOLDS]
    sensors = [IdealSensor(threshold_pos=on * gain, threshold_neg=off * gain, log_eps=log_eps) for gain in gains]
    counts = np.zeros((len(sensors), len(windows), 2, clip.rig.height, clip.rig.width), np.float32)
    with ClipSource(world, settings, world.find_map(map_name), clip).open_drive() as drive:
        for number, step in enumerate(drive_steps(drive, clip.duration_us, settings.frames.rate_hz)):
            frame, slope = step.luminance[centre], step.slope[centre]
            for sensor, maps in zip(sensors, counts, strict=True):
                if (
                    number == 0
                ):  # A first frame that is less than a threshold off sets the references, and fires nothing.
                    first = (frame + log_eps) * np.exp(rng.uniform(-on, off, frame.shape)) - log_eps
                    sensor.step(first.clip(0), step.t_us - 1, 0 * slope)
                events = sensor.step(frame, step.t_us, slope)
                for (start_us, end_us), one in zip(windows, maps, strict=True):
                    inside = (events.t >= start_us) & (events.t < end_us)
                    np.add.at(one, (events.p[inside].astype(int), events.y[inside], events.x[inside]), 1)
    return counts


def hidden_in_a_corner(disparity_px: np.ndarray) -> Iterator[np.ndarray]:
    """Yield, for each corner, which pixels (H, W) of the central view it cannot see, or sees only beside an edge."""
    height, width = disparity_px.shape
    for down, right in OFFSETS:
        y, x = np.rint(np.indices((height, width)) - np.multiply.outer([down, right], disparity_px)).astype(int)
        outside = (y < 0) | (y >= height) | (x < 0) | (x >= width)
        there, nearest_px = (y.clip(0, height - 1), x.clip(0, width - 1)), np.full_like(disparity_px, -np.inf)
        np.maximum.at(nearest_px, there, disparity_px)
        yield outside | binary_dilation(nearest_px[there] > disparity_px + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("scenario", nargs="?")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    if not options.scenario:
        skip("it needs a data set and its scenario; run it alone")
    scores, shares = defaultdict(list), defaultdict(list)
    for shard in simgen.open_dataset(options.data, "test"):
        header, calibration = shard.header, shard.calibration()
        centre = header.rows // 2, header.cols // 2
        parallax_px_m = calibration.intrinsics[0, 0, 0, 0] * shard.attributes["baseline_m"] * (header.cols - 1)
        windows = {
            frame: (int(t_us) - WINDOW_US // 2, int(t_us) + WINDOW_US // 2)
            for frame, t_us in enumerate(shard.frame_times_us)
            if WINDOW_US <= t_us <= header.duration_us - WINDOW_US
        }
        redrawn = redrawn_counts(options.scenario, options.set, shard, list(windows.values()))
        for (frame, window), draws in zip(windows.items(), redrawn.swapaxes(0, 1), strict=True):
            grid = read_count_grid(shard, window).astype(np.float32)
            corners, sweep = corners_of(grid), for_clip(cast(EventMethod, baseline("plane-sweep")), shard)
            near_px = (parallax_px_m / shard.labels("depth", frame, [centre])[0]).astype(np.float32)
            disparity_px = near_px + shard.disparity_at_infinity_px * (header.cols - 1)
            views = np.moveaxis(corners.reshape(4, *corners.shape[2:]), 1, -1).copy()
            seen = [plane_sweep.warped(view, at, disparity_px) for view, at in zip(views, OFFSETS, strict=True)]
            results = {
                "The plane sweep": sweep.generate(corners, np.array([[0.5, 0.5]]), window, 0)[0],
                "Its blend, with the true depth": np.moveaxis(np.mean(seen, 0), -1, 0),
                "The same camera, with other starting references": draws[0],
                "The same, with thresholds 10% higher too": draws[-1],
                f"The mean of {DRAWS} starting references": draws[:-1].mean(0),
            }
            scale = picture_scale(corners)
            truth, pictures = to_picture(grid[centre], scale), to_picture(np.stack(list(results.values())), scale)
            for name, picture in zip(results, pictures, strict=True):
                scores[name].append(float(psnr(picture, truth, 3)))
            error, floor = np.square(pictures[[0, -1]] - truth).sum(1)
            hidden, near = np.any(list(hidden_in_a_corner(disparity_px)), 0), near_px > NEAR_PX
            regions = {"Hidden in a corner": hidden, "Other near": near & ~hidden, "Other far": ~near & ~hidden}
            for name, mask in regions.items():
                shares[name].append((mask.mean(), error[mask].sum() / error.sum(), floor[mask].sum() / error.sum()))
    print_header("Prediction", "PSNR")
    for name, values in scores.items():
        print_row(name, f"{fmean(values):.2f}")
    print()
    print_header(
        "Pixels", "Their share", "Their share of the sweep's error", "The ceiling's error there, on that scale"
    )
    for name, rows in shares.items():
        print_row(name, *(f"{share:.0%}" for share in np.mean(rows, 0)))


if __name__ == "__main__":
    run_benchmark(main)
