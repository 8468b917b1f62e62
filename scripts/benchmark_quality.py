"""A drive's events against a reference that draws every pixel, with 16 coverage samples, at quarter steps.

The count maps are of the second 35 ms, so that the sensors no longer start alike. The last columns are for drawing
every tile at every step, which shows what mixing slow tiles costs. The exit status is 1 if a target is missed.
"""

import argparse
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from simgen.scenario.clip import Clip
from simgen.scenario.loading import load_scenario
from simgen.scenario.plan import plan_map
from simgen.sensor import IdealSensor
from simgen.worlds.builtin.drive import BuiltinDrive
from simgen.worlds.builtin.stage import stage
from simgen.worlds.builtin.town.build import build_town
from simgen.worlds.builtin.town.town import Town
from simgen.worlds.builtin.world import BuiltinWorld

WINDOW_US = 35_000
LEAST_CORRELATION, MOST_COUNT_ERROR = 0.95, 0.20

Frames = Iterable[tuple[np.ndarray, int]]


class Agreement(NamedTuple):
    correlation: float
    count_error: float

    @property
    def good(self) -> bool:
        return self.correlation >= LEAST_CORRELATION and abs(self.count_error) <= MOST_COUNT_ERROR

    def __str__(self) -> str:
        return f"{self.correlation:.3f} | {self.count_error:+.1%}"


def count_map(clip: Clip, frames: Frames) -> np.ndarray:
    """OFF and ON counts (2, H, W) of the first view, after the first window."""
    sensor = IdealSensor(threshold_pos=clip.threshold_pos, threshold_neg=clip.threshold_neg)
    counts = np.zeros((2, clip.rig.height, clip.rig.width))
    for luminance, t_us in frames:
        events = sensor.step(luminance[0, 0], t_us)
        np.add.at(counts, (events.p, events.y, events.x), events.t >= WINDOW_US)
    return counts


def drawn_whole(drive: BuiltinDrive, clip: Clip, times_us: Iterable[int], samples: int) -> Frames:
    renderer, luminance = drive.renderer, drive.renderer.blank()
    for t_us in times_us:
        renderer.draw(renderer.survey(drive.poses_at(t_us / 1e6)), clip.domain, luminance, samples=samples)
        yield luminance, t_us


def count_maps(drive: BuiltinDrive, clip: Clip) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the reference, of the drive, and of the drive's steps drawn whole."""
    times_us: list[int] = []

    def driven() -> Iterator[tuple[np.ndarray, int]]:
        while times_us[-1:] != [2 * WINDOW_US]:
            step = drive.advance(2 * WINDOW_US, key_frame=False)
            assert step.luminance is not None
            times_us.append(step.t_us)
            yield step.luminance, step.t_us

    ours = count_map(clip, driven())
    quarters_us = np.interp(np.arange(4 * len(times_us) - 3) / 4, np.arange(len(times_us)), times_us).astype(int)
    reference = count_map(clip, drawn_whole(drive, clip, quarters_us.tolist(), 16))
    return reference, ours, count_map(clip, drawn_whole(drive, clip, times_us, 8))


def agreement(reference: np.ndarray, counts: np.ndarray) -> Agreement:
    return Agreement(np.corrcoef(reference.ravel(), counts.ravel())[0, 1], counts.sum() / reference.sum() - 1)


def measure(town: Town, map_name: str) -> tuple[Agreement, Agreement]:
    """For one full-size view of the map's first lfe-syn clip: the drive's, and that of drawing every tile."""
    clip = plan_map(load_scenario("lfe-syn", {"rig.rows": 1, "rig.cols": 1}).settings, map_name, "train")[0]
    reference, ours, whole = count_maps(stage(town, clip), clip)
    return agreement(reference, ours), agreement(reference, whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=[info.name for info in BuiltinWorld().maps()])
    print("| Map | Correlation | Count | Every tile: correlation | Count |\n" + "|---" * 5 + "|")
    met = True
    for name in parser.parse_args().maps:
        ours, whole = measure(build_town(BuiltinWorld().find_map(name)), name)
        print(f"| {name} | {ours} | {whole} |", flush=True)
        met &= ours.good
    print(f"Correlation {LEAST_CORRELATION} and count within {MOST_COUNT_ERROR:.0%}: {'met' if met else 'MISSED'}")
    raise SystemExit(not met)


if __name__ == "__main__":
    main()
