"""Choose the cameras to import, and find their sensors' size."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from simgen.calibration.camera import Camera
from simgen.calibration.pixels import Size
from simgen.calibration.rectification import Rectification
from simgen.errors import InputError
from simgen.exchange.importer.time_span import EventScan
from simgen.exchange.readers import event_files, open_recordings
from simgen.exchange.recording import MAX_SIDE_PX, Hints, Recording
from simgen.files.parsing import short_repr

_MIN_FILLED_SHARE = 0.9
"""If events reach row 0 and column 0 but span less than this share of both axes, the sensor is probably smaller."""


def open_cameras(paths: Sequence[Path], hints: Hints, names: Sequence[str] = ()) -> list[Recording]:
    """Return the files' cameras in order, or those with these topics or serial numbers in the order of ``names``."""
    found = [recording for path in paths for file in event_files(path) for recording in open_recordings(file, hints)]
    chosen = [_named(found, name) for name in names] or found
    keys = [(recording.path.resolve(), recording.camera) for recording in chosen]
    if repeated := [recording for recording, key in zip(chosen, keys, strict=True) if keys.count(key) > 1]:
        raise InputError(f"{repeated[0]}: is given twice, but each camera needs its own recording")
    return chosen


def require_order(recordings: list[Recording], order: str) -> None:
    """Ask for ``--camera`` if cameras share a file, since they then have no order of their own."""
    if len({recording.path for recording in recordings}) < len(recordings):
        names = ", ".join(recording.camera for recording in recordings)
        raise InputError(f"{recordings[0].path}: name its cameras ({names}) with --camera, in {order}")


def with_stated_size(recordings: list[Recording], given: Size | None) -> list[Recording]:
    """Give all recordings the size that the files and the user agree on, if any of them states one."""
    sizes = {str(recording): recording.size for recording in recordings if recording.size}
    sizes |= {"--size": given} if given else {}
    for (name, size), (other_name, other) in zip(sizes.items(), list(sizes.items())[1:], strict=False):
        if size != other:
            advice = "remove --size" if other_name == "--size" else "views without a --calibration have one size"
            raise InputError(f"{name} is {size}, but {other_name} is {other}; {advice}")
    for name, size in sizes.items():
        if not 0 < min(size) <= max(size) <= MAX_SIDE_PX:
            raise InputError(
                f"{name}: a sensor of {short_repr(str(size))} is outside the limit of 1 to {MAX_SIDE_PX} pixels a side"
            )
    return [replace(recording, size=next(iter(sizes.values()), None)) for recording in recordings]


def check_resolution(chain: list[Camera], recordings: list[Recording]) -> None:
    """Refuse a camera that is calibrated for another size than its recording states."""
    for camera, recording in zip(chain, recordings, strict=True):
        size = recording.size
        if camera.size != (size or camera.size) or max(camera.size) > MAX_SIDE_PX:
            other = f"{recording} is {size}" if size else f"a sensor may have {MAX_SIDE_PX} pixels a side"
            raise InputError(f"{camera.name} is calibrated for a resolution of {camera.size}, but {other}")


def view_size(scans: list[EventScan], rectification: Rectification | None) -> Size:
    """Return the largest sensor's size: the calibration's, checked against the events, or the stated or seen one."""
    if not rectification:
        sizes = [scan.recording.size or scan.extent for scan in scans]
        return Size(max(size.width for size in sizes), max(size.height for size in sizes))
    for scan, camera in zip(scans, rectification.cameras, strict=True):
        size = camera.size
        share = max(seen / side for seen, side in zip(scan.extent, size, strict=True))
        if share > 1 or (scan.reaches_corner and share < _MIN_FILLED_SHARE and not scan.recording.size):
            where = "outside that sensor" if share > 1 else f"only; if the sensor is {size}, say so with --size"
            events = f"{scan.recording} has events in {scan.extent} pixels"
            raise InputError(f"{camera.name} is calibrated for a resolution of {size}, but {events}, {where}")
    return rectification.size


def _named(recordings: list[Recording], name: str) -> Recording:
    """Return the camera that has this name, or else this part of one: ``left`` stands for ``/davis/left/events``."""
    wanted = name.strip("/")
    matches = [r for r in recordings if wanted in (r.camera.strip("/"), namespace(r.camera)) and r.camera]
    matches = matches or [r for r in recordings if f"/{wanted}/" in f"/{r.camera}/" and wanted]
    if len(matches) != 1:
        names = ", ".join(recording.camera for recording in recordings if recording.camera) or "no names"
        raise InputError(f"--camera {name}: matches {len(matches)} cameras; the recordings have {names}")
    return matches[0]


def namespace(topic: str) -> str:
    """Return the ROS namespace that a camera's event and image topics share. A serial number stays as it is."""
    return posixpath.dirname(topic).strip("/") or topic
