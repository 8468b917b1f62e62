"""Compare the cost of a step by night and by day, on one core. The exit status is 1 if a target is missed.

    python -m scripts.benchmarks.benchmark_night [MAP ...]

Each map's first clip is streamed for a moment at noon without lamps, and at 23 h with them. The same is done with the
ideal sensor of lfe-syn and with the photometric sensor of the scenario night. A step's cost is processor time, with its
sensing and without key frames. The two hours take turns, a few steps at a time, so that both meet the same machine.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from scripts.benchmarks.benchmark_quality import Start, starter
from scripts.benchmarks.measuring import first_job
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark
from simgen.runner.job import Job
from simgen.streaming.loop import drive_steps, make_chunks
from simgen.worlds.registry import rendered_world

MAX_RATIO = 1.5
HOURS = 12, 23
STEPS_A_TURN = 10


def turns_s(start: Start, job: Job) -> Iterator[float]:
    """Yield the processor time of each ``STEPS_A_TURN`` steps, from the first step after t = 0."""
    with closing(start(job.clip)) as drive:
        chunks = make_chunks(job, drive_steps(drive, job.clip.duration_us, job.settings.frames.rate_hz))
        next(chunks)
        while True:
            start_s = time.process_time()
            for _ in islice(chunks, STEPS_A_TURN):
                pass
            yield time.process_time() - start_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=["downtown", "suburb"])
    parser.add_argument("--scenarios", nargs="+", default=["lfe-syn", "night"])
    parser.add_argument("--wetness", type=float, nargs="+", default=[0, 1])
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--side", type=int, default=5, help="views a side")
    arguments = parser.parse_args()
    world, ratios = rendered_world("builtin"), []
    # At one speed, both hours have steps of about one length.
    common = {"rig.rows": arguments.side, "rig.cols": arguments.side, "traffic.speed_m_s": 10, "frames.rate_hz": 0.1}
    for name in arguments.maps:
        start = starter(world, world.find_map(name))
        for scenario in arguments.scenarios:
            for wetness in arguments.wetness:
                changes = [common | {"weather.time_of_day_h": hour, "weather.wetness": wetness} for hour in HOURS]
                runs = [turns_s(start, first_job(name, each, scenario=scenario)) for each in changes]
                turns = list(islice(zip(*runs, strict=True), arguments.steps // STEPS_A_TURN))
                day_ms, night_ms = (1e3 * sum(each) / len(each) / STEPS_A_TURN for each in zip(*turns, strict=True))
                ratios.append(night_ms / day_ms)
                print(f"{day_ms:.1f} ms a step by day, and {night_ms:.1f} ms by night")
                job = f"A night step of `{scenario}` in `{name}`, with a wetness of {wetness:g}"
                report_row(job, f"{ratios[-1]:.1f} day steps")
    target = f"A night step costs at most {MAX_RATIO:g} times a day step ({max(ratios):.2f} at worst)"
    report_target(target, max(ratios) <= MAX_RATIO)


if __name__ == "__main__":
    run_benchmark(main)
