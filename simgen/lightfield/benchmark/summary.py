"""Summarise a benchmark for ``simgen info``."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from simgen.dataset.read.hub import local_path, mirror_of
from simgen.errors import DamagedDataError
from simgen.formatting import size_text
from simgen.lightfield.benchmark.formats import benchmark_folder
from simgen.lightfield.benchmark.manifest import Benchmark, read_benchmark
from simgen.lightfield.variants import Recipe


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
            "Scenes": f"{len(scenes)}: {_tally(entry.split for entry in scenes)}{missing}",
            "Sets": _tally(entry.set for entry in scenes),
            **_recipe_rows(benchmark.recipe),
            "Licences": _tally(entry.licence for entry in scenes),
            "Size": size_text(self.size_bytes),
        }
        return "\n".join([*(f"{name:<11}{text}" for name, text in rows.items()), *self.damaged])


def summarise_benchmark(path: str | Path) -> BenchmarkSummary:
    """Describe a benchmark's scenes, variants and size, without reading any image. Print its ``to_text()``."""
    benchmark = read_benchmark(root := local_path(path))
    if mirror := mirror_of(root):
        return BenchmarkSummary(benchmark, [], [], sum(row["size_bytes"] for row in mirror.index()))
    folder = benchmark_folder(root, benchmark)
    missing, damaged, size_bytes = [], [], 0
    for entry in benchmark.scenes:
        try:
            files = folder.files(entry)
        except DamagedDataError as error:
            damaged.append(str(error))
            continue
        sizes = [file.stat().st_size for file in files if file.is_file()]
        size_bytes += sum(sizes)
        missing += [entry.key] * (len(sizes) < len(files))
    return BenchmarkSummary(benchmark, missing, damaged, size_bytes)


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


def _tally(names: Iterable[str]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in sorted(Counter(names).items()))
