"""Make short clips of streets and rooms, train S2D-LFE's `tiny` on them, and print the tables of docs/networks.md.

    python -m scripts.recipes.s2d_lfe_tables work [--only main controls cameras grids ablations]

Running it again goes on where it stopped. Clips, checkpoints and scores are all kept in the folder.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import lfgen_models
import simgen
from lfgen_models.s2d_lfe.learned_guide import LearnedGuide
from scripts.benchmarks.measuring import print_header, print_row
from simgen.evaluation import Options, baseline, evaluate
from simgen.evaluation.reports.report import SCORES, Row
from simgen.toolkit import write_text_atomically


class Clips(NamedTuple):
    scenario: str
    changes: dict[str, Any]
    splits: tuple[str, ...] = ("test",)
    windows: int = 2
    """How many of each clip are scored."""


STREETS = {"preview": False}
ROOMS = {"regions": 1, "rig.width": 128, "rig.height": 96}
NEW_SEED = {"seed": 19}
BRIEF_STREETS = STREETS | NEW_SEED | {"duration_s": 0.1}
GRID_SIDES = range(5, 10)
DATA = {
    "streets": Clips("lfe-mini", STREETS | {"duration_s": 0.5}, ("train", "val")),
    "indoor": Clips("lfe-indoor", ROOMS | {"duration_s": 0.3}, ("train", "val")),
    "streets-test": Clips("lfe-mini", STREETS | NEW_SEED, windows=8),
    "indoor-test": Clips("lfe-indoor", ROOMS | NEW_SEED | {"duration_s": 0.5, "frames.rate_hz": 5}),
    "streets-346x260": Clips("lfe-mini", BRIEF_STREETS | {"rig.width": 346, "rig.height": 260}, windows=1),
    "indoor-346x260": Clips(
        "lfe-indoor", NEW_SEED | {"regions": 1, "duration_s": 0.1, "maps": ["lounge", "still-life"]}, windows=1
    ),
    "unequal-thresholds": Clips("lfe-mini", BRIEF_STREETS | {"rig.threshold_error": 0.2}),
    "noisy-sensor": Clips("lfe-mini", BRIEF_STREETS | {"sensor.model": "v2e", "sensor.preset": "noisy"}),
} | {
    f"grid-{side}": Clips(
        "lfe-mini", BRIEF_STREETS | {"maps": ["midtown"], "rig.rows": side, "rig.cols": side, "rig.aperture_m": 0.24}
    )
    for side in GRID_SIDES
}
BOTH_WORLDS = ["guide.steps=3600"]
"""A step costs more indoors, where there are more planes."""
EPIT_ASR = ["task=events", "schedule.steps=1500"]
NO_GUIDE = ["diffusion.guide_planes=0", "diffusion.steps=500", "diffusion.sampling_steps=1"]
COLUMNS = ("psnr", "ssim", "epi_psnr", "temporal_psnr", "event_ratio", "sharpness", "parallax")


class Entry(NamedTuple):
    """A method to score. Its scores are kept beside its weights, so that they go when those do."""

    name: str
    folder: Path
    load: Callable[[], Any]


@dataclass
class Work:
    """The folder of one experiment. Whatever a table needs is made when it is first asked for."""

    out: Path
    changes: list[str]

    def data(self, name: str) -> Path:
        clips = DATA[name]
        simgen.run(simgen.load_scenario(clips.scenario, clips.changes), self.out / name, splits=clips.splits)
        return self.out / name

    @cached_property
    def training_data(self) -> list[Path]:
        return [self.data("streets"), self.data("indoor")]

    def train(self, model: str, name: str, changes: list[str], worlds: int = 2, **options: Any) -> Path:
        """Train on the streets, or on both worlds."""
        card = lfgen_models.train(model, self.training_data[:worlds], self.out / name, changes=changes, **options)
        print(f"{name}: {sum(stage.cpu_seconds for stage in card.stages.values()) / 60:.1f} core-minutes")
        return self.out / name

    @cached_property
    def streets_run(self) -> Path:
        return self.train("s2d-lfe", "tiny-streets", self.changes, worlds=1)

    @cached_property
    def run(self) -> Path:
        return self.train("s2d-lfe", "tiny-both", [*BOTH_WORLDS, *self.changes])

    def baseline(self, name: str) -> Entry:
        return Entry(name, self.out, lambda: baseline(name))

    def tiny(self, name: str = "tiny", steps: int | None = None, *, untrained_guide: bool = False) -> Entry:
        def load() -> Any:
            method: Any = lfgen_models.load_method(self.run)
            method.sampling_steps = method.sampling_steps if steps is None else steps
            if untrained_guide:  # Its last layers start at zero, so the random ones have no effect.
                guide = LearnedGuide(method.network.settings.guide.channels)
                method.network.guide = guide.to(next(method.network.parameters()).device)
            return method

        return Entry(name, self.run, load)

    def scores(self, entry: Entry, data: str, **options: Any) -> list[Row]:
        """Return the rows of the summary, which has more than one with ``controls``."""
        path = entry.folder / "scores" / f"{'-'.join([data, entry.name, *options])}.json"
        if not path.is_file():
            usual = Options(task="events", windows=DATA[data].windows)
            report = evaluate({entry.name: entry.load()}, self.data(data), replace(usual, **options))
            path.parent.mkdir(exist_ok=True)
            write_text_atomically(path, report.to_json())
        return json.loads(path.read_text())["summary"]

    def table(self, names: Iterable[str], entries: list[Entry], **options: Any) -> list[Row]:
        return [row | {"set": name} for name in names for one in entries for row in self.scores(one, name, **options)]


def stored(name: str, run: Path, stage: str = "") -> Entry:
    return Entry(name, run, lambda: lfgen_models.load_method(run / stage))


def main_table(work: Work) -> list[Row]:
    epit = stored("EPIT-ASR", work.train("epit", "epit-asr", EPIT_ASR))
    baselines = [work.baseline(name) for name in ("nearest", "blurred-mean", "plane-sweep")]
    return work.table(
        ["streets-test", "indoor-test"], [*baselines, epit, stored("tiny, streets only", work.streets_run), work.tiny()]
    )


def controls_table(work: Work) -> list[Row]:
    untrained = work.tiny("untrained guide", 0, untrained_guide=True)
    rows = work.table(["streets-test"], [untrained, work.tiny("guide", 0)])
    rows += work.table(["streets-test"], [work.tiny()], controls=True)
    return rows + work.table(["indoor-test"], [untrained])


def cameras_table(work: Work) -> list[Row]:
    names = ["streets-346x260", "indoor-346x260", "unequal-thresholds", "noisy-sensor"]
    return work.table(names, [work.baseline("plane-sweep"), work.tiny()])


def grids_table(work: Work) -> list[Row]:
    return work.table([f"grid-{side}" for side in GRID_SIDES], [work.baseline("plane-sweep"), work.tiny()])


def ablations_table(work: Work) -> list[Row]:
    """The paper's Tables 3 and 4. Like the paper's network, the two of Table 4 have no guide."""
    stages = {"S-VAE": "guide", "FT-VAE": "vae", "LFE-VAE": "lfe-vae"}
    autoencoders = [stored(name, work.streets_run, stage) for name, stage in stages.items()]
    generators = []
    for kind in ("concat", "adapter"):
        changes = [*work.changes, *NO_GUIDE, f"diffusion.conditioning={kind}"]
        run = work.train("s2d-lfe", kind, changes, worlds=1, stage="diffusion", init_from=work.streets_run / "lfe-vae")
        generators.append(stored(kind, run))
    return work.table(["streets-test"], autoencoders, task="reconstruct") + work.table(["streets-test"], generators)


TABLES = {
    "main": main_table,
    "controls": controls_table,
    "cameras": cameras_table,
    "grids": grids_table,
    "ablations": ablations_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder for the data, the runs and the scores")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for S2D-LFE's training")
    options = parser.parse_args()
    work = Work(options.out, options.set)
    for name, rows in {name: TABLES[name](work) for name in options.only}.items():
        print(f"\n{name}\n")
        print_header("Data", "Method", *(SCORES[column].heading for column in COLUMNS))
        for row in rows:
            cells = ("" if row.get(key) is None else f"{row[key]:.{2 + (key == 'ssim')}f}" for key in COLUMNS)
            print_row(row["set"], row["model"], *cells)


if __name__ == "__main__":
    try:
        main()
    except simgen.SimgenError as error:
        sys.exit(str(error))
