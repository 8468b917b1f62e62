"""Check ``simgen fit``: on clips with known settings, and on real recordings against the presets.

    python -m scripts.benchmarks.benchmark_fit [--clips DIR] [--seeds N ...] [RECORDING ...]

Clips are made in the folder ``--clips``, or kept from an earlier run, and the table gives each fitted value's error.
With no arguments they are temporary. Each recording, which needs frames, is cut in two. Each half is fitted, and the
other half is simulated from its frames by ``simgen import``. The exit status is 1 if an error is over 10%, or if a
preset is closer on any measure.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

import simgen
from scripts.benchmarks.measuring import print_header, print_row
from scripts.benchmarks.reporting import report_target, run_benchmark
from simgen.exchange.compare.statistics import Statistics, interval_distance, measure
from simgen.exchange.fit import FitOptions, fit_sensor
from simgen.exchange.fit.excerpt import Excerpt, read_excerpt
from simgen.exchange.video import VideoOptions, import_videos
from simgen.sensor import PRESETS

RANGES = {
    "threshold_pos": (0.12, 0.35),
    "threshold_neg": (0.12, 0.35),
    "sigma_thres": (0.015, 0.035),
    "shot_noise_rate_hz": (0.3, 3),
    "leak_rate_hz": (0.2, 1.5),
    "refractory_period_s": (0.0004, 0.003),
    "hot_pixel_fraction": (0.001, 0.004),
    "hot_pixel_rate_hz": (50, 200),
}
"""Each clip's settings are drawn from these, evenly in the logarithm."""
GROUPS = dict.fromkeys(("threshold_pos", "threshold_neg"), "thresholds")
GROUPS |= dict.fromkeys(("shot_noise_rate_hz", "leak_rate_hz"), "noise rates")
"""The names under which a fit doubts two keys at once."""
SCENES: dict[str, tuple[str, dict[str, object]]] = {
    "driving": ("village", {}),
    "driving in town": ("downtown", {}),
    "hand-held": ("office", {"world": "near"}),
    "at rest among flying things": (
        "floating-hall",
        {"world": "near", "motion.speed_m_s": 0, "motion.turn_deg_s": 0, "motion.shake": 0},
    ),
}
CLIP: dict[str, object] = {"rig.rows": 1, "rig.cols": 1, "rig.width": 160, "rig.height": 120}
CLIP |= {"regions": 1, "duration_s": 3, "frames.rate_hz": 25, "frames.labels": []}
PRESET_THRESHOLDS = (0.125, 0.2)
"""The middle of a scenario's default range, and the default for videos."""
TOLERANCE = 0.1


def own_clips(folder: Path, seeds: list[int]) -> bool:
    """Print each value's error, in brackets if the fit says that the clip tells it only roughly or not at all."""
    print_header("Scene", "Seed", *(f"`{key}`" for key in RANGES))
    errors = []
    for seed in seeds:
        scene, (map_name, changes) = list(SCENES.items())[seed % len(SCENES)]
        drawn = np.exp(np.random.default_rng(seed).uniform(*np.log(list(RANGES.values())).T))
        truth = {key: float(f"{value:.3g}") for key, value in zip(RANGES, drawn, strict=True)}
        sensor = {f"sensor.{key}": value for key, value in truth.items()} | {"sensor.model": "v2e"}
        scenario = simgen.load_scenario(changes=CLIP | changes | sensor | {"seed": seed})
        (shard,) = simgen.run(scenario, folder / f"seed-{seed}", maps=[map_name], workers=1, quiet=True).shards
        found, cells = fit_sensor(shard), []
        for key, value in truth.items():
            errors.append(found.sensor.get(key, 0) / value - 1)
            text = f"{errors[-1]:+.0%}" if found.sensor.get(key) else "none"
            cells.append(f"({text})" if found.cannot_tell.keys() & {key, GROUPS.get(key)} else text)
        print_row(scene, str(seed), *cells)
    within = np.abs(errors) <= TOLERANCE
    print(f"\n{within.sum()} of {within.size} values are within {TOLERANCE:.0%}.")
    return bool(within.all())


def simulate(part: Excerpt, frames: Path, changes: list[str]) -> tuple[Statistics, Statistics]:
    """Return the statistics of the real and the simulated events, from the part's first frame to its last."""
    with tempfile.TemporaryDirectory() as out:
        options = VideoOptions(timestamps=[frames.with_suffix(".txt")], time_unit="us", frames=False, changes=changes)
        shard = simgen.Shard(import_videos([frames], Path(out), options).shard)
        duration_us, start_us = shard.header.duration_us, int(part.frame_times_us[0])
        real = part.between(start_us, start_us + duration_us)
        streams = [replace(real, t=real.t - start_us)], shard.event_pieces((0, 0))
        return measure(streams[0], part.size, duration_us), measure(streams[1], part.size, duration_us)


def errors(real: Statistics, made: Statistics) -> np.ndarray:
    """The absolute log ratios of the event rates and of the ON/OFF ratios, and the distance of the intervals."""
    (real_off, real_on), (off, on) = (side.counts.sum(axis=(1, 2)) for side in (real, made))
    ratios = (on + off) / (real_on + real_off), (on / off) / (real_on / real_off)
    return np.array([*np.abs(np.log(ratios)), interval_distance(real, made)])


def real_recording(path: Path, folder: Path) -> bool:
    whole = read_excerpt(path, FitOptions(duration_s=4))
    # Both halves have the middle frame, and no event in common but in the microsecond of that frame.
    middle_s = whole.frame_times_us[len(whole.frames) // 2] / 1e6
    halves = FitOptions(duration_s=middle_s + 1e-6), FitOptions(start_s=middle_s, duration_s=4 - middle_s)
    passed = True
    for name, (fitted, scored) in (("first", halves), ("second", halves[::-1])):
        (block := folder / f"{name}.yaml").write_text(fit_sensor(path, fitted).to_yaml())
        part = read_excerpt(path, scored)
        (frames := folder / f"frames-{name}").mkdir()
        for number, frame in enumerate(part.frames):
            Image.fromarray(np.rint(frame.astype(float) * 255).astype(np.uint8)).save(frames / f"{number:04}.png")
        np.savetxt(frames.with_suffix(".txt"), part.frame_times_us, "%d")
        ours = errors(*simulate(part, frames, [f"include={block}"]))
        presets = [
            f"sensor={{model: v2e, preset: {preset}, threshold_pos: {threshold}, threshold_neg: {threshold}}}"
            for preset, threshold in product(PRESETS, PRESET_THRESHOLDS)
        ]
        best = np.min([errors(*simulate(part, frames, [change])) for change in presets], axis=0)
        cells = [f"{np.exp(a):.2f} / {np.exp(b):.2f}" for a, b in zip(ours[:2], best[:2], strict=True)]
        print_row(path.name, name, *cells, f"{ours[2]:.2f} / {best[2]:.2f}")
        passed &= bool((ours < best).all())
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, nargs="*", help="real recordings with frames, such as a DAVIS's")
    parser.add_argument("--clips", type=Path, help="a folder for the clips with known settings")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 108), help="one clip is made for each")
    arguments = parser.parse_args()
    if arguments.clips or not arguments.recordings:
        with tempfile.TemporaryDirectory() as folder:
            report_target("Every value is recovered", own_clips(arguments.clips or Path(folder), arguments.seeds))
    if arguments.recordings:
        print("\nEach cell is the fit's error / that of the best preset for this cell.")
        print_header("Recording", "Fitted half", "Event rate, off by a factor", "ON/OFF ratio, likewise", "Intervals")
    passed = {}
    for path in arguments.recordings:
        with tempfile.TemporaryDirectory() as folder:
            passed[path.name] = real_recording(path, Path(folder))
    for name, is_closer in passed.items():
        report_target(f"The fit is closer to {name} than any preset", is_closer)


if __name__ == "__main__":
    run_benchmark(main)
