"""Writers of folders with a file for each window of time."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simgen.dataset.format.layout import US_PER_MS, US_PER_S, View
from simgen.errors import InputError
from simgen.exchange.export.selection import Selection
from simgen.view.drawing import png
from simgen.view.figures.events import count_map_picture

MAX_WINDOWS = 1_000_000


def starts_us(selection: Selection) -> range:
    """Of the whole windows. A shorter one at the end would look like a quiet moment."""
    starts = range(selection.start_us, selection.end_us - selection.window_us + 1, selection.window_us)
    if not 0 < len(starts) <= MAX_WINDOWS:
        raise InputError(
            f"{selection.shard.path}: {selection.duration_us / US_PER_MS:g} ms hold {len(starts):,} windows of "
            f"{selection.window_us / US_PER_MS:g} ms, outside the limit of 1 to {MAX_WINDOWS:,}; change --window-ms"
        )
    return starts


def write_counts(selection: Selection, view: View, folder: Path) -> None:
    for stem, counts in _count_maps(selection, view, folder):
        np.save(content := io.BytesIO(), counts)  # Given a file, numpy would not say why a write failed.
        (folder / f"{stem}.npy").write_bytes(content.getbuffer())


def write_pictures(selection: Selection, view: View, folder: Path) -> None:
    for stem, counts in _count_maps(selection, view, folder):
        (folder / f"{stem}.png").write_bytes(png(count_map_picture(counts)))


def _count_maps(selection: Selection, view: View, folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each window's name and counts, once their starts are in ``timestamps.txt``."""
    shard, starts = selection.shard, starts_us(selection)
    with (folder / "timestamps.txt").open("x", encoding="ascii", newline="\n") as times:
        times.writelines(f"{(shard.t_offset_us + start_us) / US_PER_S:.6f}\n" for start_us in starts)
    series = shard.count_map_series(view, ((start_us, start_us + selection.window_us) for start_us in starts))
    return ((f"{number:06}", counts) for number, counts in enumerate(series))
