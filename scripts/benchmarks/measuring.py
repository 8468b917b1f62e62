"""What the benchmarks share: clips to work on, timers, tables, and the v2e package.

Run one benchmark, with its own options, as ``python -m scripts.benchmarks.benchmark_NAME`` from the repository's root.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scripts.benchmarks.reporting import PEERS_VARIABLE
from simgen import InputError, load_scenario
from simgen.runner.job import Job, manifest_of
from simgen.scenario.clip import Mount, TrafficLoad, Weather
from simgen.scenario.plan import plan_map
from simgen.sensor import V2eParameters
from simgen.sensor.models.v2e_upstream import import_v2e
from simgen.streaming.loop import open_stream
from simgen.worlds.interface import Step, World
from simgen.worlds.registry import rendered_world

THRESHOLD = 0.125
"""The contrast threshold of the sensors that are timed on ``downtown_frames``."""
REAL_TIME_EVENTS_PER_S = 90e6
"""What a full-size rig makes in a second of driving."""
GPU_SCENES = {"streets": ("lfe-syn", "downtown"), "night": ("night", "downtown"), "rooms": ("lfe-indoor", "office")}
"""The scenario and the map of each kind of scene that the GPU's path is timed on."""

# A child's peak memory starts at that of the process that made it, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
_MAXRSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024

ROOT = Path(__file__).parents[2]
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")

Stages = dict[str, float]
"""Processor seconds for the imports, the scene, the drawing up to t = 0 and the driving after; and the peak in MB."""
Frames = list[tuple[np.ndarray, int]]
"""Luminance (H, W), each with its time in microseconds."""


class Usage(NamedTuple):
    """What a command took, and what it printed."""

    wall_s: float
    cpu_s: float
    """The sum over all of the command's processes."""
    memory_mb: float
    """The peak of its largest process."""
    output: str


def run_command(*words: object, folder: Path | None = None, environment: Mapping[str, str] | None = None) -> Usage:
    """Run a command in ``folder``, with ``environment`` added to ours. The benchmark ends if it fails."""
    command, start_s = [sys.executable, "-c", _MEASURE, *map(str, words)], time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env={**os.environ, **(environment or {})}, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    cpu_s, peak = map(float, figures.split())
    return Usage(time.perf_counter() - start_s, cpu_s, peak / _MAXRSS_PER_MB, output)


def run_simgen(*arguments: object, environment: Mapping[str, str] | None = None) -> Usage:
    return run_command(sys.executable, "-m", "simgen", *arguments, environment=environment)


@contextmanager
def given_or_made(given: Path | None, maps: str, *changes: str) -> Iterator[Path]:
    """Give the user's data set, or else a temporary one with a clip of ``lfe-syn`` in each of ``maps``."""
    with tempfile.TemporaryDirectory() as folder:
        if given is None:
            sets = [f"--set={change}" for change in ("regions=1", "preview=false", *changes)]
            run_simgen("run", "--maps", maps, "--out", folder, *sets)
        yield given or Path(folder)


def clip_stages(checkout: Path, map_name: str, region: int, cache: Path, until_us: int = 0) -> Stages:
    """Record a clip of lfe-syn up to ``until_us`` with the release in ``checkout``, in a new process of one thread."""
    path = os.pathsep.join(filter(None, (str(checkout), os.environ.get("PYTHONPATH"))))
    script = Path(__file__).with_name("clip_stages.py")
    environment = {**_ONE_THREAD, "PYTHONPATH": path, "SIMGEN_CACHE": str(cache)}
    usage = run_command(sys.executable, "-P", script, map_name, region, until_us, environment=environment)
    stages = json.loads(usage.output)
    return stages | {"all": sum(stages.values()), "memory": usage.memory_mb}


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Call ``work``, and return the seconds that it took in wall time and in CPU time."""
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall_s, time.process_time() - cpu_s


def print_header(*columns: str) -> None:
    """Start a table in Markdown."""
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def first_job(
    map_name: str,
    changes: Mapping[str, Any] | Iterable[str],
    *,
    scenario: str = "lfe-syn",
    world: World | None = None,
    shard: Path = Path(),
) -> Job:
    """Plan a map's first clip. ``shard`` matters only if the job is recorded, and not just streamed."""
    settings = load_scenario(scenario, changes).settings
    world = world or rendered_world(settings.world)
    map_info = world.find_map(map_name)
    clip = plan_map(settings, map_info.name, map_info.split)[0]
    return Job(world, settings, map_info, clip, manifest=manifest_of(world, settings), shard=shard)


def downtown_frames(count: int) -> Frames:
    """Return the first steps of one 346x260 camera that drives downtown at 10 m/s, late on a fair morning."""
    job, frames = first_job("downtown", {"rig.rows": 1, "rig.cols": 1}), []
    clip = replace(job.clip, mount=Mount(), weather=Weather(), traffic=TrafficLoad(speed_m_s=10.0))

    def keep(step: Step) -> None:
        if step.t_us >= 0:
            frames.append((step.luminance[0, 0].copy(), step.t_us))

    with open_stream(replace(job, clip=clip), on_step=keep) as chunks:
        while len(frames) < count:
            next(chunks)
    return frames[:count]


def prepare_v2e() -> bool:
    """Make the v2e package quiet and single-threaded. If it cannot be imported, say so and return False."""
    if peers := os.environ.get(PEERS_VARIABLE):
        sys.path.append(str(Path(peers, "v2e")))
    try:
        import_v2e()
    except InputError as error:
        print(f"Going on without the v2e package: {error}")
        return False
    import_module("torch").set_num_threads(1)
    logging.disable(logging.WARNING)
    return True


def v2e_emulator(parameters: V2eParameters) -> Any:
    """Make v2e's own ``EventEmulator`` with our parameters, less the hot pixels that it lacks."""
    values = {key: value for key, value in asdict(parameters).items() if not key.startswith("hot_pixel")}
    return import_v2e().EventEmulator(**values, seed=1, device="cpu")
