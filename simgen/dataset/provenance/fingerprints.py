"""Recognise a clip or a picture by its content, in any file and under any name.

A fingerprint is a short hash of one picture or of one run of consecutive events. Two files hold the same data if they
share a fingerprint. Each view has its own, so a subset of the views is recognised too. Checkpoints store fingerprints,
so the way in which they are computed must never change.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import numpy as np

from simgen.dataset.format.layout import View
from simgen.dataset.provenance.lineage import lineage_of
from simgen.dataset.read.hdf5 import StoredEvents, load_warp, open_file
from simgen.dataset.read.shard import Shard
from simgen.events import Events
from simgen.files.atomic import write_text_atomically
from simgen.files.paths import cache_folder

_FLAT_GREY_LEVELS = 2
_MAX_FRAMES_PER_SOURCE = 128
_MAX_RUNS_PER_VIEW = 32
_RUN_EVENTS = 32
_END_EVENTS = 256
_ROWS_READ = 4096
"""The events that are read to fill one run in a rectified or sheared view, since warping drops some of them."""


def picture_fingerprints(images: Iterable[np.ndarray]) -> frozenset[str]:
    """Hash each uint8 (H, W, 3) RGB picture. Blank ones are skipped, since unrelated scenes can share them."""
    return frozenset(_hash("picture", image) for image in images if not is_blank(image))


def frame_fingerprints(shard: Shard, frame: int) -> frozenset[str]:
    """Hash a key frame's views as the sensors saw them, so before any rectification or shear."""
    return picture_fingerprints(shard.raw().rgb(frame))


def clip_fingerprints(shard: Shard) -> frozenset[str]:
    """Return the hashes by which a clip is recognised: of its lineage, its events and the files it came from.

    A clip without a map also gets its key frames' hashes, since one video gives different events with different
    sensor settings.
    """
    parts = [_event_fingerprints] if "map" in shard.attributes else [_event_fingerprints, _key_frame_fingerprints]
    return frozenset(lineage_of(shard).sha256s).union(
        _source_fingerprints(shard), *(_cached(part, shard) for part in parts)
    )


def _cached(compute: Callable[[Shard], Iterator[str]], shard: Shard) -> list[str]:
    """Cache ``compute(shard)`` on disk, since every import and training run needs the fingerprints of all clips."""
    status = shard.path.stat()
    stamp = f"{compute.__name__} {shard.sha256} {status.st_size} {status.st_mtime_ns}"
    path = cache_folder() / "fingerprints" / f"{hashlib.sha256(stamp.encode()).hexdigest()}.txt"
    with suppress(OSError):
        return path.read_text().split()
    found = list(compute(shard))
    with suppress(OSError):
        write_text_atomically(path, "\n".join(found))
    return found


def _source_fingerprints(shard: Shard) -> Iterator[str]:
    """Hash pairs of an imported file and a frame number, which do not depend on the import's size or camera."""
    for file_hash, first, stop in shard.attributes.get("imported_from", {}).get("files", ()):
        for number in _round_numbers(first, stop, _MAX_FRAMES_PER_SOURCE):
            yield _hash(f"source {file_hash}", np.array([number], "<i8"))


def _key_frame_fingerprints(shard: Shard) -> Iterator[str]:
    raw = shard.raw()
    for view in raw.frame_views:
        times_us = raw.view_frame_times_us(view)
        # A frame at the very end is the first of the video's next part, which may be in another split.
        inside_us = times_us[times_us < shard.header.duration_us]
        yield from picture_fingerprints(raw.nearest_rgb(t_us, [view])[0] for t_us in inside_us)


def _event_fingerprints(shard: Shard) -> Iterator[str]:
    with open_file(shard.path) as file:
        for view in shard.event_views:
            yield from _view_fingerprints(shard, view, StoredEvents(file, view))


def _view_fingerprints(shard: Shard, view: View, stored: StoredEvents) -> Iterator[str]:
    """Hash a view's first and last events with relative times, and short runs in between to recognise excerpts."""
    variants: list[Callable[[Events], Events]] = [lambda events: events]
    if shard.is_warped:  # An export may hold either the sensor's events or the warped ones.
        variants.append(load_warp(shard.path, view).events)
    count, rows_read = len(stored), _ROWS_READ if shard.is_warped else _END_EVENTS
    first, last = (
        stored.read(rows) for rows in (slice(0, min(rows_read, count)), slice(max(count - rows_read, 0), count))
    )
    for variant in variants:
        ends = np.concatenate([_table(variant(first))[:_END_EVENTS], _table(variant(last))[-_END_EVENTS:]])
        if (ends != ends[:1]).any():  # Unrelated clips can share a hot pixel's one event.
            yield _hash("ends", ends - [ends[0, 0], 0, 0, 0])
    # The runs start at round times on the original recording's clock, which exports keep.
    for t_us in _round_numbers(shard.t_offset_us, shard.t_offset_us + shard.header.duration_us, _MAX_RUNS_PER_VIEW):
        start_us = t_us - shard.t_offset_us
        row = stored.rows(start_us, start_us).start
        following = stored.read(slice(row, min(row + rows_read, count)))
        for variant in variants:
            run = _table(variant(following))[:_RUN_EVENTS]
            # Unrelated clips can share a flash, which fires pixel after pixel at one time.
            if len(run) == _RUN_EVENTS and run[0, 0] < run[-1, 0]:
                yield _hash("run", run + np.array([shard.t_offset_us, 0, 0, 0]))


def _round_numbers(start: int, stop: int, most: int) -> range:
    """Return the multiples in ``start <= n < stop`` of a power of two, chosen to give ``most / 2`` to ``most``, or all.

    An excerpt of the span gets the same power or a smaller one, so it includes the span's numbers that lie within it.
    """
    step = 1 << ((stop - start) // most).bit_length()
    return range(start + -start % step, stop, step)


def _table(events: Events) -> np.ndarray:
    """Stack t, x, y and p as int64 (N, 4)."""
    return np.stack([events.t, events.x, events.y, events.p], axis=1).astype("<i8")


def is_blank(image: np.ndarray) -> bool:
    # Reduce one image axis at a time, since NumPy is slow along a short last axis.
    return bool((image.max(axis=0).max(axis=0) - image.min(axis=0).min(axis=0)).max() <= _FLAT_GREY_LEVELS)


def _hash(kind: str, array: np.ndarray) -> str:
    digest = hashlib.sha256(f"{kind} {array.shape}".encode())
    digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
