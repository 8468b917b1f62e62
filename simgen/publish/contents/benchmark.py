"""A converted benchmark: verified, measured and listed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simgen.dataset.format.layout import Place
from simgen.dataset.read.hdf5 import open_file, read_attributes
from simgen.formatting import Progress
from simgen.lightfield import Benchmark, read_benchmark, verify_benchmark
from simgen.lightfield.benchmark.formats import benchmark_folder
from simgen.lightfield.benchmark.formats.native import stored_scenes
from simgen.lightfield.benchmark.manifest import SceneEntry, checksummed_json, manifest_path
from simgen.publish.contents import figures
from simgen.publish.contents.commands import convert_commands, is_from_a_clip, source_folders
from simgen.publish.contents.content import Choice, Content, checksums_of, name_in, refuse_problems
from simgen.publish.licences import CARLA, OWN, Source
from simgen.publish.privacy import hdf5_texts
from simgen.scenario.splits import CARLA_TOWNS, town_of
from simgen.worlds.streets.maps import MAPS

_DISPARITY_PERCENTILES = (1, 99)


def benchmark_content(root: Path, choice: Choice, progress: Progress) -> Content:
    refuse_problems(verify_benchmark(root, progress))
    whole = read_benchmark(root)
    files = {entry.key: benchmark_folder(root, whole).files(entry) for entry in whole.scenes}
    places = choice.places({name_in(root, files[entry.key][0]): _place(entry) for entry in whole.scenes})
    benchmark = whole.model_copy(update={"scenes": tuple(e for e in whole.scenes if _place(e) in places)})
    data = checksums_of(root, progress([file for entry in benchmark.scenes for file in files[entry.key]]))

    is_ours, manifest = benchmark.format == "simgen", manifest_path(root)
    folders = source_folders(benchmark)
    rows = [_row(root, e, files[e.key], data, is_ours) | {"source_folder": folders[e.key]} for e in benchmark.scenes]
    mended = {row["set"] for row in rows if not is_ours or row["reordered"]}
    facts = {
        "benchmark": benchmark,
        "command": convert_commands(benchmark, {row["set"] for row in rows} - mended),
        "source_folders": sorted({(folders[entry.key], is_from_a_clip(entry)) for entry in benchmark.scenes}),
        "has_simulated": any(entry.map for entry in benchmark.scenes),
        "data_folders": sorted({name.partition("/")[0] for name in data}),
    }
    content = Content(
        "benchmark",
        data=data,
        records=checksums_of(root, [manifest]) if benchmark == whole else {},
        sources=list(_sources(benchmark.scenes)),
        facts=facts,
        stored_texts={name: hdf5_texts(root / name) for name in data if name.endswith(".h5")}
        | {manifest.name: benchmark.model_dump()},
        figures=[*_previews(root, benchmark), *figures.scene_plots(rows)],
        rows=rows,
    )
    if benchmark != whole:
        content.rewritten[manifest.name] = checksummed_json(benchmark.model_dump(mode="json")).encode()
    return content


def _place(entry: SceneEntry) -> Place:
    return Place(entry.split, entry.map or entry.set)


def _previews(root: Path, benchmark: Benchmark) -> list[figures.Figure]:
    return figures.scene_previews(stored_scenes(root, benchmark)) if benchmark.format == "simgen" else []


def _sources(entries: Sequence[SceneEntry]) -> Iterator[Source]:
    """Each set under each of its licences, with the credits of all its scenes."""
    credits: dict[tuple[str, str], set[str]] = defaultdict(set)
    built_in, carlas = {info.name for info in MAPS}, set(map(town_of, CARLA_TOWNS))
    for entry in entries:
        if is_carla := entry.credit.startswith(CARLA.name):
            yield CARLA
        elif entry.licence != OWN:
            credits[entry.set, entry.licence].add(entry.credit)
        if entry.map and (town_of(entry.map) not in carlas if is_carla else entry.map not in built_in):
            yield Source(entry.map if is_carla else f"{entry.map}.xodr")
    for (name, licence), names in credits.items():
        yield Source(name, licence, "; ".join(sorted(names - {""})))


def _row(root: Path, entry: SceneEntry, files: list[Path], sha256s: dict[str, str], is_ours: bool) -> dict[str, Any]:
    name = name_in(root, files[0])
    row = {"scene": entry.name, "set": entry.set, "split": entry.split, "map": entry.map or None, "file": name}
    sizes = {"sha256": sha256s[name], "size_bytes": sum(file.stat().st_size for file in files)}
    terms = entry.model_dump(include={"source", "source_sha256", "licence", "credit"})
    return row | sizes | (_measures(files[0]) if is_ours else {"files": len(files) - 1}) | terms


def _measures(path: Path) -> dict[str, Any]:
    with open_file(path) as file:
        attributes, (height, width) = read_attributes(file), file["views"].shape[2:4]
        disparity = file["disparity"][:] if "disparity" in list(file) else np.empty(0)
    known = disparity[np.isfinite(disparity)]
    low, high = np.percentile(known, _DISPARITY_PERCENTILES).tolist() if known.size else (None, None)
    measures = {"width": width, "height": height, "disparity_low_px": low, "disparity_high_px": high}
    return measures | {"reordered": attributes["reordered"] or None}
