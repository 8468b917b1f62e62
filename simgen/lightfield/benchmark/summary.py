"""What ``simgen info`` and ``simgen verify`` say of a benchmark."""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simgen.dataset.read.hub import local_path, mirror_of
from simgen.errors import DamagedDataError, SimgenError
from simgen.files.checksums import sha256_of
from simgen.files.paths import checksum_path
from simgen.lightfield.benchmark.files import read_receipt, scene_files
from simgen.lightfield.benchmark.formats.native import StoredScene, read_entry, scene_path
from simgen.lightfield.benchmark.leaks import twins_across_splits, with_fingerprints
from simgen.lightfield.benchmark.manifest import Benchmark, SceneEntry, manifest_path, read_benchmark
from simgen.lightfield.variants import Recipe

_REMEDY = "run the same `simgen convert` again"


@dataclass(frozen=True)
class BenchmarkSummary:
    benchmark: Benchmark
    missing: list[str]
    """Scenes that are listed but not finished, as ``split/set/name``."""
    damaged: list[str]
    """A line for each scene whose list of files cannot be read."""
    size_bytes: int

    def to_json(self) -> str:
        recipe = self.benchmark.recipe
        variants = [{"scale": one.scale, "shear": one.shear, "crop_px": one.margin_px} for one in recipe.variants()]
        state = {"missing": self.missing, "damaged": self.damaged, "size_bytes": self.size_bytes}
        manifest = self.benchmark.model_dump(mode="json", exclude={"scenes": {"__all__": {"fingerprints"}}})
        return json.dumps(manifest | {"variants": variants} | state, indent=2)

    def to_text(self) -> str:
        benchmark, scenes = self.benchmark, self.benchmark.scenes
        missing = f"; {len(self.missing)} not finished, such as {self.missing[0]}" if self.missing else ""
        rows = {
            "Benchmark": f"{benchmark.format} format, version {benchmark.benchmark_version}",
            "Scenes": f"{len(scenes)}: {_counted(entry.split for entry in scenes)}{missing}",
            "Sets": _counted(entry.set for entry in scenes),
            **_recipe_rows(benchmark.recipe),
            "Licences": _counted(entry.licence for entry in scenes),
            "Size": f"{self.size_bytes / 1e6:,.1f} MB",
        }
        return "\n".join([*(f"{name:<11}{text}" for name, text in rows.items()), *self.damaged])


def summarise_benchmark(path: str | Path) -> BenchmarkSummary:
    """Reads no images."""
    benchmark = read_benchmark(root := local_path(path))
    if mirror := mirror_of(root):
        return BenchmarkSummary(benchmark, [], [], sum(row["size_bytes"] for row in mirror.index()))
    missing, damaged, size_bytes = [], [], 0
    for entry in benchmark.scenes:
        try:
            files = scene_files(root, benchmark, entry)
        except DamagedDataError as error:
            damaged.append(str(error))
            continue
        sizes = [file.stat().st_size for file in files if file.is_file()]
        size_bytes += sum(sizes)
        missing += [entry.key] * (len(sizes) < len(files))
    return BenchmarkSummary(benchmark, missing, damaged, size_bytes)


def benchmark_files(path: str | Path) -> list[Path]:
    """Every file that belongs to a finished benchmark, ``benchmark.json`` last."""
    root, benchmark = Path(path), read_benchmark(path)
    return [*(file for entry in benchmark.scenes for file in scene_files(root, benchmark, entry)), manifest_path(root)]


def verify_benchmark(path: str | Path, progress: Callable[[list[Any]], Iterable[Any]] = iter) -> list[str]:
    """Read every byte, and return the problems, each one line that starts with the file.

    ``progress`` wraps the list of scenes, as ``tqdm`` does.
    """
    root = Path(path).absolute()
    try:
        benchmark = read_benchmark(root)
    except DamagedDataError as error:
        return [str(error)]
    problems: list[str] = []
    known: set[Path] = set()
    entries = {entry.key: entry for entry in benchmark.scenes}
    has_several_splits = len({entry.split for entry in benchmark.scenes}) > 1
    for entry in progress(list(benchmark.scenes)):
        try:
            files = scene_files(root, benchmark, entry)
            known.update(files)
            if missing := [file for file in files if not file.is_file()]:
                found = [f"{missing[0]}: missing; {_REMEDY}"]
            elif benchmark.format == "simgen":
                found = list(_stored_problems(files[0], entry, benchmark.recipe.views))
            else:
                found = list(_peer_problems(root, entry))
            problems += found
            if has_several_splits and not found:
                entries[entry.key] = with_fingerprints(root, benchmark, entry)
        except SimgenError as error:
            problems.append(str(error))
    problems += [
        f"{manifest_path(root)}: {twin.key} and {entry.key} are the same scene, in two splits; "
        "convert into a new folder, without one of them"
        for entry, twin in twins_across_splits(entries.values())
    ]
    return problems + [f"{file}: belongs to no scene" for file in _strangers(root, benchmark, known)]


def _stored_problems(path: Path, entry: SceneEntry, views: int) -> Iterator[str]:
    if checksum_path(path).read_bytes() != f"{sha256_of(path)}  {path.name}\n".encode():
        yield f"{path}: does not match {checksum_path(path).name}; delete it and {_REMEDY}"
    elif read_entry(path) != entry.model_copy(update={"fingerprints": ()}):
        yield f"{path}: is not the scene that benchmark.json lists; delete it and {_REMEDY}"
    elif StoredScene(path, (views, views)).read(range(views + 1), range(views + 1)).grid != (views, views):
        yield f"{path}: does not hold {views}x{views} views; delete it and {_REMEDY}"


def _peer_problems(root: Path, entry: SceneEntry) -> Iterator[str]:
    for name, crc32 in read_receipt(root, entry).items():
        if zlib.crc32((root / name).read_bytes()) != crc32:
            yield f"{root / name}: does not match its CRC-32 in the scene's receipt; delete it and {_REMEDY}"


def _strangers(root: Path, benchmark: Benchmark, known: set[Path]) -> list[Path]:
    """The peers' loaders would take any file beside ours for data, even a hidden one."""
    if benchmark.format == "simgen":
        listed = {scene_path(root, entry) for entry in benchmark.scenes}
        return sorted(set(root.glob("scenes/*/*/[!.]*.h5")) - listed)
    folders = {file.parent for file in known if file.suffix == ".h5" and file.parent.is_dir()}
    return sorted(file for folder in folders for file in folder.iterdir() if file not in known)


def _recipe_rows(recipe: Recipe) -> dict[str, str]:
    grid, crops = f"{recipe.views}x{recipe.views}", recipe.crops_px()
    if recipe.task == "angular":
        task, crop = f"2x2 to {grid} views", f"{crops[1]} px a side"
    else:
        task = f"{grid} views at " + ", ".join(f"{scale}x" for scale in crops)
        crop = ", ".join(f"{px} px a side at {scale}x" for scale, px in crops.items())
    if not any(crops.values()):
        crop = "none; black borders" if any(recipe.shears) else "none"
    task += "".join(f"; {name} {sigma:g}" for name, sigma in (("blur", recipe.blur), ("noise", recipe.noise)) if sigma)
    return {"Task": task, "Shears": ", ".join(f"{shear:g}" for shear in recipe.shears), "Crop": crop}


def _counted(names: Iterable[str]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in sorted(Counter(names).items()))
