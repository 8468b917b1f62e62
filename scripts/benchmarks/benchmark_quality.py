"""Measure how accurate the events of each map's first clip are. The exit status is 1 if a target is missed.

    python -m scripts.benchmarks.benchmark_quality [MAP ...] [--scenario lfe-indoor] [--set KEY=VALUE]

The reference for event times is the same drive, rendered in full 2,000 times a second. Two things are compared: the
number of events, and the highest peak from 15 to 1,500 Hz in the spectrum of the difference of the two event rates.
The rate at the clip's start is compared with the same moment of a clip that began earlier. All this is done in the
centre (the middle half of the width and height) and in the border. One view's count maps of 35 ms are also correlated
with those of a rendering that has 16 coverage samples a pixel and four times as many steps.

Things thinner than a pixel flicker as they cross its 8 coverage samples, and the reference turns all of that flicker
into events. ``--fine-reference`` draws it with 32 samples instead, to show how many of its events are of that kind.

The scenario's own sensor is used, so switch its noise off with ``--set``: noise would dilute the errors.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from unittest.mock import patch

import numpy as np

from scripts.benchmarks.measuring import first_job, print_header, print_row
from scripts.benchmarks.reporting import report_target, run_benchmark
from simgen import load_scenario
from simgen.events import Events
from simgen.render.raster.samples import PATTERN, PATTERNS
from simgen.scenario.clip import Clip, Sampling
from simgen.scenario.sensor import SensorSettings
from simgen.streaming.loop import drive_steps, make_chunks
from simgen.worlds.interface import MapInfo, Step, World
from simgen.worlds.near.scene import start_clip
from simgen.worlds.registry import rendered_world
from simgen.worlds.rendered.drive import RenderedDrive
from simgen.worlds.streets.scene import drive_through
from simgen.worlds.streets.town.build import build_town
from simgen.worlds.streets.world import StreetWorld

WINDOW_US = 35_000
REFERENCE = Sampling(rate_hz=2000)
IDEAL = SensorSettings()
FINE_PATTERN = np.array(
    [
        ((x - 15.5) / 32, ((7 * x + 3) % 32 - 15.5) / 32, 1, (quarter - 1.5) / 32)
        for quarter, x in enumerate(np.arange(32).reshape(8, 4).T)
    ],
    PATTERN,
)
"""A lattice of 32 coverage samples, drawn in four passes."""
EARLIER_US = 400_000
BIN_US = 50
BAND_HZ = 15, 1500
NOISE_BAND_HZ = 150
START_EDGES_US = 0, 50_000, 150_000
MIN_CORRELATION, MAX_SPECTRAL_PEAK, MAX_COUNT_ERROR, MAX_START_ERROR = 0.95, 0.02, 0.03, 0.10

Start = Callable[[Clip], RenderedDrive]
"""Starts a clip in one map."""


@dataclass(frozen=True)
class Timing:
    """The figures of one part of the picture. Amplitudes are shares of the reference's mean rate."""

    events: int
    count_error: float
    peak: float
    """The highest amplitude in the spectrum of the difference of the two rates."""
    peak_hz: float
    noise: float
    """That spectrum's noise floor, due to discrete events. Noise alone peaks above it once in a thousand times."""
    start: float
    """The rate in the first 50 ms, over that in the next 100."""
    settled_start: float
    """The same ratio in a clip that began earlier, whose sensors have settled. Scene changes move it from 1."""

    @property
    def misses(self) -> list[str]:
        tests = {
            "count": abs(self.count_error) > MAX_COUNT_ERROR,
            "line": self.peak > max(MAX_SPECTRAL_PEAK, self.noise),
            "start": abs(self.start / self.settled_start - 1) > MAX_START_ERROR,
        }
        return [name for name, is_missed in tests.items() if is_missed]

    def __str__(self) -> str:
        peak = f"{self.peak:.1%} at {self.peak_hz:.0f} Hz"
        return f"{self.count_error:+.1%} | {peak} | {self.noise:.1%} | {self.start:.2f}, {self.settled_start:.2f}"


def starter(world: World, map_info: MapInfo) -> Start:
    """A town is slow to build, so it is built only once."""
    return partial(drive_through, build_town(map_info)) if isinstance(world, StreetWorld) else start_clip


def first_clip(map_name: str, changes: Iterable[str] = (), scenario: str = "lfe-syn", side: int = 1) -> Clip:
    return first_job(map_name, [f"rig.rows={side}", f"rig.cols={side}", *changes], scenario=scenario).clip


def driven(drive: RenderedDrive, duration_us: int) -> Iterator[Step]:
    return drive_steps(drive, duration_us, key_frame_rate_hz=2)


def drawn_whole(drive: RenderedDrive, clip: Clip, times_us: Iterable[int], samples: int = 8) -> Iterator[Step]:
    """Yield steps in which every pixel is rendered anew, and which have no ``slope`` of luminance."""
    luminance = drive.renderer.empty_luminance()
    for t_us in times_us:
        poses = drive.poses_at(t_us / 1e6)
        drive.renderer.draw(poses, clip.domain, luminance, samples=samples)
        yield Step(t_us, poses.world_from_rig, 0.0, luminance, None, white_cd_m2=drive.renderer.white_cd_m2)


def sensed(
    clip: Clip, steps: Iterable[Step], duration_us: int, sensor: SensorSettings = IDEAL
) -> tuple[Events, np.ndarray]:
    """Stream the steps through the clip's sensors. Returns all views' events, unsorted, and the steps' times."""
    job = first_job("downtown", {})
    settings = job.settings.model_copy(update={"sensor": sensor})
    source = replace(job, settings=settings, clip=replace(clip, duration_us=duration_us))
    (chunk,) = make_chunks(source, steps, chunk_us=duration_us)
    return Events.joined([piece for pieces in chunk.events.pieces.values() for piece in pieces]), chunk.poses().t_us


def compare_rates(ours_us: np.ndarray, reference_us: np.ndarray, settled_us: np.ndarray, duration_us: int) -> Timing:
    ours, reference = (np.bincount(t // BIN_US, minlength=duration_us // BIN_US) for t in (ours_us, reference_us))
    hz = np.fft.rfftfreq(len(ours), BIN_US / 1e6)
    in_band = (hz >= BAND_HZ[0]) & (hz <= BAND_HZ[1])
    hz, amplitudes = hz[in_band], 2 * np.abs(np.fft.rfft(ours - reference))[in_band] / reference.sum()
    peak = amplitudes.argmax()
    # The power of noise is distributed exponentially, and a narrow spectral peak does not move its median.
    mean_power = np.median(amplitudes[abs(hz - hz[peak]) < NOISE_BAND_HZ] ** 2) / np.log(2)
    noise = np.sqrt(mean_power * np.log(1000 * len(hz)))
    starts = (np.divide(*np.histogram(t, START_EDGES_US, density=True)[0]) for t in (ours_us, settled_us))
    return Timing(len(reference_us), len(ours_us) / len(reference_us) - 1, amplitudes[peak], hz[peak], noise, *starts)


def in_centre(events: Events, clip: Clip) -> np.ndarray:
    """Tell which events lie in the middle half of the width and of the height."""
    width, height = clip.rig.width, clip.rig.height
    return (abs(events.x - (width - 1) / 2) < width / 4) & (abs(events.y - (height - 1) / 2) < height / 4)


def step_ripple(events_us: np.ndarray, steps_us: np.ndarray) -> float:
    """Return the amplitude with which the rate swings within a step, as a share of its mean."""
    phases = np.interp(events_us + 0.5, steps_us, np.arange(len(steps_us)))
    return float(2 * abs(np.exp(2j * np.pi * phases).mean()))


def measure_timing(
    start: Start, clip: Clip, end_us: int, sensor: SensorSettings = IDEAL, *, is_fine: bool = False
) -> tuple[Timing, Timing, float]:
    """Return the timing of the centre and of the border up to ``end_us``, and the whole picture's ``step_ripple``."""
    drive, reference_clip = start(clip), replace(clip, sampling=REFERENCE)
    # Traffic remembers only its last half second, so the clip that ends sooner comes first.
    earlier = RenderedDrive(clip, drive.renderer, lambda t_s: drive.poses_at(t_s - EARLIER_US / 1e6))
    earlier_end_us = EARLIER_US + START_EDGES_US[-1]
    settled, _ = sensed(clip, driven(earlier, earlier_end_us), earlier_end_us, sensor)
    ours, steps_us = sensed(clip, driven(drive, end_us), end_us, sensor)
    with patch.dict(PATTERNS, {8: FINE_PATTERN} if is_fine else {}):
        reference, _ = sensed(clip, driven(start(reference_clip), end_us), end_us, sensor)
    all_three = ours, reference, replace(settled, t=settled.t - EARLIER_US)
    centre, border = (
        compare_rates(*(events.t[in_centre(events, clip) == inner] for events in all_three), duration_us=end_us)
        for inner in (True, False)
    )
    return centre, border, step_ripple(ours.t, steps_us)


def measure_correlation(start: Start, clip: Clip, sensor: SensorSettings = IDEAL) -> float:
    """Correlate the ON and OFF count maps of the second 35 ms. Both sensors start at t = 0, from the same levels."""

    def count_map(events: Events) -> np.ndarray:
        counts = np.zeros((2, clip.rig.height, clip.rig.width))
        np.add.at(counts, (events.p, events.y, events.x), events.t >= WINDOW_US)
        return counts.ravel()

    drive, end_us = start(clip), 2 * WINDOW_US
    ours, steps_us = sensed(clip, (step for step in driven(drive, end_us) if step.t_us >= 0), end_us, sensor)
    quarters_us = np.interp(np.arange(4 * len(steps_us) - 3) / 4, np.arange(len(steps_us)), steps_us).astype(int)
    reference, _ = sensed(clip, drawn_whole(drive, clip, quarters_us.tolist(), 16), end_us, sensor)
    return float(np.corrcoef(count_map(reference), count_map(ours))[0, 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", help="all of the scenario's world by default")
    parser.add_argument("--scenario", default="lfe-syn")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--duration", type=float, default=0.3, help="in seconds; at least 0.15")
    parser.add_argument("--side", type=int, default=2, help="views a side for the times; more lower the noise")
    parser.add_argument("--fine-reference", action="store_true", help="32 samples a pixel; four times as slow")
    arguments = parser.parse_args()
    rest = "Peak", "Noise", "Start, and settled"
    print_header("Map", "Correlation", "Ripple", "Centre: count", *rest, "Border: count", *rest, "Missed")
    settings = load_scenario(arguments.scenario, arguments.set).settings
    missing, world = [], rendered_world(settings.world)
    end_us = round(arguments.duration * 1e6)
    for name in arguments.maps or [info.name for info in world.maps()]:
        start = starter(world, world.find_map(name))
        clip_of = partial(first_clip, name, [f"seed={arguments.seed}", *arguments.set], arguments.scenario)
        correlation = measure_correlation(start, clip_of(), settings.sensor)
        centre, border, ripple = measure_timing(
            start, clip_of(arguments.side), end_us, settings.sensor, is_fine=arguments.fine_reference
        )
        misses = ["correlation"] * (correlation < MIN_CORRELATION) + centre.misses + border.misses
        print_row(name, f"{correlation:.3f}", f"{ripple:.1%}", centre, border, ", ".join(misses))
        missing += [name] * bool(misses)
    report_target(f"Accurate events in {', '.join(missing) or 'every map'}", not missing)


if __name__ == "__main__":
    run_benchmark(main)
