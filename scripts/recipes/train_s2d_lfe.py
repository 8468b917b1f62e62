"""Train S2D-LFE's `tiny` preset, score it on held-out maps, and print each target beside its figure.

    simgen run lfe-mini --out lfe-mini
    python scripts/recipes/train_s2d_lfe.py lfe-mini --out runs/s2d-lfe

Running it again goes on with an unfinished run, or only scores a finished one. It exits with 1 if a target is missed.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import lfgen_models
from simgen.evaluation import Options, Report, baseline, evaluate, save_report

MODEL = "S2D-LFE"
BASELINES = ("empty", "nearest", "blurred-mean", "plane-sweep")
LIMIT_CORE_MINUTES = 30
OVER_SWEEP_DB = 0.5


class Target(NamedTuple):
    name: str
    figure: float
    wanted: str
    met: bool


def score(run: Path, data: Path, split: str, windows: int = 8) -> tuple[Report, Report]:
    """Return two reports: one on the autoencoders' reconstructions, and one on generated views."""
    model = lfgen_models.load_method(run)
    autoencoders = {"fine-tuned VAE": lfgen_models.load_method(run / "vae"), "LFE-VAE": model}
    generators = {name: baseline(name) for name in BASELINES} | {MODEL: model}
    return (
        evaluate(autoencoders, data, Options(task="reconstruct", splits=[split], windows=windows)),
        evaluate(generators, data, Options(task="events", splits=[split], windows=windows, controls=True)),
    )


def targets(reports: Sequence[Report]) -> list[Target]:
    rows = {row["model"]: row for report in reports for row in report.summary}

    def gain(ours: str, theirs: str, least_db: float = 0) -> Target:
        gain_db = rows[ours]["psnr"] - rows[theirs]["psnr"]
        return Target(f"{ours} over {theirs}, dB", gain_db, f"above {least_db:g}", gain_db > least_db)

    events, parallax = rows[MODEL]["event_ratio"], rows[MODEL]["parallax"]
    sharper = rows[MODEL]["sharpness"] - rows["plane-sweep"]["sharpness"]
    return [
        gain("LFE-VAE", "fine-tuned VAE"),
        gain(MODEL, "empty", 1),
        gain(MODEL, "nearest", 1),
        Target("events, as a share of the true number", events, "0.95 to 1.05", abs(events - 1) <= 0.05),
        gain(MODEL, f"{MODEL} (shuffled corners)"),
        gain(MODEL, f"{MODEL} (shuffled coordinates)"),
        Target("parallax, as a share of the true one", parallax, "above 0", parallax > 0),
        gain(MODEL, "blurred-mean"),
        gain(MODEL, "plane-sweep", OVER_SWEEP_DB),
        Target("sharpness, less that of plane-sweep", sharper, "at least 0", sharper >= 0),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the data set of `simgen run lfe-mini`")
    parser.add_argument("--out", type=Path, default=Path("runs/s2d-lfe"), help="the run's folder")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as for `simgen train`")
    parser.add_argument("--split", default="test", help="the maps to score on; use val while tuning")
    arguments = parser.parse_args()

    card = lfgen_models.train("s2d-lfe", [arguments.data], arguments.out, preset="tiny", changes=arguments.set)
    reports = score(arguments.out, arguments.data, arguments.split)
    for report in reports:
        save_report(report, arguments.out / "scores" / f"{report.task}-{arguments.split}", overwrite=True)
    minutes = sum(stage.cpu_seconds for stage in card.stages.values()) / 60
    results = [
        Target("training, core-minutes", minutes, f"at most {LIMIT_CORE_MINUTES}", minutes <= LIMIT_CORE_MINUTES)
    ]
    results += targets(reports)
    for name, figure, wanted, met in results:
        print(f"{name}: {figure:.2f} (target {wanted}: {'met' if met else 'MISSED'})")
    print(f"All scores are in {arguments.out / 'scores'}")
    raise SystemExit(not all(target.met for target in results))


if __name__ == "__main__":
    main()
