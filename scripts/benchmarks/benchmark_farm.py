"""What running many clips costs beyond making them, and how well --dry-run foretells it. It takes four minutes.

Run it from the root, on an idle machine with two cores or more, as ``python -m scripts.benchmarks.benchmark_farm``.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import simgen
from simgen.dataset.format import layout
from simgen.runner.folder.prepare import prepare_folder
from simgen.runner.plan.run_plan import plan_run
from simgen.slots.cpu import CpuPool
from simgen.worlds.streets.world import BuiltinWorld
from tests.runner.ray_cluster import LOOPBACK_ONLY, RayCluster

MAPS, QUICK_MAP = ("downtown", "boulevard"), "tunnel"
MOST_OVERHEAD, MOST_ERROR, MOST_PLANNING_S, MANY_REGIONS = 0.10, 0.30, 2.0, 90
UNITS = {"s": 1, "minutes": 60, "kB": 1e3, "MB": 1e6, "GB": 1e9}

Row = tuple[str, str, bool]
"""The target, the figure, and whether it is met."""


def timed(*commands: list[object]) -> tuple[float, str]:
    """Run simgen commands side by side. Returns the seconds until the last has ended, and what the first printed."""
    start_s = time.perf_counter()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | LOOPBACK_ONLY}
    running = [subprocess.Popen([sys.executable, "-m", "simgen", *map(str, words)], **options) for words in commands]
    printed = [process.communicate() for process in running]
    for process, (_, errors) in zip(running, printed, strict=True):
        if process.returncode:
            raise SystemExit(errors.decode())
    return time.perf_counter() - start_s, printed[0][0].decode()


def scaling(scratch: Path, duration_s: float, regions: int) -> Iterator[Row]:
    def run(folder: str, *options: object) -> list[object]:
        sets = [f"--set={change}" for change in ("preview=false", f"regions={regions}", f"duration_s={duration_s}")]
        return ["run", "lfe-mini", "--maps", ",".join(MAPS), "--out", scratch / folder, *sets, *options]

    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # One thread for each worker.
    alone_s, _ = timed(*(run(f"part-{number}", f"--part={number}/2") for number in (1, 2)))
    os.environ["LOKY_MAX_CPU_COUNT"] = "2"
    local_s, plan = timed(run("local"))
    yield _ratio("Two workers against two independent runs", local_s, alone_s)
    with RayCluster(nodes=2) as cluster:
        ray_s, _ = timed(run("ray", "--ray", cluster.address))
    yield _ratio(f"Ray against joblib, on clips of {local_s / regions:.0f} s work", ray_s, local_s)

    size_bytes = sum(path.stat().st_size for path in layout.find_shards(scratch / "local"))
    for name, real in (("time", local_s), ("disk", size_bytes)):
        number, unit = re.findall(rf"{name}: +about ([\d.]+) (\w+)", plan)[0]
        error = float(number) * UNITS[unit] / real - 1
        figure = f"{number} {unit} for {real / UNITS[unit]:.1f} ({error:+.0%})"
        yield f"Foretold {name} within {MOST_ERROR:.0%}", figure, abs(error) <= MOST_ERROR


def many_clips(scratch: Path) -> Iterator[Row]:
    """A finished folder in which every shard is one short clip with a 5x5 rig."""
    changes = [f"regions={MANY_REGIONS}", "duration_s=0.002", "rig.width=8", "rig.height=8", "preview=false"]
    scenario, root = simgen.load_scenario("lfe-syn", changes), scratch / "many"
    (model,) = simgen.run(scenario, scratch / "model", maps=QUICK_MAP, part=f"1/{MANY_REGIONS}", quiet=True).shards
    plan = plan_run(scenario, CpuPool(BuiltinWorld()), root)
    dry_run = ["run", "--dry-run", "--out", root, *(f"--set={change}" for change in changes)]
    figures = {"Planning, in a new folder": timed(dry_run)[0]}
    prepare_folder(root, plan.manifest, plan.plans, {})
    for path in plan.shards:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(model)
    figures |= {"Planning, to resume": timed(dry_run)[0], "info, on a copy": timed(["info", root])[0]}
    figures["info, after a run or another info"] = timed(["info", root])[0]
    for name, seconds in figures.items():
        yield (
            f"{name}: {len(plan.jobs):,} clips in {MOST_PLANNING_S:g} s",
            f"{seconds:.2f} s",
            seconds < MOST_PLANNING_S,
        )


def _ratio(name: str, seconds: float, reference_s: float) -> Row:
    excess = seconds / reference_s - 1
    figure = f"{seconds:.1f} s for {reference_s:.1f} ({excess:+.1%})"
    return f"{name}, within {MOST_OVERHEAD:.0%}", figure, excess <= MOST_OVERHEAD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration-s", type=float, default=0.5, help="of each clip; the default is 30 s of work")
    parser.add_argument("--regions", type=int, default=2, help="clips for each worker")
    arguments, all_met = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as scratch:
        # The first of these also compiles the kernels.
        for rows in (many_clips(Path(scratch)), scaling(Path(scratch), arguments.duration_s, arguments.regions)):
            for target, figure, met in rows:
                print(f"{target}: {figure}: {'met' if met else 'MISSED'}", flush=True)
                all_met &= met
    raise SystemExit(not all_met)


if __name__ == "__main__":
    main()
