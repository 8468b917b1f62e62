"""Knowing a clip or a picture by its content, in any file and under any name.

A fingerprint is a short hash of one picture or of one run of events. Two things hold the same material if they share
one. Each view has its own, so a subset of the views is known too. Checkpoints store fingerprints, so the way in which
they are computed must never change.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import numpy as np

from simgen.cache import cache_folder
from simgen.dataset.access import StoredEvents, open_file
from simgen.dataset.commit import write_text_atomically
from simgen.dataset.layout import View
from simgen.dataset.lineage import lineage_of
from simgen.dataset.shard import Shard
from simgen.dataset.warp import load_warp
from simgen.events import Events

_FLAT_GREY_LEVELS = 2
_MOST_RUNS_A_VIEW = 32
_RUN_EVENTS = 32
_END_EVENTS = 256
_ROWS_READ = 4096
"""For one run. A rectified or sheared view drops some of its sensor's events."""


def picture_fingerprints(images: Iterable[np.ndarray]) -> frozenset[str]:
    """One for each uint8 (H, W, 3) RGB picture. A blank one has none, since unrelated scenes can share it."""
    return frozenset(_hash("picture", image) for image in images if not _is_blank(image))


def frame_fingerprints(shard: Shard, frame: int) -> frozenset[str]:
    """Those of a key frame's views as the sensors saw them, so before any rectification or shear."""
    return picture_fingerprints(shard.raw().rgb(frame))


def clip_fingerprints(shard: Shard) -> frozenset[str]:
    """The SHA-256s of its lineage, and the fingerprints of its events.

    Without a map to go by, its key frames count too: a video gives other events with other settings of the sensor.
    """
    parts = [_event_fingerprints] if "map" in shard.attributes else [_event_fingerprints, _key_frame_fingerprints]
    return frozenset(lineage_of(shard).sha256s).union(*(_cached(part, shard) for part in parts))


def _cached(compute: Callable[[Shard], Iterator[str]], shard: Shard) -> list[str]:
    """Every import compares with the folder's other clips, and every start of a run lists its own."""
    status = shard.path.stat()
    stamp = f"{compute.__name__} {shard.sha256} {status.st_size} {status.st_mtime_ns}"
    path = cache_folder() / "fingerprints" / f"{hashlib.sha256(stamp.encode()).hexdigest()}.txt"
    with suppress(OSError):
        return path.read_text().split()
    found = list(compute(shard))
    with suppress(OSError):
        write_text_atomically(path, "\n".join(found))
    return found


def _key_frame_fingerprints(shard: Shard) -> Iterator[str]:
    raw = shard.raw()
    for view in raw.frame_views:
        yield from picture_fingerprints(raw.nearest_rgb(t_us, [view])[0] for t_us in raw.view_frame_times_us(view))


def _event_fingerprints(shard: Shard) -> Iterator[str]:
    with open_file(shard.path) as file:
        for view in shard.event_views:
            yield from _view_fingerprints(shard, view, StoredEvents(file, view))


def _view_fingerprints(shard: Shard, view: View, stored: StoredEvents) -> Iterator[str]:
    """Of the view's two ends together, on any clock; and of short runs in between, which a part of it shares."""
    forms: list[Callable[[Events], Events]] = [lambda events: events]
    if shard.is_warped:
        forms.append(load_warp(shard.path, view).events)
    count, rows_read = len(stored), _ROWS_READ if shard.is_warped else _END_EVENTS
    first, last = (
        stored.read(rows) for rows in (slice(0, min(rows_read, count)), slice(max(count - rows_read, 0), count))
    )
    for form in forms:
        ends = np.concatenate([_table(form(first))[:_END_EVENTS], _table(form(last))[-_END_EVENTS:]])
        if len(ends):
            yield _hash("ends", ends - [ends[0, 0], 0, 0, 0])
    for start_us in _run_starts_us(shard):
        row = stored.rows(start_us, start_us).start
        following = stored.read(slice(row, min(row + rows_read, count)))
        for form in forms:
            run = _table(form(following))[:_RUN_EVENTS]
            # Unrelated clips can share a flash, which fires pixel after pixel at one time.
            if len(run) == _RUN_EVENTS and run[0, 0] < run[-1, 0]:
                yield _hash("run", run + np.array([shard.t_offset_us, 0, 0, 0]))


def _run_starts_us(shard: Shard) -> range:
    """From the clip's start: the multiples of a power of two on the recording's clock, which exports keep.

    A part of the clip takes a smaller power, so it has all of the whole clip's starts that lie within it.
    """
    step_us = 1 << (shard.header.duration_us // _MOST_RUNS_A_VIEW).bit_length()
    return range(-shard.t_offset_us % step_us, shard.header.duration_us, step_us)


def _table(events: Events) -> np.ndarray:
    """int64 (N, 4): t, x, y and p."""
    return np.stack([events.t, events.x, events.y, events.p], axis=1).astype("<i8")


def _is_blank(image: np.ndarray) -> bool:
    # Down the columns first, since NumPy is slow along a short last axis.
    return bool((image.max(axis=0).max(axis=0) - image.min(axis=0).min(axis=0)).max() <= _FLAT_GREY_LEVELS)


def _hash(kind: str, array: np.ndarray) -> str:
    digest = hashlib.sha256(f"{kind} {array.shape}".encode())
    digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
