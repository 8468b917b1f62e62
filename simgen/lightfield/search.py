"""Find the light fields in the files and folders that a user names, whatever their format."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from simgen.dataset.format import layout
from simgen.dataset.read import hub
from simgen.dataset.read.dataset import open_dataset
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError
from simgen.files.paths import as_utf8
from simgen.lightfield.benchmark.formats import benchmark_folder
from simgen.lightfield.benchmark.formats.native import stored_scenes
from simgen.lightfield.benchmark.manifest import is_benchmark, manifest_path, read_benchmark
from simgen.lightfield.inferred import is_counts_file, is_result_folder, read_record
from simgen.lightfield.readers.files import NotALightFieldError, file_reader
from simgen.lightfield.readers.folders import folder_scene
from simgen.lightfield.readers.shards import is_shard, shard_scenes
from simgen.lightfield.readers.splits import LOADER_FOLDER, with_set_and_split
from simgen.lightfield.readers.view_names import looks_like_grid, numbered_images
from simgen.lightfield.scene import (
    UNKNOWN_LICENCE,
    LightFieldScene,
    Reading,
    collect_errors,
    safe_name,
    with_unique_names,
)
from simgen.lightfield.variants import Recipe

Sources = str | Path | Iterable[str | Path]

DEFAULT_SET = "scenes"
"""The set of a scene that is given by itself. The folder around it is not used, since it may be a person's name."""
_LOADER_VARIANT = re.compile(r"(SR|RE|SSR|ASR)_\d+x\d+(_\d+x\d*)?")
"""The folders in a ``data_for_`` folder, such as ``SR_5x5_2x``. Each has the same scenes."""
_MIN_VIEWS = 3
"""Below a source, a folder with fewer numbered images is passed over, not reported as a broken scene."""
_OWN_PICTURES = {("run.json", "logs"): "logs", ("scores.json", "summary.tex"): "*.png"}
"""Maps the files that mark a training run or ``eval``'s report to a pattern for its pictures, which are not views."""
_LABEL_FOLDERS = {"depth", "depths", "disp", "disparity", "disparities", "masks", "normals", "preview", "thumbnails"}


class OnlyEventsError(InputError):
    """A source whose clips have no key frames."""


def find_scenes(
    sources: Sources, reading: Reading | None = None, splits: Collection[str] | None = None
) -> list[LightFieldScene]:
    """Return the scenes in these files, folders or Hub addresses, without reading their pixels.

    ``reading`` has the commands' options for reading, and ``splits`` keeps only those splits. Benchmarks and networks'
    results that were made from other scenes of the same source are skipped. Within a split and set, a later scene with
    an earlier one's name gets ``-2``, ``-3`` and so on after it.
    """
    return with_unique_names(search_scenes(sources, reading or Reading(), splits))


def recipe_of(scenes: Iterable[LightFieldScene]) -> Recipe:
    """Return the variants of the benchmark that the scenes come from, or the default ones if they come from none."""
    recipes = {scene.recipe for scene in scenes if scene.recipe}
    if len(recipes) > 1:
        raise InputError("these benchmarks have different variants; give one at a time")
    return recipes.pop() if recipes else Recipe()


def search_scenes(
    sources: Sources,
    reading: Reading,
    splits: Collection[str] | None = None,
    is_output: Callable[[Path], bool] = lambda _: False,
    unreadable: list[InputError] | None = None,
) -> list[LightFieldScene]:
    """Like ``find_scenes``, but let names repeat.

    Files and folders for which ``is_output`` holds are skipped, so that a command does not read what it wrote. If the
    list ``unreadable`` is given, a bad scene's error is added to it, not raised.
    """
    given = [sources] if isinstance(sources, str | Path) else sources
    paths, search = [hub.local_path(source, splits) for source in given], _Search(reading, is_output, unreadable)
    scenes = [_completed(scene, reading) for path in paths for scene in search.source(path)]
    chosen = [scene for scene in scenes if splits is None or scene.split in splits]
    if not chosen and not unreadable:
        present = ", ".join(sorted({scene.split for scene in scenes})) or "none"
        raise InputError(f"no scene is in the split {' or '.join(splits or ['asked for'])}; there are: {present}")
    return chosen


def _completed(scene: LightFieldScene, reading: Reading) -> LightFieldScene:
    """Fill in what the files left open from ``reading``, and make the names safe."""
    name = safe_name(scene.name)
    licence = reading.licence if reading.licence and scene.licence in (UNKNOWN_LICENCE, "own") else scene.licence
    return replace(
        scene,
        name=name,
        set=safe_name(reading.set_name or scene.set or DEFAULT_SET),
        split=safe_name(scene.split or reading.split_for(name)),
        source=as_utf8(scene.source),
        licence=as_utf8(licence),
        reading=reading,
    )


class _Search:
    """A walk through the sources that returns each scene once, however many sources or links lead to it.

    In the methods, ``top`` is the source, and ``above`` has the real paths of the enclosing folders, to stop at loops.
    """

    def __init__(
        self, reading: Reading, is_output: Callable[[Path], bool], unreadable: list[InputError] | None
    ) -> None:
        self.reading, self.is_output, self.unreadable = reading, is_output, unreadable
        self.seen: set[tuple[Path, str]] = set()
        self.stored: dict[Path, dict[Path, LightFieldScene]] = {}
        # What the current source holds besides scenes, which explains an empty result.
        self.has_met_output = self.has_met_clip = False

    def source(self, given: Path) -> list[LightFieldScene]:
        path = Path(os.path.abspath(given))  # noqa: PTH100  (resolve() would take a link's name away)
        if not path.exists():
            raise InputError(f"{given}: no such file or folder")
        failures, self.has_met_output, self.has_met_clip = len(self.unreadable or ()), False, False
        found = self._attempt(self._folder, path, path, ()) if path.is_dir() else self._attempt(self._file, path, path)
        if self.unreadable and isinstance(self.unreadable[-1], NotALightFieldError):
            raise self.unreadable[-1]  # A wrong argument stops the command, unlike a damaged scene.
        if not found and (self.has_met_clip or len(self.unreadable or ()) == failures):
            if self.has_met_output:
                raise InputError(f"{given}: has only this command's own output; choose another --out")
            raise (OnlyEventsError if self.has_met_clip else InputError)(
                f"{given}: holds no light field (views named by row and column, .mat or .npy files, shards with RGB "
                "key frames, or, with --grid, views numbered in one series)"
            )
        if self.has_met_output or not is_benchmark(path):
            found = _originals(found)
        return [scene for scene in found if self._is_new(scene)]

    def _attempt(self, find: Callable[..., Iterable[LightFieldScene]], *arguments: object) -> list[LightFieldScene]:
        with collect_errors(self.unreadable):
            return list(find(*arguments))
        return []

    def _is_skipped(self, path: Path) -> bool:
        is_output = self.is_output(path)
        self.has_met_output |= is_output
        return is_output

    def _is_new(self, scene: LightFieldScene) -> bool:
        before = len(self.seen)
        self.seen.add((scene.path.resolve(), f"{scene.split}/{scene.name}"))
        return len(self.seen) > before

    def _file(self, path: Path, top: Path) -> Iterator[LightFieldScene]:
        if self._is_skipped(path):
            return
        if is_counts_file(path):
            raise NotALightFieldError(f"{path}: holds a network's count maps, not an RGB light field")
        if path.suffix == ".h5" and is_shard(path):
            yield from self._key_frames(path, "" if path == top else path.parent.name)
        elif path.match("scenes/*/*/*.h5") and is_benchmark(root := path.parents[3]):
            if root not in self.stored:
                self.stored[root] = {scene.path: scene for scene in self._benchmark(root)}
            if path in self.stored[root]:
                yield self.stored[root][path]
        else:
            yield with_set_and_split(
                LightFieldScene(path.stem, "", "", path.name, file_reader(path, self.reading)), path, top
            )

    def _folder(self, folder: Path, top: Path, above: tuple[Path, ...]) -> Iterator[LightFieldScene]:
        real = folder.resolve()
        if real in above or self._is_skipped(folder):
            return
        if is_benchmark(folder) and not self._is_skipped(manifest_path(folder)):
            yield from self._benchmark(folder)
        elif layout.manifest_path(folder).is_file() and ((folder / "shards").is_dir() or hub.mirror_of(folder)):
            for path in open_dataset(folder).paths:
                yield from self._attempt(self._key_frames, path, folder.name)
        else:
            yield from self._plain_folder(folder, top, (*above, real))

    def _key_frames(self, path: Path, set_name: str) -> list[LightFieldScene]:
        shard, self.has_met_clip = Shard(path), True
        return shard_scenes(shard, set_name)

    def _benchmark(self, root: Path) -> list[LightFieldScene]:
        benchmark, mirror = read_benchmark(root), hub.mirror_of(root)
        if mirror and benchmark.format == "simgen":
            return stored_scenes(root, benchmark)  # Each is fetched when it is read.
        folder = benchmark_folder(root, benchmark)
        entries = [entry for entry in benchmark.scenes if not mirror or mirror.shows(entry.split)]
        if mirror:
            mirror.fetch(file for entry in entries for file in folder.files(entry))
        for entry in entries:  # A score over some of the scenes would pass for the benchmark's.
            if not folder.is_finished(entry):
                raise InputError(f"{root}: files of {entry.key} are missing; run the same `simgen convert` again")
        if benchmark.format == "simgen":
            return stored_scenes(root, benchmark)
        if benchmark.recipe.shears != (0,):
            raise InputError(f"{root}: its shears are for {benchmark.format}'s loaders; convert with --format simgen")
        owners = {file: entry for entry in benchmark.scenes for file in folder.files(entry)}
        found = (scene for part in sorted(root.glob(f"{LOADER_FOLDER}*")) for scene in self._folder(part, root, ()))
        return [
            replace(scene, recipe=benchmark.recipe, **owners[scene.path].provenance())
            for scene in found
            if scene.path in owners
        ]

    def _plain_folder(self, folder: Path, top: Path, above: tuple[Path, ...]) -> list[LightFieldScene]:
        """Return the scenes below a folder, or else the folder itself as a scene if its images are views."""
        children = sorted(child for child in folder.iterdir() if not child.name.startswith((".", "__MACOSX")))
        for markers, pictures in _OWN_PICTURES.items():
            if all((folder / name).exists() for name in markers):
                children = [child for child in children if not child.match(pictures)]
        is_series = self.reading.grid is not None and not self.reading.layout
        family = numbered_images([child for child in children if not child.is_dir()], is_series)
        if folder.name.startswith(LOADER_FOLDER):
            repeats = [child for child in children if _LOADER_VARIANT.fullmatch(child.name)][1:]
            children = [child for child in children if child not in repeats]
        searched = [] if looks_like_grid(family) else children
        scenes = [scene for child in searched for scene in self._attempt(self._child, child, top, above)]
        if family and not scenes and (folder == top or len(family) >= _MIN_VIEWS):
            scene = folder_scene(folder, family, self.reading)
            if is_result_folder(folder):
                scene = replace(scene, source_sha256=read_record(folder).source_sha256)
            return [with_set_and_split(scene, folder.parent if folder.name == "views" else folder, top)]
        return scenes

    def _child(self, path: Path, top: Path, above: tuple[Path, ...]) -> list[LightFieldScene]:
        if path.is_dir():
            return [] if path.name.lower() in _LABEL_FOLDERS else list(self._folder(path, top, above))
        try:
            return list(self._file(path, top))
        except NotALightFieldError:
            return []


def _originals(scenes: list[LightFieldScene]) -> list[LightFieldScene]:
    """Drop the scenes that were made from another of them. Checksums are computed only if one names a source."""
    if not any(scene.source_sha256 for scene in scenes):
        return scenes
    checksums = set()
    for scene in scenes:
        with suppress(OSError):  # It is reported when it is read.
            checksums.add(scene.reader.sha256())
    return [scene for scene in scenes if scene.source_sha256 not in checksums]
