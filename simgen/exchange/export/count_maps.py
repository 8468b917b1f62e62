"""Write a count map for each window of time, as a NumPy array or as a picture."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simgen.dataset.format.layout import US_PER_S, View
from simgen.exchange.export.selection import Selection
from simgen.view.drawing import png
from simgen.view.figures.events import count_map_picture


def write_counts(selection: Selection, view: View, folder: Path) -> None:
    for stem, counts in _count_maps(selection, view, folder):
        np.save(content := io.BytesIO(), counts)  # Given a file, numpy would not say why a write failed.
        (folder / f"{stem}.npy").write_bytes(content.getbuffer())


def write_pictures(selection: Selection, view: View, folder: Path) -> None:
    for stem, counts in _count_maps(selection, view, folder):
        (folder / f"{stem}.png").write_bytes(png(count_map_picture(counts)))


def _count_maps(selection: Selection, view: View, folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Write the windows' starts to ``timestamps.txt``, and return each window's file name and counts."""
    shard, starts = selection.shard, selection.window_starts_us()
    with (folder / "timestamps.txt").open("x", encoding="ascii", newline="\n") as times:
        times.writelines(f"{(shard.t_offset_us + start_us) / US_PER_S:.6f}\n" for start_us in starts)
    series = shard.count_map_series(view, ((start_us, start_us + selection.window_us) for start_us in starts))
    return ((f"{number:06}", counts) for number, counts in enumerate(series))
