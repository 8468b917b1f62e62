"""What a shard's data must obey. The writer refuses, and the verifier reports, the same faults."""

import numpy as np

from simgen.calibration.pixels import on_sensor, pixel_grid
from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import View
from simgen.events import COLUMN_DTYPES, Events

_RIGID_TOLERANCE = 1e-4
_ROUND_TRIP_PX = 4
"""Half a sensor's pixel, where rectifying enlarges it eight times."""


def column_fault(events: Events) -> str | None:
    """What is wrong with these events' types and shapes, or None."""
    shape = (len(events),)
    for name, dtype in COLUMN_DTYPES.items():
        column = getattr(events, name)
        if column.dtype != dtype or column.shape != shape:
            return f"{name} must be {dtype} of shape {shape}, not {column.dtype} of shape {column.shape}"
    return None


def event_fault(events: Events, header: Header, not_before_us: int) -> str | None:
    """What is wrong with these events, which follow one at ``not_before_us``, or None."""
    if (fault := column_fault(events)) or not len(events):
        return fault
    t = events.t
    if t[0] < 0 or t[-1] >= header.duration_us:
        return f"t runs from {t[0]} to {t[-1]}, outside the clip's [0, {header.duration_us})"
    if t[0] < not_before_us or (t[1:] < t[:-1]).any():
        return "t is not sorted"
    for name, limit in (("x", header.width), ("y", header.height), ("p", 2)):
        if (largest := getattr(events, name).max()) >= limit:
            return f"{name} reaches {largest} but must be below {limit}"
    return None


def time_type_fault(t_us: np.ndarray) -> str | None:
    return None if t_us.dtype.kind in "iu" else "t must be whole microseconds"


def time_fault(t_us: np.ndarray, header: Header, after_us: int = -1) -> str | None:
    """What is wrong with these times of frames or poses, which follow one at ``after_us``, or None."""
    if fault := time_type_fault(t_us):
        return fault
    if len(t_us) and (t_us.min() < 0 or t_us.max() > header.duration_us):
        return f"t runs from {t_us.min()} to {t_us.max()}, outside the clip's [0, {header.duration_us}]"
    if (np.diff(t_us, prepend=after_us) <= 0).any():
        return "t does not increase"
    return None


def first_frame_fault(t_us: int, header: Header) -> str | None:
    return "a simulated clip must have one at t = 0" if header.kind == "simulated" and t_us != 0 else None


def pose_fault(poses: np.ndarray) -> str | None:
    """What is wrong with these poses (M, 4, 4), or None."""
    rotations = poses[:, :3, :3]
    rigid = (
        np.isfinite(poses).all()
        and (np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)) < _RIGID_TOLERANCE).all()
        and (np.abs(poses[:, 3] - (0, 0, 0, 1)) < _RIGID_TOLERANCE).all()
        and (np.linalg.det(rotations) > 0).all()
    )
    return None if rigid else "world_from_rig is not a right-handed rigid motion"


def unposed_fault(frame_times_us: np.ndarray, pose_times_us: np.ndarray) -> str | None:
    unposed = frame_times_us[~np.isin(frame_times_us, pose_times_us, kind="sort")]
    return f"the key frame at {unposed[0]} us has no pose" if len(unposed) else None


def label_fault(name: str, labels: np.ndarray) -> str | None:
    """What is wrong with the values of these labels, or None."""
    if name == "depth" and not (labels > 0).all():
        return "depth must be positive or infinite"
    if name == "flow" and not np.isfinite(labels).all():
        return "flow must be finite"
    return None


def map_fault(rectify_map: np.ndarray, source_map: np.ndarray, valid: np.ndarray) -> str | None:
    """What is wrong with one view's two maps (H, W, 2) in its valid area (H, W), or None."""
    if not on_sensor(source_map)[valid].all():
        return "source_map leaves the sensor inside the valid area"
    x, y = np.rint(source_map[valid]).astype(np.intp).T
    miss_px = np.abs(rectify_map[y, x] - pixel_grid(*valid.shape)[valid])
    return None if (miss_px <= _ROUND_TRIP_PX).all() else "rectify_map and source_map are not each other's inverse"


def views_fault(views: list[View], header: Header) -> str | None:
    """What is wrong with this list of views, or None."""
    if len(set(views)) != len(views) or not set(views) <= set(header.views):
        return f"views must be distinct and inside the {header.rows}x{header.cols} rig, not {views}"
    return None
