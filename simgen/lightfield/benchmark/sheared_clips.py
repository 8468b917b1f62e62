"""Shear event clips by whole pixels, into a data set of their own."""

import sys
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from simgen.dataset.format import layout
from simgen.dataset.read.hub import local_path
from simgen.dataset.read.shard import Shard
from simgen.dataset.shear import Area, common_area, shear_shard
from simgen.errors import InputError, SimgenError
from simgen.files.locks import check_output, claim_folder, lies_in
from simgen.files.paths import numbered_names
from simgen.lightfield.benchmark.manifest import is_benchmark
from simgen.lightfield.benchmark.workers import WorkerPool, raise_first
from simgen.lightfield.readers.shards import find_shards
from simgen.lightfield.scene import as_input_error
from simgen.lightfield.shearing import Fill


def shear_clips(
    sources: Iterable[str | Path],
    out: str | Path,
    shears_px: Sequence[float],
    fill: Fill = "crop",
    *,
    splits: Collection[str] | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> list[str]:
    """Add each clip of these data sets and shards, at each shear, to the data set ``out``, and return their names.

    ``shears_px`` are whole pixels a view step. With ``fill="crop"`` only the area that all shears share stays valid. A
    clip that cannot be read does not stop the others: its error is raised at the end.
    """
    root = Path(out).absolute()
    if fractions := [shear for shear in shears_px if shear % 1]:
        raise InputError(f"events can be sheared by whole pixels only, not by {fractions[0]:g}")
    if is_benchmark(root):
        raise InputError(f"{root}: holds a benchmark; give the clips a folder of their own")
    shears, unreadable = [int(shear) for shear in shears_px], list[InputError]()
    shards = _shards([local_path(source, splits) for source in sources], root, splits, unreadable)
    # Each clip is claimed by its name as it is added, which also clears what a killed command left of it.
    with claim_folder(root, marker=layout.manifest_path(root).name, files=(), name="shear"):
        finished = {path.stem.lower(): Shard(path) for path in layout.find_shards(root)}
        parents = {name: _parent_digest(shard) for name, shard in finished.items()}
        calls, names = [], []
        for digest, shard in shards.items():
            area = _area(shard, shears, fill)
            for shear in shears:
                name = _free_name(shard, shear, digest, parents)
                names.append(name)
                if name.lower() in finished:
                    _check_area(finished[name.lower()], shard, area)
                else:
                    calls.append((shard, root, shear, name, area))
        with WorkerPool(workers, progress) as pool:
            results = pool.map(_shear, calls, "clip")
            failures = [*unreadable, *(result for result in results if isinstance(result, SimgenError))]
        note = partial(print, file=sys.stderr) if progress else lambda _: None
        raise_first(failures, len(names) + len(unreadable), "clip", note)
    return names


def _shards(
    sources: list[Path], root: Path, splits: Collection[str] | None, unreadable: list[InputError]
) -> dict[str, Shard]:
    """Return the clips to shear, by their SHA-256."""
    check_output(root, sources=sources)
    shards: dict[str, Shard] = {}
    for source in sources:
        failures = len(unreadable)
        shards |= (found := _originals([shard for _, shard in find_shards(source, unreadable)], root))
        if not found and len(unreadable) == failures:
            raise InputError(f"{source}: holds no finished clip, and only clips can be sheared into shards")
    chosen = {digest: shard for digest, shard in shards.items() if splits is None or shard.header.split in splits}
    if not chosen and not unreadable:
        raise InputError("there are no finished clips" + (f" in the split {' or '.join(splits)}" if splits else ""))
    return chosen


def _originals(shards: list[Shard], root: Path) -> dict[str, Shard]:
    """Return one source's clips by their SHA-256, without those in ``root`` and the shears of its other clips."""
    for shard in shards:
        if lies_in(shard.path, root) and "parent" not in shard.attributes:
            raise InputError(
                f"{shard.path}: is a source, but lies in --out; give the sheared clips a folder of their own"
            )
    found = {shard.sha256: shard for shard in shards if not lies_in(shard.path, root)}
    return {digest: shard for digest, shard in found.items() if _parent_digest(shard) not in found}


def _parent_digest(shard: Shard) -> str:
    return shard.attributes.get("parent", {}).get("sha256", "") if "shear_px" in shard.attributes else ""


def _area(shard: Shard, shears: list[int], fill: Fill) -> Area:
    if fill == "black":
        return Area(0, 0, shard.header.width, shard.header.height)
    return common_area(shard.header, [shard.shear_px + shear for shear in shears])


def _free_name(shard: Shard, shear: int, digest: str, parents: dict[str, str]) -> str:
    """Return the first name that is free or has this parent clip. ``parents`` maps names to their parents' SHA-256."""
    names = (f"{stem}_shear{shear:+d}" for stem in numbered_names(shard.header.clip))
    return next(name for name in names if parents.setdefault(name.lower(), digest) == digest)


def _check_area(made: Shard, source: Shard, area: Area) -> None:
    """Refuse a clip that was made with another valid area. The central view shows that area, as no shear moves it."""
    centre = [(source.header.rows // 2, source.header.cols // 2)]
    expected = np.zeros((source.header.height, source.header.width), bool)
    expected[area.top : area.bottom, area.left : area.right] = True
    unknown = ~source.valid(centre)[0]
    if ((made.valid(centre)[0] != expected) & ~unknown).any():
        raise InputError(f"{made.path}: was made with other --shears or --shear-fill; use the same, or another --out")


def _shear(shard: Shard, root: Path, shear: int, name: str, area: Area) -> Path:
    with as_input_error():
        return shear_shard(shard, root, shear, clip=name, area=area)
