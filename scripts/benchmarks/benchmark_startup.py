"""Time what a user waits for before work begins: a clip's start, the demo with nothing cached, `--help` and `info`.

A clip of lfe-syn is recorded at full size in a new process until its step at t = 0, with compiled kernels. Each map is
started with an empty cache of maps, and then again in another region, which has another sun and other traffic.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

from scripts.benchmarks.measuring import ROOT, Stages, clip_stages, run_simgen
from scripts.benchmarks.reporting import peer_checkout, report_row, report_target, run_benchmark
from simgen.cli.commands import COMMANDS
from simgen.files.paths import cache_folder


def time_clips(release: Path, maps: list[str], scratch: Path) -> None:
    for checkout in (ROOT, release):  # Any kernels that are missing are compiled now.
        clip_stages(checkout, maps[0], 0, cache_folder())
    runs: dict[str, list[tuple[Stages, Stages]]] = {"never built": [], "built before": []}
    for map_name in maps:
        (cache := scratch / map_name).mkdir()
        (cache / "kernels").symlink_to(cache_folder() / "kernels")
        for region, pairs in enumerate(runs.values()):
            pairs.append((clip_stages(ROOT, map_name, region, cache), clip_stages(release, map_name, region, cache)))
    means = {
        case: [{key: mean(run[key] for run in side) for key in side[0]} for side in zip(*pairs, strict=True)]
        for case, pairs in runs.items()
    }
    for case, (ours, theirs) in means.items():
        for job, key in ((f"The scene of a map {case}", "scene"), ("With imports and the drawing up to t = 0", "all")):
            peer = f"{release.name}: {theirs[key]:.1f} s"
            report_row(job, f"{ours[key]:.2f} s", peer=peer, ratio=theirs[key] / ours[key])
        print(f"  Stages: {_text(ours)}; {release.name}: {_text(theirs)}")
    (new, theirs), (built, _) = means.values()
    report_target("A map never built starts twice as fast", theirs["all"] >= 2 * new["all"])
    report_target("A map built before has its scene in under a second", built["scene"] < 1)
    report_target("A map built before reaches t = 0 in under a second", built["all"] < 1)
    report_target("Under 1.5 GB", all(ours["memory"] < 1500 for pairs in runs.values() for ours, _ in pairs))


def _text(stages: Stages) -> str:
    return ", ".join(f"{key} {value:.2f}" for key, value in stages.items())


def time_demo(scratch: Path) -> Path:
    usage = run_simgen("run", "demo", "--out", scratch / "demo", environment={"SIMGEN_CACHE": str(scratch / "empty")})
    report_row("`simgen run demo`, with nothing cached", f"{usage.wall_s:.0f} s; {usage.cpu_s:.0f} s of processor time")
    report_target("The demo in under 45 s", usage.wall_s < 45)
    return scratch / "demo"


def _quickest_s(*arguments: object) -> float:
    return min(run_simgen(*arguments).cpu_s for _ in range(2))


def time_commands(data: Path) -> None:
    names = [[], *([command.__name__.removesuffix("_")] for command in COMMANDS)]
    help_s = [_quickest_s(*name, "--help") for name in names]
    info_s = _quickest_s("info", data)
    report_row("`--help` of simgen and of each command", f"{min(help_s):.2f} to {max(help_s):.2f} s")
    report_row("`info` on a small data set", f"{info_s:.2f} s")
    report_target("Help in 0.3 s", max(help_s) <= 0.3)
    report_target("Info in 1 s", info_s <= 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=["old-town", "lakeside"])
    parser.add_argument("--release", type=Path, help="the checkout to compare with [default: the peer simgen-0.3.0]")
    parser.add_argument("--data", type=Path, help="time `info` on this data set, and do not run the demo")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        time_clips((arguments.release or peer_checkout("simgen-0.3.0")).absolute(), arguments.maps, Path(folder))
        time_commands(arguments.data or time_demo(Path(folder)))


if __name__ == "__main__":
    run_benchmark(main)
