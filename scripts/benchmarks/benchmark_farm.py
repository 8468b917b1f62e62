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
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import simgen
from scripts.benchmarks.measuring import Usage, report_target, run_command, run_simgen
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

Row = tuple[str, bool]
"""A target with its figure, and whether it is met."""


def scaling(scratch: Path, duration_s: float, regions: int) -> Iterator[Row]:
    def run(folder: str, *options: object, cores: int = 2) -> Usage:
        sets = [f"--set={change}" for change in ("preview=false", f"regions={regions}", f"duration_s={duration_s}")]
        words = "run", "lfe-mini", "--maps", ",".join(MAPS), "--out", scratch / folder, *sets, *options
        return run_simgen(*words, environment=LOOPBACK_ONLY | {"LOKY_MAX_CPU_COUNT": str(cores)})

    with ThreadPoolExecutor() as pool:
        alone_s = max(pool.map(lambda part: run(f"part-{part}", f"--part={part}/2", cores=1).wall_s, (1, 2)))
    plan, local_s = run("local", "--dry-run").output, run("local").wall_s
    yield _ratio("Two workers against two independent runs", local_s, alone_s)
    with RayCluster(nodes=2) as cluster:
        ray_s = run("ray", "--ray", cluster.address).wall_s
    yield _ratio(f"Ray against local workers, on clips of {local_s / regions:.0f} s work", ray_s, local_s)

    size_bytes = sum(path.stat().st_size for path in layout.find_shards(scratch / "local"))
    for name, real in (("time", local_s), ("disk", size_bytes)):
        number, unit = re.findall(rf"{name}: +about ([\d.]+) (\w+)", plan)[0]
        error = float(number) * UNITS[unit] / real - 1
        figure = f"{number} {unit} for {real / UNITS[unit]:.1f} ({error:+.0%})"
        yield f"Foretold {name} within {MAX_ERROR:.0%}: {figure}", abs(error) <= MAX_ERROR


def many_clips(scratch: Path) -> Iterator[Row]:
    """Time planning and ``info`` on a folder in which every shard is one short clip with a 5x5 rig."""
    changes = [f"regions={MANY_REGIONS}", "duration_s=0.002", "rig.width=8", "rig.height=8", "preview=false"]
    scenario, root = simgen.load_scenario("lfe-syn", changes), scratch / "many"
    (model,) = simgen.run(scenario, scratch / "model", maps=QUICK_MAP, part=f"1/{MANY_REGIONS}", quiet=True).shards
    plan = plan_run(scenario, CpuPool(StreetWorld()), root)
    planning = sys.executable, "-c", PLAN_ONLY, root, *changes
    figures = {"Planning, in a new folder": run_command(*planning).wall_s}
    prepare_folder(root, plan.manifest, plan.plans, {})
    for path in plan.shards:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(model)
    figures |= {
        "Planning, to resume": run_command(*planning).wall_s,
        "info, on a copy": run_simgen("info", root).wall_s,
    }
    figures["info, after a run or another info"] = run_simgen("info", root).wall_s
    for name, seconds in figures.items():
        yield f"{name}: {len(plan.jobs):,} clips in {MAX_PLANNING_S:g} s: {seconds:.2f} s", seconds < MAX_PLANNING_S


def _ratio(name: str, seconds: float, reference_s: float) -> Row:
    excess = seconds / reference_s - 1
    figure = f"{seconds:.1f} s for {reference_s:.1f} ({excess:+.1%})"
    return f"{name}, within {MAX_OVERHEAD:.0%}: {figure}", excess <= MAX_OVERHEAD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration-s", type=float, default=0.5, help="of each clip; the default is 30 s of work")
    parser.add_argument("--regions", type=int, default=2, help="clips for each worker")
    arguments, all_met = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as scratch:
        # The first of these also compiles the kernels.
        for rows in (many_clips(Path(scratch)), scaling(Path(scratch), arguments.duration_s, arguments.regions)):
            for row in rows:
                all_met &= report_target(*row)
    raise SystemExit(not all_met)


if __name__ == "__main__":
    main()
