"""Compare what a GPU made with what the CPU made, allowing for rounding. Each check returns its first fault, or None.

Rounding moves a rare sample across an edge, which changes that pixel a lot, and changes all others very little.
A fault changes many pixels a little, as a shift does, or a patch a lot, as a missing face or shadow does.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from simgen.dataset.format.layout import View
from simgen.events import Events
from simgen.worlds.interface import KeyFrame, Step

Limits = Sequence[tuple[float, float]]
"""Pairs of a difference, and the share of a view's pixels that may exceed it."""

_EDGE_SHARE = 0.005
"""The share of pixels in which rounding may move a sample across an edge."""
_LUMINANCE: Limits = ((0.02, _EDGE_SHARE), (0.002, 0.05))
"""As shares of white, or of the value if that is more."""
_RGB: Limits = ((5, _EDGE_SHARE), (1, 0.05))
"""In levels of 255."""
_RELATIVE: Limits = ((0.002, _EDGE_SHARE),)
"""For depth and flow, as shares of the value. Flow below ``_SLOW_PX_PER_S`` counts as that fast."""
_EXACT: Limits = ((0, _EDGE_SHARE),)
"""For classes and instances."""
_SLOW_PX_PER_S = 50.0
_FAR_M = 1e9
"""Stands in for the sky's infinite depth, so that it can be subtracted."""
_SPARED = 2
"""So many pixels or events of a view may always differ, however small the view is."""
_POSE_M = 1e-6
_MOTION_PX, _MOTION_SHARE = 0.005, 0.05
"""A step's largest motion may differ by these together."""
_UNMATCHED_SHARE = 0.005
"""The share of events that may have no partner of the same pixel and polarity."""
_LATE_SHARE, _LATE_US, _LATE_STEP_SHARE = 0.01, 2, 0.005
"""This share of events may differ in time by more than so many microseconds plus this share of the step."""


def step_fault(cpu: Step, gpu: Step, views: Sequence[View], step_us: int) -> str | None:
    """Compare two steps at the same time, both with their luminance and slopes on the host."""
    return next(filter(None, _step_faults(cpu, gpu, views, step_us)), None)


def events_fault(cpu: Sequence[Events], gpu: Sequence[Events], views: Sequence[View], step_us: int) -> str | None:
    """Compare each view's events from the same frames. The nth events of a pixel and polarity are partners."""
    for view, ours, theirs in zip(views, cpu, gpu, strict=True):
        (our_keys, our_peers), (their_keys, their_peers) = _ranked(ours), _ranked(theirs)
        _, first, second = np.intersect1d(our_keys, their_keys, assume_unique=True, return_indices=True)
        most = max(len(ours), len(theirs))
        if most - len(first) > _SPARED + _UNMATCHED_SHARE * most:
            return (
                f"view {view} has {len(theirs):,} events and not {len(ours):,}, "
                f"of which {len(first):,} match in pixel and polarity"
            )
        is_late = np.abs(ours.t[first] - theirs.t[second]) > _LATE_US + _LATE_STEP_SHARE * step_us
        # Where a pixel has one event too few, its later events get the wrong partners, so their times say nothing.
        late = np.count_nonzero(is_late & (our_peers[first] == their_peers[second]))
        if late > _SPARED + _LATE_SHARE * most:
            return f"{late:,} of {most:,} events of view {view} have other times"
    return None


def _step_faults(cpu: Step, gpu: Step, views: Sequence[View], step_us: int) -> Iterator[str | None]:
    if not np.allclose(gpu.world_from_rig, cpu.world_from_rig, rtol=0, atol=_POSE_M):
        yield "the pose differs"
    if cpu.luminance is not None:
        assert gpu.luminance is not None
        yield _image_fault("luminance", cpu.luminance, gpu.luminance, views, _LUMINANCE, least=1)
    if cpu.slope is not None:
        yield _image_fault(
            "the slope of luminance", cpu.slope * step_us, gpu.slope * step_us, views, _LUMINANCE, least=1
        )
    if cpu.key_frame:
        assert gpu.key_frame
        yield from _key_frame_faults(cpu.key_frame, gpu.key_frame, views)
    if not abs(gpu.motion_px - cpu.motion_px) <= _MOTION_PX + _MOTION_SHARE * cpu.motion_px:
        yield f"the motion is {gpu.motion_px:.3f} pixels and not {cpu.motion_px:.3f}"


def _key_frame_faults(cpu: KeyFrame, gpu: KeyFrame, views: Sequence[View]) -> Iterator[str | None]:
    yield _image_fault("RGB", cpu.rgb, gpu.rgb, views, _RGB)
    labelled = [(u, v) for u, v in cpu.label_views.tolist()]
    for name, ours in cpu.labels.items():
        theirs = gpu.labels[name]
        if name == "depth":
            ours, theirs = np.minimum(ours, _FAR_M), np.minimum(theirs, _FAR_M)
        least = {"depth": 0.0, "flow": _SLOW_PX_PER_S}.get(name)
        yield _image_fault(name, ours[None], theirs[None], labelled, _EXACT if least is None else _RELATIVE, least)


def _image_fault(
    name: str, cpu: np.ndarray, gpu: np.ndarray, views: Sequence[View], limits: Limits, least: float | None = None
) -> str | None:
    """Compare arrays (A, B, H, W[, C]) of A x B views. With ``least``, limits are shares of max(value, ``least``)."""
    images = (array.reshape(len(views), array.shape[2] * array.shape[3], -1) for array in (cpu, gpu))
    for view, ours, theirs in zip(views, *images, strict=True):
        apart = np.abs(ours.astype(float) - theirs).max(axis=1)
        scale = 1 if least is None else np.maximum(np.abs(ours).max(axis=1), least)
        for limit, share in limits:
            # The comparison is negated so that NaN counts as wrong.
            if (wrong := np.count_nonzero(~(apart <= limit * scale))) > _SPARED + share * len(apart):
                return f"{name} differs at {wrong:,} of the {len(apart):,} pixels of view {view}"
    return None


def _ranked(events: Events) -> tuple[np.ndarray, np.ndarray]:
    """Return each event's key, made of its pixel, its polarity and its rank among such events, and their number."""
    kinds = (events.y.astype(np.int64) << 16 | events.x) << 1 | events.p
    order = np.argsort(kinds, kind="stable")
    first, end = (np.searchsorted(kinds[order], kinds, side) for side in ("left", "right"))
    return kinds << 30 | np.argsort(order) - first, end - first
