"""Making a shard from one recording for each camera."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from simgen.calibration.checkerboard import Board, BoardFrames, calibrate
from simgen.calibration.kalibr import chain_text, read_chain
from simgen.calibration.pixels import Size
from simgen.calibration.rectification import Rectification, plan_rectification
from simgen.dataset.format import layout
from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import US_PER_S, View
from simgen.dataset.format.warp import Warp
from simgen.dataset.provenance.lineage import chosen_split, import_record
from simgen.dataset.write.collection import add_clip, check_can_add
from simgen.dataset.write.shard_writer import ShardWriter
from simgen.errors import InputError
from simgen.events import Events
from simgen.exchange.importer import cameras
from simgen.exchange.importer.alignment import Samples, measure_alignment, require_aligned
from simgen.exchange.importer.report import ImportReport, ViewReport
from simgen.exchange.importer.time_span import Survey, shared_span, survey
from simgen.exchange.readers import event_files, is_recording
from simgen.exchange.readers.images import image_files, open_stills
from simgen.exchange.recording import Hints, Recording
from simgen.files.atomic import write_text_atomically
from simgen.files.locks import claim_folder
from simgen.version import __version__

_MIN_VALID_SHARE = 0.05


@dataclass(frozen=True)
class ImportOptions:
    """The options of ``simgen import``, which docs/import.md describes. Give one of calibration, board and grid."""

    clip: str | None = None
    split: str | None = None
    """By default that of the files' export, or else ``test``."""
    licence: str | None = None
    calibration: Path | None = None
    board: Board | None = None
    board_frames: Sequence[Path] = ()
    grid: tuple[int, int] | None = None
    """Rows and columns of recordings that are rectified already, given row by row."""
    cameras: Sequence[str] = ()
    time_shifts_s: Sequence[float] = ()
    size: Size | None = None
    hints: Hints = Hints()  # noqa: RUF009  (frozen)
    frames: bool = True
    whole: bool = False
    allow_misaligned: bool = False


@dataclass(frozen=True)
class _Array:
    recordings: list[Recording]
    shifts_us: list[int]
    views: list[View]
    size: Size | None
    rectification: Rectification | None = None
    reprojection_px: float | None = None


def import_recordings(paths: Sequence[Path], root: Path, options: ImportOptions | None = None) -> ImportReport:
    """Add one ``recorded`` clip to the folder ``root``. Bad input raises ``InputError`` and leaves nothing there."""
    options = options or ImportOptions()
    if not paths:
        raise InputError("give at least one recording")
    clip = options.clip or cameras.default_clip_name(paths)
    split = chosen_split((file for path in paths for file in event_files(path)), options.split)
    layout.shard_path(root, split, "recorded", clip)
    check_can_add(root, clip)
    array = _arrange(cameras.open_cameras(paths, options.hints, options.cameras), options)
    rows, cols = (last + 1 for last in max(array.views))
    if max(rows, cols) > cameras.MAX_VIEWS_A_SIDE:
        raise InputError(f"{rows}x{cols} views are over the limit of {cameras.MAX_VIEWS_A_SIDE} a side")

    pairs = zip(array.recordings, array.shifts_us, strict=True)
    surveys = [survey(replace(recording, size=array.size), shift_us) for recording, shift_us in pairs]
    size = array.size or _unstated_size(array, surveys, options)
    start_us, end_us = shared_span(surveys, options.whole)
    shape = {"rows": rows, "cols": cols, "width": size.width, "height": size.height}
    header = Header(kind="recorded", clip=clip, split=split, duration_us=end_us - start_us, **shape)
    with add_clip(root, header, _attributes(array, options, start_us), sorted(array.views)) as writer:
        views, rectified = _fill(writer, array, surveys, start_us, options.frames)
        # A board in these very recordings has proved them aligned, and its repeating squares mislead the tracker.
        if rectified and not options.allow_misaligned and (options.calibration or options.board_frames):
            require_aligned(rectified, _calibration_name(options))
    chain = _save_chain(root, clip, array.rectification) if options.board and array.rectification else None
    size_is_stated = bool(array.size or array.rectification)
    return ImportReport(writer.path, header, start_us, size_is_stated, views, rectified, chain)


def _arrange(recordings: list[Recording], options: ImportOptions) -> _Array:
    """Each camera's place and clock."""
    if sum(map(bool, (options.calibration, options.board, options.grid))) > 1:
        raise InputError("give only one of --calibration, --checkerboard and --grid")
    if options.board_frames and not options.board:
        raise InputError("--board-frames needs --checkerboard")
    size, shifts_s = cameras.stated_size(recordings, options.size), _given_shifts_s(recordings, options)
    reprojection_px = None
    if options.calibration:
        chain = read_chain(options.calibration)
        given, recordings = (
            recordings,
            cameras.in_chain_order(recordings, chain, options.calibration, bool(options.cameras)),
        )
        if len({recording.path for recording in given}) == len(given):  # Each shift stays with its source.
            shifts_s = shifts_s[[given.index(recording) for recording in recordings]]
        shifts_s += [camera.time_shift_s - chain[0].time_shift_s for camera in chain]
    elif options.board:
        filmed = _board_recordings(recordings, options)
        is_stills = filmed[0].format == "images"
        chain, reprojection_px = calibrate(
            [BoardFrames(str(r), r.frames, r.camera) for r in filmed],
            options.board,
            _whole_us(shifts_s * (not is_stills)),
        )
    else:
        return _Array(recordings, _whole_us(shifts_s), _given_views(recordings, options), size)
    cameras.check_resolution(chain, _calibration_name(options), recordings, size)
    rectification = plan_rectification(chain, _calibration_name(options))
    return _Array(recordings, _whole_us(shifts_s), rectification.grid.views, size, rectification, reprojection_px)


def _calibration_name(options: ImportOptions) -> str:
    return str(options.calibration or "the checkerboard's calibration")


def _given_shifts_s(recordings: list[Recording], options: ImportOptions) -> np.ndarray:
    shifts_s = options.time_shifts_s or [0.0] * len(recordings)
    if len(shifts_s) != len(recordings) or not all(map(math.isfinite, shifts_s)):
        raise InputError(f"--time-shift needs a number of seconds for each of the {len(recordings)} cameras")
    return np.array(shifts_s, np.float64)


def _whole_us(times_s: np.ndarray) -> list[int]:
    return [round(t_s * US_PER_S) for t_s in times_s.tolist()]


def _given_views(recordings: list[Recording], options: ImportOptions) -> list[View]:
    count = len(recordings)
    if count > 1 and not options.grid:
        raise InputError(
            f"{count} cameras need a calibration: give --calibration with a Kalibr chain, or make one from frames "
            "with --checkerboard 9x6 --square-m 0.025. Views that are rectified already take --grid ROWSxCOLS"
        )
    rows, cols = options.grid or (1, 1)
    if rows * cols != count:
        raise InputError(f"--grid {rows}x{cols} needs {rows * cols} cameras, but the recordings hold {count}")
    if not options.cameras:
        cameras.require_order(recordings, "rows from the top left")
    return cameras.grid_views([recording.path for recording in recordings], rows, cols)


def _board_recordings(recordings: list[Recording], options: ImportOptions) -> list[Recording]:
    paths = options.board_frames
    if not paths:
        return recordings
    if all(path.is_dir() and not is_recording(path) for path in paths):
        if len({len(image_files(path)) for path in paths}) > 1:
            raise InputError("--board-frames: the folders' images are paired in order, so each needs as many")
        filmed = list(map(open_stills, paths))
    else:
        filmed = cameras.open_cameras(paths, options.hints, options.cameras)
    if len(filmed) != len(recordings):
        raise InputError(f"--board-frames: holds {len(filmed)} cameras, but the recordings hold {len(recordings)}")
    return filmed


def _unstated_size(array: _Array, surveys: list[Survey], options: ImportOptions) -> Size:
    if not array.rectification:
        return Size(max(s.extent.width for s in surveys), max(s.extent.height for s in surveys))
    size = array.rectification.cameras[0].size
    cameras.check_extent(surveys, _calibration_name(options), size)
    return size


def _attributes(array: _Array, options: ImportOptions, start_us: int) -> dict[str, Any]:
    sources = [
        {"name": r.path.name, "format": r.format, "licence": options.licence, "view": view, "time_shift_us": shift_us}
        for r, view, shift_us in zip(array.recordings, array.views, array.shifts_us, strict=True)
    ]
    record = import_record([(recording.path, range(1)) for recording in array.recordings])
    return {"t_offset_us": start_us, "sources": sources, "imported_from": record, "simgen_version": __version__}


def _fill(
    writer: ShardWriter, array: _Array, surveys: list[Survey], start_us: int, frames: bool
) -> tuple[list[ViewReport], dict[str, Any] | None]:
    """Write everything, and return what there is to say of each view and of the rectification."""
    header, rectification = writer.header, array.rectification
    size = Size(header.width, header.height)
    reports, gathered = [], {}
    for number, (view, found) in enumerate(zip(array.views, surveys, strict=True)):
        samples = Samples(size, header.duration_us)
        if rectification:
            maps = rectification.maps(rectification.cameras[number])
            if maps.valid.mean() < _MIN_VALID_SHARE:
                raise InputError(f"{found.recording}: by its calibration, cam{number} does not face the array's way")
            writer.set_rectification(view, *maps)
            gathered[view] = samples, Warp(maps.source_map, maps.valid)
        recording, offset_us = replace(found.recording, size=size), found.shift_us - start_us
        kept = _copy_events(writer, view, found, offset_us, samples)
        kept_frames = _copy_frames(writer, view, recording, offset_us, samples) if frames else 0
        reports.append(ViewReport(view, str(recording), found.shift_us, kept, found.count - kept, kept_frames))
    if not rectification:
        return reports, None
    writer.set_calibration(*rectification.calibration())
    shared = np.logical_and.reduce([warp.valid for _, warp in gathered.values()])
    figures = rectification.report() | measure_alignment(rectification, gathered)
    figures |= {"valid_share": float(shared.mean()), "reprojection_px": array.reprojection_px}
    baseline_m = rectification.grid.baseline_m or None
    writer.set_attributes({"rectification": figures, "baseline_m": baseline_m})
    return reports, figures | {"baseline_m": baseline_m}


def _copy_events(writer: ShardWriter, view: View, found: Survey, offset_us: int, samples: Samples) -> int:
    before, name = writer.event_count, f"writing {found.recording.path.name}"
    with tqdm(desc=name, total=found.count, unit=" events", unit_scale=True, leave=False, disable=None) as bar:
        for events in found.recording.events():
            t_us = events.t + offset_us
            rows = slice(*np.searchsorted(t_us, [0, writer.header.duration_us]))
            inside = Events(events.x[rows], events.y[rows], t_us[rows], events.p[rows])
            writer.add_events(view, inside)
            samples.add_events(inside)
            bar.update(len(events))
    return writer.event_count - before


def _copy_frames(writer: ShardWriter, view: View, recording: Recording, offset_us: int, samples: Samples) -> int:
    count = 0
    for frame in recording.frames():
        if 0 <= (t_us := frame.t_us + offset_us) <= writer.header.duration_us:
            writer.add_view_frame(view, t_us, frame.image)
            samples.add_frame(t_us, frame.image)
            count += 1
    return count


def _save_chain(root: Path, clip: str, rectification: Rectification) -> Path:
    path = root / "calibration" / f"{clip}.yaml"
    numbers = itertools.count(2)
    with claim_folder(root, name="calibration", files=("calibration/*.yaml",), wait=True):
        while path.exists():
            path = path.with_name(f"{clip}-{next(numbers)}.yaml")
        write_text_atomically(path, chain_text(rectification.cameras))
    return path
