"""Measure the runner's overhead on many clips, and how well --dry-run predicts time and disk space.

    python -m scripts.benchmarks.benchmark_farm

It needs two cores and Ray, and takes about five minutes. Four clips are made by two workers, by two independent runs
and on two Ray nodes. Then 1,620 clips are planned, with no sample, and listed. The exit status is 1 if a target is
missed.
"""

import argparse
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import simgen
from scripts.benchmarks.measuring import Usage, run_command, run_simgen
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark, skip
from simgen import machine
from simgen.dataset.format import layout
from simgen.runner.folder.prepare import prepare_folder
from simgen.runner.plan.run_plan import plan_run
from simgen.slots.cpu import CpuPool
from simgen.worlds.streets.world import StreetWorld
from tests.runner.support.local_ray import LOOPBACK_ONLY, RayCluster

MAPS, QUICK_MAP = ("downtown", "boulevard"), "tunnel"
MAX_OVERHEAD, MAX_ERROR, MAX_PLANNING_S, MANY_REGIONS = 0.10, 0.30, 2.0, 90
UNITS = {"s": 1, "minutes": 60, "kB": 1e3, "MB": 1e6, "GB": 1e9}

PLAN_ONLY = """
import simgen, sys
simgen.run(simgen.load_scenario("lfe-syn", sys.argv[2:]), sys.argv[1], dry_run=True, quiet=True)
"""


def scaling(scratch: Path, duration_s: float, regions: int) -> None:
    def run(folder: str, *options: object, cores: int = 2) -> Usage:
        sets = [f"--set={change}" for change in ("preview=false", f"regions={regions}", f"duration_s={duration_s}")]
        words = "run", "lfe-mini", "--maps", ",".join(MAPS), "--out", scratch / folder, *sets, *options
        return run_simgen(*words, environment=LOOPBACK_ONLY | {"LOKY_MAX_CPU_COUNT": str(cores)})

    with ThreadPoolExecutor() as pool:
        alone_s = max(pool.map(lambda part: run(f"part-{part}", f"--part={part}/2", cores=1).wall_s, (1, 2)))
    plan, local_s = run("local", "--dry-run").output, run("local").wall_s
    _report_overhead("Four clips on two workers", local_s, "two independent runs", alone_s)
    with RayCluster(nodes=2) as cluster:
        ray_s = run("ray", "--ray", cluster.address).wall_s
    _report_overhead("The same on two Ray nodes", ray_s, "two workers", local_s)

    size_bytes = sum(path.stat().st_size for path in layout.find_shards(scratch / "local"))
    for name, real in (("time", local_s), ("disk", size_bytes)):
        number, unit = re.findall(rf"{name}: +about ([\d.]+) (\w+)", plan)[0]
        error = float(number) * UNITS[unit] / real - 1
        report_row(f"The dry run's error in their {name}", f"{error:+.0%}")
        report_target(f"Foretold {name} within {MAX_ERROR:.0%}", abs(error) <= MAX_ERROR)


def many_clips(scratch: Path) -> None:
    """Time planning and ``info`` on a folder in which every shard is one short clip with a 5x5 rig."""
    changes = [f"regions={MANY_REGIONS}", "duration_s=0.002", "rig.width=8", "rig.height=8", "preview=false"]
    scenario, root = simgen.load_scenario("lfe-syn", changes), scratch / "many"
    (model,) = simgen.run(scenario, scratch / "model", maps=QUICK_MAP, part=f"1/{MANY_REGIONS}", quiet=True).shards
    plan = plan_run(scenario, CpuPool(StreetWorld()), root)
    planning = sys.executable, "-c", PLAN_ONLY, root, *changes
    figures = {"planning, in a new folder": run_command(*planning).wall_s}
    prepare_folder(root, plan.manifest, plan.plans, {})
    for path in plan.shards:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(model)
    figures |= {
        "planning, to resume": run_command(*planning).wall_s,
        "`info`, on a copy": run_simgen("info", root).wall_s,
    }
    figures["`info`, after a run or another `info`"] = run_simgen("info", root).wall_s
    for name, seconds in figures.items():
        report_row(f"{len(plan.jobs):,} clips: {name}", f"{seconds:.1f} s")
        report_target(f"Within {MAX_PLANNING_S:g} s: {name}", seconds < MAX_PLANNING_S)


def _report_overhead(job: str, seconds: float, reference: str, reference_s: float) -> None:
    excess = seconds / reference_s - 1
    report_row(f"{job}, against {reference}", f"{excess:+.1%} in time")
    report_target(f"{job}, within {MAX_OVERHEAD:.0%} ({seconds:.1f} s for {reference_s:.1f})", excess <= MAX_OVERHEAD)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration-s", type=float, default=0.5, help="of each clip; the default is 30 s of work")
    parser.add_argument("--regions", type=int, default=2, help="clips for each worker")
    arguments = parser.parse_args()
    if machine.cores() < 2 or not find_spec("ray"):
        skip("it needs two cores and Ray")
    with tempfile.TemporaryDirectory() as scratch:
        many_clips(Path(scratch))  # This also compiles the kernels.
        scaling(Path(scratch), arguments.duration_s, arguments.regions)


if __name__ == "__main__":
    run_benchmark(main)
