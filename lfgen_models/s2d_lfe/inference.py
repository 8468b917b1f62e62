"""``simgen infer`` for events, which generates other views from a clip's corners, window by window."""

import math
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import torch
from tqdm import tqdm

from lfgen_models.s2d_lfe.method import ViewMethod, robust_picture_scale
from lfgen_models.s2d_lfe.settings import US_PER_MS
from lfgen_models.training import Checkpoint
from simgen import InputError, Shard, open_dataset
from simgen.evaluation import (
    GeneratedViews,
    Window,
    grid_coordinates,
    read_count_grid,
    require_square_corners,
    subgrid_views,
)
from simgen.lightfield import inferred
from simgen.toolkit import (
    atomic_path,
    check_output,
    claim_item,
    create_hdf5,
    remove_dead_temporaries,
    sha256_of,
    write_bytes_atomically,
)
from simgen.view import count_map_gif

DEFAULT_VIEWS = "5"
_MAX_GRID_SIDE = 9
_US_PER_S = 1_000_000
_PREVIEW_WINDOWS = 48
_PREVIEW_FRAME_MS = 100


class _Output(NamedTuple):
    """One file of count maps to write. The file records these values, so that a second run can recognise it."""

    shard: Shard
    windows: list[Window]
    coordinates: np.ndarray
    attributes: dict[str, Any]


def infer(
    load_method: Callable[..., ViewMethod],
    weights: Checkpoint,
    sources: Sequence[Path],
    out: Path,
    *,
    device: torch.device,
    views: str | int | None = None,
    at: Sequence[str] = (),
    window_ms: float | None = None,
    start_s: float = 0.0,
    duration_s: float | None = None,
    seed: int = 0,
    format: str = "counts",
) -> None:
    """Write NAME-counts.h5, its checksum and NAME-counts.gif to ``out`` for each shard. All input is checked first.

    With the ``format`` ``shards``, ``out`` becomes a data set of event streams instead. A network binds
    ``load_method``. Files that the same request has made already are kept, so an interrupted call goes on.
    """
    if at and views is not None:
        raise InputError("--views makes a grid and --at makes single views; give one of them")
    coordinates = _parse_points(at) if at else _parse_grid(DEFAULT_VIEWS if views is None else str(views))
    if format not in ("counts", "shards"):
        raise InputError(f"--format must be counts or shards, not {format!r}")
    if format == "shards" and not coordinates.shape[0] == coordinates.shape[1] > 2:
        raise InputError("--format shards needs a square grid of at least 3x3 views, such as --views 5")
    method = load_method(weights, device=device)
    window_ms = method.data.window_ms if window_ms is None else window_ms
    facts = {"model_sha256": sha256_of(weights.path), "seed": seed, **method.identity}
    check_output(out)
    outputs: dict[Path, _Output] = {}
    for shard in (shard for source in sources for shard in _shards(source)):
        path = out / f"{shard.path.stem}{inferred.COUNTS_SUFFIX}"
        require_square_corners(shard, method.name)
        if path in outputs:
            raise InputError(f"{shard.path}: two shards of this name would go to {out}; give each its own --out")
        method.check_generates(shard)
        attributes = {"clip": shard.header.clip, "shard_sha256": shard.sha256, **facts}
        attributes |= {"t_offset_us": shard.t_offset_us, "shear_px": shard.shear_px}
        outputs[path] = _Output(shard, _windows(shard, window_ms, start_s, duration_s), coordinates, attributes)
    if format == "shards":
        _write_shards(method, outputs.values(), out, round(window_ms * US_PER_MS), seed, facts)
    else:
        _write_count_files(method, outputs, out, seed)


def _write_shards(
    method: ViewMethod, outputs: Iterable[_Output], out: Path, window_us: int, seed: int, facts: dict[str, Any]
) -> None:
    request = partial(GeneratedViews, method, out=out, name=method.name, window_us=window_us, seed=seed, details=facts)
    clips = [
        request(shard, side=len(coordinates), span_us=(windows[0][0], windows[-1][1]))
        for shard, windows, coordinates, _ in outputs
    ]
    for clip in clips:
        if clip.is_written():
            print(f"{clip.path}: made already", file=sys.stderr)
        print(clip.write())


def _write_count_files(method: ViewMethod, outputs: dict[Path, _Output], out: Path, seed: int) -> None:
    for path, output in outputs.items():
        _is_written(path, output)  # Refuses a foreign file before any work is done.
    remove_dead_temporaries(out, "*-counts.*")
    for path, output in outputs.items():
        with claim_item(out, path), claim_item(out, animation := path.with_suffix(".gif")):
            if _is_written(path, output):  # Another command may have written there since.
                print(f"{path}: made already", file=sys.stderr)
            else:
                with atomic_path(path) as temporary:
                    with create_hdf5(temporary) as file:
                        _write_counts(file, method, output, seed)
                    inferred.write_counts_checksum(temporary, path)
            if not animation.exists():
                _write_preview(path)
        print(path, animation, sep="\n")


def _write_preview(path: Path) -> None:
    with h5py.File(path) as file:
        counts = file["counts"]
        shown = range(0, len(counts), math.ceil(len(counts) / _PREVIEW_WINDOWS))
        preview = count_map_gif((counts[index] for index in shown), _PREVIEW_FRAME_MS)
    write_bytes_atomically(path.with_suffix(".gif"), preview)


def _write_counts(file: h5py.File, method: ViewMethod, output: _Output, seed: int) -> None:
    shard, windows, coordinates, attributes = output
    file.attrs.update(attributes)
    method = method.for_clip(shard)
    view_shape = (2, shard.header.height, shard.header.width)
    shape = (len(windows), *coordinates.shape[:2], *view_shape)
    file["windows_us"], file["coordinates"] = np.array(windows, np.int64), coordinates
    file["valid"] = shard.valid(subgrid_views(shard, (2, 2))).all(0)
    scales = file.create_dataset("scale", (len(windows),), np.float32)
    counts = file.create_dataset(
        "counts", shape, np.float32, chunks=(1, 1, 1, *view_shape), compression="gzip", fletcher32=True
    )
    for index, window in enumerate(tqdm(windows, shard.header.clip, unit="window", file=sys.stderr)):
        corners = read_count_grid(shard, window, (2, 2)).astype(np.float32)
        scales[index] = robust_picture_scale(corners)
        counts[index] = method.generate(corners, coordinates.reshape(-1, 2), window, seed).reshape(shape[1:])


def _parse_grid(text: str) -> np.ndarray:
    """Turn ``--views`` into coordinates (rows, cols, 2)."""
    match = re.fullmatch(r"\s*(\d{1,3})\s*(?:[xX\u00d7]\s*(\d{1,3})\s*)?", text)
    rows, cols = map(int, match.groups(match[1])) if match else (0, 0)
    if not (2 <= rows <= _MAX_GRID_SIDE and 2 <= cols <= _MAX_GRID_SIDE):
        raise InputError(f"--views {text!r}: write N or ROWSxCOLS, each from 2 to {_MAX_GRID_SIDE}, such as 9 or 3x5")
    return grid_coordinates(rows, cols).reshape(rows, cols, 2)


def _parse_points(texts: Sequence[str]) -> np.ndarray:
    """Turn the values of ``--at`` into coordinates (1, K, 2)."""
    points = []
    for text in texts:
        try:
            row, column = map(float, text.split(","))
        except ValueError:
            row = column = math.nan
        if not (0 <= row <= 1 and 0 <= column <= 1):
            raise InputError(f"--at {text!r}: write ROW,COL, each from 0 to 1, such as 0.5,0.25")
        points.append((row, column))
    return np.array([points], np.float32)


def _shards(source: Path) -> list[Shard]:
    if shards := list(open_dataset(source)) if source.is_dir() else [Shard(source)]:
        return shards
    raise InputError(f"{source}: has no finished clips")


def _is_written(path: Path, output: _Output) -> bool:
    """Return whether ``path`` holds this output already. Any other file in its place, or its GIF's, is an error."""
    if not (existing := [file for file in (path, path.with_suffix(".gif")) if file.exists()]):
        return False
    with suppress(OSError, KeyError), h5py.File(path) as file:
        stored = [*(file.attrs[name] for name in output.attributes), file["windows_us"], file["coordinates"]]
        if all(map(np.array_equal, stored, [*output.attributes.values(), output.windows, output.coordinates])):
            return True
    raise InputError(f"{existing[0]}: exists, and is not what this command makes; remove it or choose another --out")


def _windows(shard: Shard, window_ms: float, start_s: float, duration_s: float | None) -> list[Window]:
    """Return the windows that tile the chosen part of the clip. The last may be shorter."""
    clip_s = shard.header.duration_us / _US_PER_S
    if not 1 <= window_ms < math.inf:
        raise InputError(f"--window-ms must be at least 1, not {window_ms:g}")
    if duration_s is not None and not duration_s * _US_PER_S >= 1:
        raise InputError(f"--duration must be above 0, not {duration_s:g}")
    if not 0 <= start_s * _US_PER_S <= shard.header.duration_us - 1:
        raise InputError(f"{shard.path}: --start {start_s:g} is not within the clip's {clip_s:g} s")
    end_us = round(min(clip_s, start_s + (duration_s or clip_s)) * _US_PER_S)
    window_us = round(window_ms * US_PER_MS)
    return [(t, min(t + window_us, end_us)) for t in range(round(start_s * _US_PER_S), end_us, window_us)]
