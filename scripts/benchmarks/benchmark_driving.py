"""Time a second of lfe-syn at full size, drawn, sensed and written, beside another release.

Each map's clip is recorded by both releases in turn. The figures are processor time after t = 0, so start-up is left
out.
"""

import argparse
from pathlib import Path
from statistics import mean, median

from scripts.benchmarks.measuring import ROOT, clip_stages, print_header, print_row
from scripts.benchmarks.reporting import peer_checkout, report_row, report_target, run_benchmark
from simgen.files.paths import cache_folder
from simgen.worlds.streets.world import StreetWorld


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=[info.name for info in StreetWorld().maps()])
    parser.add_argument("--release", type=Path, help="the checkout to compare with [default: the peer simgen-0.3.0]")
    parser.add_argument("--region", type=int, default=4)
    parser.add_argument("--duration", type=float, default=0.08, help="in seconds")
    arguments = parser.parse_args()
    release = (arguments.release or peer_checkout("simgen-0.3.0")).absolute()
    until_us, costs, peak_mb = round(arguments.duration * 1e6), [], 0.0
    print_header("Map", "Seconds for a second", release.name, "Ratio")
    for name in arguments.maps:
        runs = [clip_stages(each, name, arguments.region, cache_folder(), until_us) for each in (ROOT, release)]
        ours, theirs = (run["driving"] / arguments.duration for run in runs)
        print_row(name, f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.2f}")
        costs.append((ours, theirs))
        peak_mb = max(peak_mb, runs[0]["memory"])
    (ours, theirs), ratios = map(mean, zip(*costs, strict=True)), [old / new for new, old in costs]
    job, peer = f"A second of driving, in the mean of {len(costs)} maps", f"{release.name}: {theirs:.0f} s"
    report_row(job, f"{ours:.0f} s; at most {peak_mb / 1000:.2f} GB", peer=peer, ratio=theirs / ours)
    report_row("The same on the map that gains least", "", ratio=min(ratios))
    report_target(f"Twice as fast on every map (median {median(ratios):.2f}, best {max(ratios):.2f})", min(ratios) >= 2)
    report_target("Under 1.5 GB", peak_mb < 1500)


if __name__ == "__main__":
    run_benchmark(main)
