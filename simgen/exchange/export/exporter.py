"""From a data set to a folder for each clip, which appears whole or not at all."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from simgen.dataset.format import layout
from simgen.dataset.format.layout import View
from simgen.dataset.provenance.lineage import EXPORT_RECORD, lineage_of
from simgen.dataset.read.dataset import Shard, open_dataset
from simgen.dataset.read.hub import local_path
from simgen.errors import InputError, nearest
from simgen.exchange.export import events, hci, windows
from simgen.exchange.export.selection import ExportOptions, Selection
from simgen.files.atomic import atomic_folder
from simgen.files.locks import check_output, claim_item, remove_dead_temporaries
from simgen.files.parsing import load_json
from simgen.files.paths import as_utf8

ViewWriter = Callable[[Selection, View, Path], None]

_EVENT_WRITERS: dict[str, ViewWriter] = {
    "dsec": events.write_dsec,
    "aedat4": events.write_aedat4,
    "e2vid": events.write_e2vid,
    "v2e": events.write_v2e,
    "numpy": events.write_npy,
    "npz": events.write_npz,
}
_WINDOW_WRITERS: dict[str, ViewWriter] = {"counts": windows.write_counts, "png": windows.write_pictures}
FORMATS = (*_EVENT_WRITERS, *_WINDOW_WRITERS, "hci")


@dataclass(frozen=True)
class _Job:
    folder: Path
    record: dict[str, Any]
    parts: list[Callable[[Path], None]]
    """Each writes a view or a scene into the folder that it is given."""

    def is_done(self) -> bool:
        """Raises ``InputError`` if something else is in the way."""
        if not os.path.lexists(self.folder):
            return False
        with suppress(OSError, ValueError, TypeError):
            # The lineage follows from the shard's SHA-256, and earlier releases did not record it.
            lineage = {key: self.record[key] for key in ("map", "ancestors")}
            if lineage | load_json((self.folder / EXPORT_RECORD).read_bytes()) == self.record:
                return True
        raise InputError(f"{self.folder}: holds something else, which is never overwritten; choose another --out")


def export(path: Path, format_name: str, out: Path, options: ExportOptions | None = None) -> list[Path]:
    """Write a data set's or a shard's clips to ``out/SPLIT/CLIP``, and return those folders.

    All is checked before anything is written. Clips that the same call has finished before are skipped.
    """
    options, format_name = options or ExportOptions(), format_name.lower()
    _check_format(format_name, options)
    check_output(out)
    jobs = [_plan(shard, format_name, out, options) for shard in _shards(local_path(path), options)]
    waiting = [job for job in jobs if not job.is_done()]
    for split_folder in {job.folder.parent for job in waiting}:
        check_output(split_folder)
    remove_dead_temporaries(out, "*/*")
    unit = " scenes" if format_name == "hci" else " views"
    with tqdm(total=sum(len(job.parts) for job in waiting), unit=unit, leave=False, disable=None) as bar:
        for job in waiting:
            with claim_item(out, job.folder):
                if not job.is_done():  # Another export may have made it meanwhile.
                    _run(job, bar.update)
    return [job.folder for job in jobs]


def _check_format(name: str, options: ExportOptions) -> None:
    if name not in FORMATS:
        raise InputError(f"no format {name}; did you mean {nearest(name, FORMATS)}? They are {', '.join(FORMATS)}")
    if options.window_ms is not None and name not in _WINDOW_WRITERS:
        raise InputError(f"--window-ms has no effect on the format {name}, only on {' and '.join(_WINDOW_WRITERS)}")
    if options.raw and name == "hci":
        raise InputError("--raw does not suit the format hci, whose views must be rectified")


def _shards(path: Path, options: ExportOptions) -> list[Shard]:
    if not path.is_dir():
        if options.clips or options.split:
            raise InputError(f"{path}: --clip and --split choose from a data set's folder, which this is not")
        return [Shard(path)]
    dataset = open_dataset(path, options.split)
    if not (shards := [dataset[name] for name in dict.fromkeys(options.clips)] or list(dataset)):
        raise InputError(f"{path}: has no finished clips")
    return shards


def _plan(shard: Shard, format_name: str, out: Path, options: ExportOptions) -> _Job:
    parts: list[Callable[[Path], None]]
    record: dict[str, Any] = {"format": format_name, "raw": options.raw}
    if format_name == "hci":
        selection = Selection.of(shard, options, shard.frame_views, "key frames")
        frames = hci.frame_numbers(selection)
        parts = [partial(hci.write_scene, selection, frame) for frame in frames]
    else:
        selection = Selection.of(shard, options, shard.event_views, "events")
        write = (_EVENT_WRITERS | _WINDOW_WRITERS)[format_name]
        parts = [partial(_write_view, write, selection, view) for view in selection.views]
    if format_name in _WINDOW_WRITERS:
        record |= {"window_us": selection.window_us, "windows": len(windows.starts_us(selection))}
    header = shard.header
    layout.shard_path(out, header.split, header.kind, header.clip)  # Refuses names that are no file's.
    return _Job(out / header.split / header.clip, as_utf8(record | _describe(selection)), parts)


def _describe(selection: Selection) -> dict[str, Any]:
    """What the formats have no place for."""
    shard, header = selection.shard, selection.shard.header
    facts = header.model_dump(include={"clip", "split", "rows", "cols", "width", "height"}) | {"sha256": shard.sha256}
    facts |= lineage_of(shard).record()
    facts |= {"start_us": selection.origin_us, "duration_us": selection.duration_us, "shear_px": shard.shear_px}
    facts |= {name: shard.attributes[name] for name in ("world", "sources") if name in shard.attributes}
    views: dict[View, dict[str, Any]] = {view: {} for view in selection.views}
    stored = shard.groups.get("calibration", [])
    if "K" in stored and (shard.is_warped or "rectify_map" not in stored):
        intrinsics, offsets_m = shard.calibration()
        views = {view: {"K": intrinsics[view].tolist(), "offset_m": offsets_m[view].tolist()} for view in views}
    return facts | {"views": {layout.view_name(view): camera for view, camera in views.items()}}


def _write_view(write: ViewWriter, selection: Selection, view: View, parent: Path) -> None:
    (folder := parent / layout.view_name(view)).mkdir()
    write(selection, view, folder)


def _run(job: _Job, on_part: Callable[[], object]) -> None:
    with atomic_folder(job.folder) as temporary:
        for write in job.parts:
            write(temporary)
            on_part()
        (temporary / EXPORT_RECORD).write_text(json.dumps(job.record, indent=2) + "\n", "ascii", newline="\n")
