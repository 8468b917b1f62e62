"""The protocol ``s2d-lfe``: grids of count maps from their four corners."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from simgen.dataset.format.layout import US_PER_MS
from simgen.dataset.read.shard import Shard
from simgen.evaluation.cases.events import EventCase
from simgen.evaluation.cases.selection import chosen_clips, require_unique
from simgen.evaluation.grids import subgrid_views
from simgen.evaluation.metrics.perceptual import PERCEPTUAL_SCORES
from simgen.evaluation.options import Options
from simgen.evaluation.protocols.base import (
    Entries,
    ScoreJobs,
    jobs_for,
    measured,
    require_work,
    takes_views,
)
from simgen.evaluation.protocols.published import S2D_LFE_PAPER, quoted
from simgen.evaluation.reports.paper import Cell, PaperTable, ProtocolReport
from simgen.evaluation.reports.report import SCORES, Row, grouped
from simgen.evaluation.result_folder import ResultFolder
from simgen.formatting import counted

_SIDE = 5
_DENSER_SIDES = (6, 7, 8)
_CONSISTENCY_SIDES = range(5, 10)
_WITH_TRUTH = ("psnr", "ssim", "lpips")
_WITHOUT_TRUTH = ("niqe", "brisque", "musiq")
_DIGITS = {"ssim": 3, "lpips": 3, "epi_ssim": 3}
"""The paper prints the other scores with two."""


def s2d_lfe(
    entries: Entries, sources: Sequence[Path], options: Options, parts: Collection[str], score: ScoreJobs
) -> ProtocolReport:
    """Make Tables 1 to 4 of the S2D-LFE paper, and the figures of its plot of angular consistency."""
    clips = chosen_clips(sources, options.splits, learned=any(method.parameters != 0 for _, method in entries))
    is_blind = bool(set(options.iqa) & set(_WITHOUT_TRUTH))
    generated, rebuilt = [], []
    for name, shard in clips:
        sides = {_SIDE} if "main" in parts else set()
        if "views" in parts:
            sides |= {side for side in _CONSISTENCY_SIDES if _has_truth(shard, side)}
            sides |= set(_DENSER_SIDES if is_blind else ())
        generated += [
            EventCase(shard, name, "events", side, options, _has_truth(shard, side)) for side in sorted(sides)
        ]
        if "autoencoder" in parts and _has_truth(shard, _SIDE):
            rebuilt.append(EventCase(shard, name, "reconstruct", _SIDE, options))
    require_unique([*generated, *rebuilt])
    jobs = jobs_for(entries, "events", generated, _does) + jobs_for(entries, "reconstruct", rebuilt, _does)
    require_work(entries, jobs, f"making grids of count maps from these clips, in {', '.join(parts)}")
    rows = _labelled([row | {"task": job.task} for job, some in zip(jobs, score(jobs), strict=True) for row in some])
    return ProtocolReport("events", rows, "s2d-lfe", _tables(rows, options, parts), {})


def _has_truth(shard: Shard, side: int) -> bool:
    views = subgrid_views(shard, (side, side))
    return bool(views) and set(views) <= set(shard.event_views) and not shard.is_generated


def _does(method: Any, case: EventCase) -> bool:
    return (
        method.holds(case.keys[0].parts[0]) if isinstance(method, ResultFolder) else takes_views(method, case.grid[0])
    )


def _labelled(rows: list[Row]) -> list[Row]:
    """Add to each row's set how many clips its mean is over. Clips with no true views make a set of their own."""
    for alike in grouped(rows, ("model", "task", "set", "views", "shear", "reference")).values():
        first = alike[0]
        facts = [counted(len(alike), "clip")]
        facts += [f"shear {first['shear']:g}"] if first["shear"] else []
        facts += ["no true views"] if first["reference"] else []
        label = f"{first['set']} ({', '.join(facts)})"
        for row in alike:
            row["set"] = label
    return rows


def _tables(rows: list[Row], options: Options, parts: Collection[str]) -> list[PaperTable]:
    windows = "all windows" if options.windows is None else f"up to {counted(options.windows, 'window')}"
    notes = [
        "The quoted figures are on the paper's own data, so they do not compare with the measured ones. Those are on "
        f"{windows} of {options.window_us / US_PER_MS:g} ms a clip, without the input views."
    ]
    if lacking := [SCORES[name].heading for name in PERCEPTUAL_SCORES if name not in options.iqa]:
        notes.append(f"Not measured: {', '.join(lacking)}. These come from pyiqa.")

    def table(number: int, about: str, cells: list[Cell], down: Any, across: Any) -> PaperTable:
        caption = f"{about}. Quoted figures are from Table {number} of {S2D_LFE_PAPER}"
        return PaperTable(f"s2d-lfe-{number}", caption, quoted(f"s2d-lfe-{number}") + cells, down, across, notes)

    made = [row for row in rows if row["task"] == "events"]
    by_method, by_set_and_method = {"method": "Method"}, {"set": "Set", "method": "Method"}
    tables = []
    if "main" in parts:
        usual = [row for row in made if row["views"] == f"{_SIDE}x{_SIDE}"]
        known = _cells([row for row in usual if not row["reference"]], _WITH_TRUTH)
        blind = _cells([row for row in usual if row["reference"]], _WITHOUT_TRUTH)
        tables.append(table(1, "5x5 views from four corners", known + blind, by_method, ("set", "score")))
        tables.append(table(4, "The adapter's ablation, on 5x5 views", known, by_method, ("set", "score")))
    if "views" in parts:
        denser = _cells([row for row in made if int(row["views"][0]) in _DENSER_SIDES], _WITHOUT_TRUTH)
        tables.append(table(2, "Denser grids than in training", denser, by_set_and_method, ("score", "condition")))
        if cells := _cells(sorted(made, key=lambda row: row["views"]), ("epi_psnr", "epi_ssim")):
            caption = "Angular consistency, as in the paper's Figure 6, for the grids that have true views"
            note = "The paper gives neither a formula nor a table for it, so nothing is quoted."
            down: Any = by_set_and_method
            tables.append(PaperTable("s2d-lfe-figure-6", caption, cells, down, ("score", "condition"), [note]))
    if "autoencoder" in parts:
        cells = _cells([row for row in rows if row["task"] == "reconstruct"], _WITH_TRUTH)
        tables.append(table(3, "5x5 views through the autoencoder", cells, by_method, ("set", "score")))
    return tables


def _cells(rows: list[Row], scores: Sequence[str]) -> list[Cell]:
    def figures(alike: list[Row]) -> list[tuple[str, str, str]]:
        values = {name: [row[name] for row in alike if row.get(name) is not None] for name in scores}
        means = {name: fmean(some) for name, some in values.items() if some}
        return [
            (alike[0]["views"], SCORES[name].heading, f"{mean:.{_DIGITS.get(name, 2)}f}")
            for name, mean in means.items()
            if math.isfinite(mean)
        ]

    return measured(rows, figures)
