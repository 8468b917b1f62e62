"""Choosing the cameras to import, and matching them with a calibration's."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from simgen.calibration.camera import Camera
from simgen.calibration.pixels import Size
from simgen.dataset.format.layout import View, parse_view_name
from simgen.errors import InputError
from simgen.exchange.importer.time_span import Survey
from simgen.exchange.readers import FRAME_FOLDERS, event_files, open_recordings
from simgen.exchange.readers.images import by_number
from simgen.exchange.recording import MAX_SIDE_PX, Hints, Recording
from simgen.files.paths import as_utf8

MAX_VIEWS_A_SIDE = 17
_FILLED = 0.9
_PLAIN_NAMES = ("events", *FRAME_FOLDERS)


def default_clip_name(paths: Sequence[Path]) -> str:
    """The first source's name, or its folder's if it is just called events, images or the like."""
    first = paths[0].absolute()
    return as_utf8(first.parent.name if first.stem in _PLAIN_NAMES else first.stem).lstrip(".") or "recording"


def open_cameras(paths: Sequence[Path], hints: Hints, names: Sequence[str] = ()) -> list[Recording]:
    """The files' cameras in order, or those with these topics or serial numbers in that order."""
    found = [recording for path in paths for file in event_files(path) for recording in open_recordings(file, hints)]
    chosen = [_named(found, name) for name in names] or found
    keys = [(recording.path.resolve(), recording.camera) for recording in chosen]
    if repeated := [recording for recording, key in zip(chosen, keys, strict=True) if keys.count(key) > 1]:
        raise InputError(f"{repeated[0]}: is given twice, but each camera needs its own recording")
    return chosen


def in_chain_order(recordings: list[Recording], chain: list[Camera], path: Path, ordered: bool) -> list[Recording]:
    """By their topics where those tell, and else as given. ``ordered`` says that the user named them in order."""
    if len(recordings) != len(chain):
        raise InputError(f"{path}: describes {len(chain)} cameras, but the recordings hold {len(recordings)}")
    spaces = [_namespace(recording.camera) for recording in recordings]
    for wanted in ([_namespace(camera.topic) for camera in chain], [f"cam{n}" for n in range(len(chain))]):
        if not ordered and len(set(spaces)) == len(spaces) and set(spaces) == set(wanted):
            return [recordings[spaces.index(space)] for space in wanted]
    if not ordered:
        require_order(recordings, f"the order of {path.name}")
    return recordings


def require_order(recordings: list[Recording], order: str) -> None:
    """Cameras that share a file have no order of their own."""
    if len({recording.path for recording in recordings}) < len(recordings):
        names = ", ".join(recording.camera for recording in recordings)
        raise InputError(f"{recordings[0].path}: name its cameras ({names}) with --camera, in {order}")


def grid_views(paths: Sequence[Path], rows: int, cols: int) -> list[View]:
    """Each source's place: by names such as ``u0_v1`` if all have one, and else row by row."""
    views = [(u, v) for u in range(rows) for v in range(cols)]
    named = [view for path in paths for name in (path.stem, path.parent.name) if (view := parse_view_name(name))]
    if sorted(named) == views:
        return named
    names = [str(path) for path in paths]
    if names == sorted(names) != sorted(names, key=by_number):
        raise InputError(
            "the sources are in the order of their letters, with 10 before 2, as a shell's * gives them; "
            "list them row by row, or name them u0_v0, u0_v1 and so on"
        )
    return views


def stated_size(recordings: list[Recording], given: Size | None) -> Size | None:
    """The size that the files and the user agree on, if any of them states one."""
    sizes = {str(recording): recording.size for recording in recordings if recording.size}
    sizes |= {"--size": given} if given else {}
    for (name, size), (other_name, other) in zip(sizes.items(), list(sizes.items())[1:], strict=False):
        if size != other:
            raise InputError(f"{name} is {size}, but {other_name} is {other}; an array's views have one size")
    for name, size in sizes.items():
        if not 0 < min(size) <= max(size) <= MAX_SIDE_PX:
            raise InputError(f"{name}: a sensor of {size} is outside the limit of 1 to {MAX_SIDE_PX} pixels a side")
    return next(iter(sizes.values()), None)


def check_resolution(chain: list[Camera], name: str, recordings: list[Recording], size: Size | None) -> None:
    """Refuse a calibration for another size than the stated one."""
    for number, (camera, recording) in enumerate(zip(chain, recordings, strict=True)):
        if camera.size != (size or chain[0].size) or max(camera.size) > MAX_SIDE_PX:
            other = f"{recording} is {size}" if size else f"views have one size, of up to {MAX_SIDE_PX} pixels a side"
            raise InputError(f"{name}: cam{number} is calibrated for a resolution of {camera.size}, but {other}")


def check_extent(surveys: list[Survey], name: str, size: Size) -> None:
    """The same for files that state no size, from where their events lie."""
    for survey in surveys:
        shares = [seen / side for seen, side in zip(survey.extent, size, strict=True)]
        if max(shares) > 1 or (survey.reaches_corner and max(shares) < _FILLED):
            where = "outside that sensor" if max(shares) > 1 else f"only; if the sensor is {size}, say so with --size"
            events = f"{survey.recording} has events in {survey.extent} pixels"
            raise InputError(f"{name}: is calibrated for a resolution of {size}, but {events}, {where}")


def _named(recordings: list[Recording], name: str) -> Recording:
    matches = [r for r in recordings if name.strip("/") in (r.camera.strip("/"), _namespace(r.camera)) and r.camera]
    if len(matches) != 1:
        names = ", ".join(recording.camera for recording in recordings if recording.camera) or "no names"
        raise InputError(f"--camera {name}: matches {len(matches)} cameras; the recordings have {names}")
    return matches[0]


def _namespace(topic: str) -> str:
    """What a camera's topics for events and frames share. A serial number stays as it is."""
    return posixpath.dirname(topic).strip("/") or topic
