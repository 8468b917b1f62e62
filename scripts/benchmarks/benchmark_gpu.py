"""Check a CUDA card against the CPU, and time it: whole runs to the disk, and the sensors alone.

    python -m scripts.benchmarks.benchmark_gpu

It runs `simgen doctor --device cuda` and the tests that need a card, and stops if either fails. It then makes four
clips of each scene at two lengths. The difference leaves out the start, which a data set's long clips hardly feel. That
needs about 10 GB of free space in --folder. To try it without a card, set NUMBA_ENABLE_CUDASIM=1 and give
`streets --clips 1 --seconds 0.1 --set rig.rows=1 --set rig.cols=1 --set rig.width=32 --set rig.height=32`.
"""

import argparse
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from scripts.benchmarks.measuring import GPU_SCENES, THRESHOLD, downtown_frames, run_command, run_simgen
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark, skip
from simgen import InputError
from simgen.compute.gpu_listing import SIMULATOR, visible_gpus
from simgen.scenario.sensor import SensorSettings

SHORT_SHARE = 0.1
TESTS = "tests/render/cuda", "tests/sensor/cuda"
SENSORS: dict[str, dict[str, Any]] = {"ideal": {}, "noisy": {"model": "v2e", "preset": "noisy"}}
SENSOR_FRAMES = 33


def time_scene(name: str, clips: int, seconds: float, changes: list[str], folder: Path | None) -> float:
    """Return the seconds of clips that one card writes in a second."""
    scenario, map_name = GPU_SCENES[name]

    def wall_s(duration_s: float) -> float:
        sets = [f"--set={change}" for change in (f"regions={clips}", f"duration_s={duration_s:g}", *changes)]
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            options = "--maps", map_name, "--device=cuda", "--gpus=0", "--out", Path(scratch, "clips")
            return run_simgen("run", scenario, *options, *sets).wall_s

    wall_s(seconds * SHORT_SHARE)  # This one compiles the kernels and builds the map.
    return clips * seconds * (1 - SHORT_SHARE) / (wall_s(seconds) - wall_s(seconds * SHORT_SHARE))


def time_sensors(side: int, steps: int) -> dict[str, tuple[float, float]]:
    """Return each model's pixels and events a second, with frames on the card and sorted events on the host.

    One view of a drive is given to ``side`` x ``side`` views, and played to and fro at its own pace, along cubics.
    """
    from simgen.compute.cuda.runtime import upload
    from simgen.sensor.cuda.array import CudaSensorArray

    frames, times_us = map(np.array, zip(*downtown_frames(SENSOR_FRAMES), strict=True))
    step_us, loop = int(np.diff(times_us).mean()), np.concatenate([frames, frames[-2:0:-1]])
    slopes = (np.roll(loop, -1, axis=0) - np.roll(loop, 1, axis=0)) / np.float32(2 * step_us)
    pairs = [[upload(np.tile(each, (side, side, 1, 1))) for each in pair] for pair in zip(loop, slopes, strict=True)]
    speeds = {}
    for name, keys in SENSORS.items():
        options: dict[str, Any] = {"threshold_pos": THRESHOLD, "threshold_neg": THRESHOLD, "seeds": range(side**2)}
        sensors = CudaSensorArray(SensorSettings(**keys), pinned=True, **options)
        for first in (0, steps):  # The first half compiles, and lets the buffers grow.
            start_s, events = time.perf_counter(), 0
            for step in range(first, first + steps):
                frame, slope = pairs[step % len(pairs)]
                events += sum(map(len, sensors.step(frame, step * step_us, slope)))
            events += sum(map(len, sensors.finish()))
            took_s = time.perf_counter() - start_s
        speeds[name] = steps * side**2 * frames[0].size / took_s, events / took_s
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", nargs="*", default=list(GPU_SCENES), help=f"of {', '.join(GPU_SCENES)}")
    parser.add_argument("--clips", type=int, default=4, help="how many clips a run makes")
    parser.add_argument("--seconds", type=float, default=5, help="the length of the longer clips")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as for `simgen run`")
    parser.add_argument("--folder", type=Path, help="where to write; by default the system's temporary folder")
    arguments = parser.parse_args()
    if not find_spec("numba_cuda"):
        skip("it needs the extra cuda")
    try:
        card = visible_gpus()[0].name
    except InputError as error:
        skip(str(error))
    print(run_simgen("doctor", "--device=cuda", "--gpus=0").output, flush=True)
    if card != SIMULATOR:
        print(run_command(sys.executable, "-m", "pytest", "-q", "-k", "real", *TESTS).output, flush=True)
    for name in arguments.scenes:
        speed = time_scene(name, arguments.clips, arguments.seconds, arguments.set, arguments.folder)
        report_row(f"Writing clips of {name}, on {card}", f"{speed:.2g} s a second")
        if name == "streets":
            report_target("a second of lfe-syn a second", speed >= 1)
    for name, (pixels, events) in time_sensors(*((1, 3) if card == SIMULATOR else (5, 1000))).items():
        report_row(f"The sensor `{name}` alone, on {card}", f"{pixels / 1e9:.3g} Gpx/s; {events / 1e6:.3g} Mev/s")


if __name__ == "__main__":
    run_benchmark(main)
