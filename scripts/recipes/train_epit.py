"""Train EPIT's `tiny` on the built-in world, and a control that sees one view at a time; score both against bicubic.

Running it again goes on where it stopped. It exits with 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path
from statistics import fmean

import lfgen_models
import simgen
from lfgen_models.epit import PRESETS
from lfgen_models.training.settings import apply_changes
from simgen.evaluation import ImageMethod, baseline, psnr
from simgen.lightfield import LightFieldScene, Recipe, find_scenes, make_pair

SCENARIO = ["regions=1", "rig.rows=7", "rig.cols=7", "rig.width=256", "rig.height=256", "frames.rate_hz=0.2"]
HELD_OUT_DB, CHART_DB, LIGHT_FIELD_DB = 1.5, 2.5, 0.3
SHEARED_SCENES = 4


def control_changes(changes: list[str]) -> list[str]:
    """Return the single-view control's settings: as many pixels a step as `tiny`, and one patch for each view."""
    tiny = apply_changes(PRESETS["tiny"], changes)
    views = (tiny.data.subgrid or tiny.grid_side) ** 2
    more = [f"schedule.batch={tiny.schedule.batch * views}", f"data.reuse={tiny.data.reuse * views}"]
    return [*changes, "network.single_view=true", "data.subgrid=1", "data.shears_px=[0]", *more]


def train(data: Path, run: Path, changes: list[str]) -> ImageMethod:
    card = lfgen_models.train("epit", [data], run, preset="tiny", changes=changes)
    print(f"{run.name}: {card.stages['epit'].cpu_seconds / 60:.1f} minutes of one core")
    return lfgen_models.load_method(run)  # type: ignore[return-value]


def score(
    title: str, methods: dict[str, ImageMethod], scenes: list[LightFieldScene], shears: str = "0"
) -> dict[str, float]:
    """Print each method's PSNR at 2x for each shear, as `simgen eval` finds it. Returns those of the last shear."""
    print(f"\n{title}\nshear" + "".join(f"{name:>12}" for name in methods))
    for variant in Recipe().changed(scales="2", shears=shears).variants():
        by_scene: dict[str, list[float]] = {name: [] for name in methods}
        for scene in scenes:
            low, high = (views[..., 0] for views in make_pair(scene, variant, luma=True)[:2])
            for name, method in methods.items():
                by_scene[name].append(psnr(method.upscale(low, variant.scale), high).mean())
        means = {name: fmean(values) for name, values in by_scene.items()}
        print(f"{variant.shear:5g}" + "".join(f"{value:12.2f}" for value in means.values()), flush=True)
    return means


def meets(scores: dict[str, float], other: str, target_db: float) -> bool:
    gain_db = scores["tiny"] - scores[other]
    print(f"over {other}: {gain_db:+.2f} dB (target {target_db}){'' if gain_db >= target_db else ': MISSED'}")
    return gain_db >= target_db


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder for the data and both runs")
    parser.add_argument("--data", type=Path, help="a data set to use in place of making one")
    parser.add_argument("--chart", type=Path, help="the views of EPFL's ISO_Chart_1")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for both runs")
    options = parser.parse_args()
    chart = find_scenes(options.chart) if options.chart else []
    data = options.data or options.out / "stills"
    if not options.data:
        simgen.run(simgen.load_scenario("lf-stills", SCENARIO), data)
    test = find_scenes(data, splits=["test"])
    methods: dict[str, ImageMethod] = {
        "bicubic": baseline("bicubic"),  # type: ignore[dict-item]
        "one-view": train(data, options.out / "epit-one-view", control_changes(options.set)),
        "tiny": train(data, options.out / "epit-tiny", options.set),
    }
    scores = score(f"{len(test)} scenes of the test maps", methods, test)
    met = [meets(scores, "bicubic", HELD_OUT_DB), meets(scores, "one-view", LIGHT_FIELD_DB)]
    if chart:
        met.append(meets(score("the ISO chart", methods, chart), "bicubic", CHART_DB))
    some = test[:: max(len(test) // SHEARED_SCENES, 1)]
    score(f"{len(some)} scenes of the test maps, cropped alike for all shears", methods, some, "-4..4")
    return 0 if all(met) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except simgen.SimgenError as error:
        sys.exit(str(error))
