"""Export a data set or a shard: one folder for each clip, which appears whole or not at all."""

import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tqdm import tqdm

from simgen.dataset.format import layout
from simgen.dataset.format.layout import View
from simgen.dataset.provenance.lineage import EXPORT_RECORD, lineage_of
from simgen.dataset.read.dataset import open_dataset
from simgen.dataset.read.hub import local_path
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError, nearest
from simgen.exchange.export.selection import ExportOptions, Plan, Selection
from simgen.exchange.formats import EXPORT_FORMATS, PAIR_FORMATS, ExportFormat
from simgen.files.atomic import atomic_folder
from simgen.files.locks import check_output, claim_item, remove_dead_temporaries
from simgen.files.parsing import load_json
from simgen.files.paths import as_utf8

FORMATS = tuple(EXPORT_FORMATS)
"""The names that ``export`` takes."""


@dataclass(frozen=True)
class _ClipExport:
    folder: Path
    record: dict[str, Any]
    """The content of its ``export.json``."""
    plan: Plan

    def is_done(self) -> bool:
        """Return whether the folder holds this very export. If it holds anything else, raise ``InputError``."""
        if not os.path.lexists(self.folder):
            return False
        with suppress(OSError, ValueError, TypeError):
            # Earlier releases recorded no map or ancestors. The shard's SHA-256 decides both, so they may be missing.
            lineage = {key: self.record[key] for key in ("map", "ancestors")}
            if lineage | load_json((self.folder / EXPORT_RECORD).read_bytes()) == self.record:
                return True
        raise InputError(f"{self.folder}: holds something else, which is never overwritten; choose another --out")

    def write(self, on_part: Callable[[], object]) -> None:
        with atomic_folder(self.folder) as temporary:
            for write_part in self.plan.parts:
                write_part(temporary)
                on_part()
            (temporary / EXPORT_RECORD).write_text(json.dumps(self.record, indent=2) + "\n", "ascii", newline="\n")


def export(path: Path, format_name: str, out: Path, options: ExportOptions | None = None) -> list[Path]:
    """Write the clips of a data set or a shard to ``out/SPLIT/CLIP`` in one of ``FORMATS``, and return those folders.

    Everything is checked before anything is written, and bad input raises ``InputError``. Clips that the same call has
    finished before are skipped. Each folder has an ``export.json`` with the clip's split, origin and calibration.
    """
    options, format_name = options or ExportOptions(), format_name.lower()
    row = _checked_format(format_name, options)
    check_output(out)
    clips = [_clip_export(shard, format_name, row, out, options) for shard in _shards(local_path(path), options)]
    waiting = [clip for clip in clips if not clip.is_done()]
    for split_folder in {clip.folder.parent for clip in waiting}:
        check_output(split_folder)
    joined = sorted({clip.folder.parent for clip in clips}) if row.split_file else []
    for split_folder in joined:
        _function(f"{row.split_file}:check_split")(split_folder)
    for warning in dict.fromkeys(warning for clip in clips for warning in clip.plan.warnings):
        logging.getLogger("simgen").warning(f"warning: {warning}")
    remove_dead_temporaries(out, "*/*")
    unit = " scenes" if row.content == "key frames" else " parts" if options.pair else " views"
    with tqdm(total=sum(len(clip.plan.parts) for clip in waiting), unit=unit, leave=False, disable=None) as bar:
        for clip in waiting:
            with claim_item(out, clip.folder):
                if not clip.is_done():  # Another export may have made it meanwhile.
                    clip.write(bar.update)
    for split_folder in joined:
        _function(f"{row.split_file}:join_split")(split_folder)
    return [clip.folder for clip in clips]


def _checked_format(name: str, options: ExportOptions) -> ExportFormat:
    if name not in FORMATS:
        raise InputError(f"no format {name}; did you mean {nearest(name, FORMATS)}? They are {', '.join(FORMATS)}")
    row = PAIR_FORMATS[name] if options.pair and name in PAIR_FORMATS else EXPORT_FORMATS[name]
    rows = EXPORT_FORMATS | {f"{other} with --pair": each for other, each in PAIR_FORMATS.items()}
    given = {"--pair": options.pair, "--window-ms": options.window_ms, "--rate": options.rate_hz}
    for option, value in (given | {"--no-padding": not options.padding}).items():
        if value and option not in row.options:
            takers = [other.removesuffix(f" with {option}") for other, each in rows.items() if option in each.options]
            raise InputError(f"{option} has no effect on the format {name}, only on {', '.join(takers)}")
    if options.raw and row.content == "key frames":
        raise InputError(f"--raw does not suit the format {name}, whose views must be rectified")
    return row


def _function(name: str) -> Callable[..., Any]:
    return resolve_name(f"{__package__}.{name}")


def _shards(path: Path, options: ExportOptions) -> list[Shard]:
    if not path.is_dir():
        if options.clips or options.split:
            raise InputError(f"{path}: --clip and --split choose from a data set's folder, which this is not")
        return [Shard(path)]
    dataset = open_dataset(path, options.split)
    if not (shards := [dataset[name] for name in dict.fromkeys(options.clips)] or list(dataset)):
        raise InputError(f"{path}: has no finished clips")
    return shards


def _clip_export(shard: Shard, format_name: str, row: ExportFormat, out: Path, options: ExportOptions) -> _ClipExport:
    plan, header = _plan(shard, row, options), shard.header
    record = {"format": format_name, "raw": options.raw} | _describe(plan.selection) | plan.record
    layout.shard_path(out, header.split, header.kind, header.clip)  # Refuses names that cannot be file names.
    return _ClipExport(out / header.split / header.clip, as_utf8(record), plan)


def _plan(shard: Shard, row: ExportFormat, options: ExportOptions) -> Plan:
    write = _function(row.writer)
    if row.content == "labels":
        return write(shard, options)
    if row.content == "key frames":
        selection = Selection.of(shard, options, shard.frame_views, "key frames")
        return Plan(selection, [partial(write, selection, frame) for frame in selection.key_frames()])
    selection = Selection.of(shard, options, shard.event_views, "events")
    if row.content == "events":
        return Plan.by_view(selection, write)
    windows = {"window_us": selection.window_us, "windows": len(selection.window_starts_us())}
    return Plan.by_view(selection, write, record=windows)


def _describe(selection: Selection) -> dict[str, Any]:
    """Return the clip's origin, time span and calibration for ``export.json``, since the formats cannot store them."""
    shard, header = selection.shard, selection.shard.header
    facts = header.model_dump(include={"clip", "split", "rows", "cols", "width", "height"}) | {"sha256": shard.sha256}
    facts |= lineage_of(shard).record()
    facts |= {"start_us": selection.origin_us, "duration_us": selection.duration_us, "shear_px": shard.shear_px}
    kept = ("focus_m", "world", "sources", "generated")
    facts |= {name: shard.attributes[name] for name in kept if name in shard.attributes}
    views: dict[View, dict[str, Any]] = {view: {} for view in selection.views}
    stored = shard.groups.get("calibration", [])
    if "K" in stored and (shard.is_warped or "rectify_map" not in stored):
        intrinsics, offsets_m = shard.calibration()
        views = {view: {"K": intrinsics[view].tolist(), "offset_m": offsets_m[view].tolist()} for view in views}
    elif selection.raw:
        truth = shard.cameras()
        views = {view: {name: values[view].tolist() for name, values in truth.items()} for view in views}
    return facts | {"views": {layout.view_name(view): camera for view, camera in views.items()}}
