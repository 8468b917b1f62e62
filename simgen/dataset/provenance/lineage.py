"""Trace a sheared, exported or imported clip back to the map and the shards that it came from."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from simgen.dataset.read.shard import Shard
from simgen.errors import InputError
from simgen.files.parsing import load_json

EXPORT_RECORD = "export.json"

_EXPORT_DEPTH = 3
"""How many folders up to look for ``export.json``: a clip's files lie as deep as ``events/left/events.h5``."""
_LARGEST_RECORD_BYTES = 16 << 20
_SAMPLES = 32
_SAMPLE_BYTES = 1 << 16


class Lineage(NamedTuple):
    map: str
    """The map that the clip shows, or empty if none is known."""
    sha256s: tuple[str, ...]
    """The shard's own SHA-256 first, then those of the shards, OpenDRIVE town and assets that it was made from."""

    def record(self) -> dict[str, Any]:
        """Return what ``export.json`` holds of the lineage, besides the shard's own ``sha256``."""
        return {"map": self.map, "ancestors": list(self.sha256s[1:])}


class Export(BaseModel):
    """What the ``export.json`` at ``path`` says about the files beside it."""

    path: Path
    format: str
    clip: str
    split: str
    sha256: str
    map: str = ""
    ancestors: list[str] = []
    generated: dict[str, Any] | None = None

    @property
    def sha256s(self) -> tuple[str, ...]:
        return self.sha256, *self.ancestors


def lineage_of(shard: Shard) -> Lineage:
    """Return the map that a shard shows and the SHA-256s of all that it was made from, going by its attributes."""
    exports = shard.attributes.get("imported_from", {}).get("exports", [])
    sha256s = [shard.sha256, *(parent["sha256"] for parent in _parents(shard)), *town_sha256s(shard)]
    sha256s += list(asset_names(shard))
    sha256s += [sha256 for export in exports for sha256 in export["sha256s"]]
    maps = [shard.attributes.get("map", ""), *(export["map"] for export in exports)]
    return Lineage(next(filter(None, maps), ""), tuple(dict.fromkeys(sha256s)))


def town_sha256s(shard: Shard) -> list[str]:
    """Return the hashes of the file and roads of the OpenDRIVE town that a clip shows, if it shows one."""
    plans = [made.get("plan", {}) for made in (shard.attributes, *_parents(shard))]
    return [plan[key] for plan in plans for key in ("xodr_sha256", "roads_sha256") if key in plan]


def asset_names(shard: Shard) -> dict[str, str]:
    """Name the user's meshes and pictures that a clip shows, and the meshes' textures, by their SHA-256."""
    assets = shard.attributes.get("assets", ())
    textures = {one: f"a texture of {asset['name']}" for asset in assets for one in asset.get("texture_sha256s", ())}
    return textures | {asset["sha256"]: asset["name"] for asset in assets}


def export_above(path: Path) -> Export | None:
    """Return the export that a file or folder belongs to, if any. Another tool's ``export.json`` is ignored."""
    for place in dict.fromkeys((path.absolute(), path.resolve())):
        for folder in (place, *place.parents[:_EXPORT_DEPTH]):
            if export := _read_export(folder / EXPORT_RECORD):
                return export
    return None


def chosen_split(paths: Iterable[Path], asked: str | None) -> str:
    """Return the split for a clip imported from these files: the one asked for, or their export's, or ``test``.

    A train or val clip cannot become a test clip, nor a train clip a val clip, since a model may have seen it. Any
    clip may become training data, since ``eval`` marks the clips that a model was trained on.
    """
    exports = list(filter(None, map(export_above, paths)))
    split = (exports[0].split if exports else "test") if asked is None else asked
    for export in exports:
        if split != export.split and (asked is None or (export.split != "test" and split != "train")):
            raise InputError(
                f"{export.path}: says that {export.clip} is in the split {export.split}, "
                f"so it cannot be imported as {split}; give --split {'train' if asked is None else export.split}"
            )
    return split


def generated_record(paths: Iterable[Path]) -> dict[str, Any] | None:
    """Return the attribute ``generated`` of the clip that any of these files was exported from, if it has one."""
    return next((export.generated for export in map(export_above, paths) if export and export.generated), None)


def import_record(sources: Sequence[tuple[Path, range]]) -> dict[str, Any]:
    """Build an imported clip's attribute ``imported_from``, from each file or folder and the frames used of it."""
    exports = dict.fromkeys((found.map, found.sha256s) for path, _ in sources if (found := export_above(path)))
    return {
        "exports": [{"map": name, "sha256s": sha256s} for name, sha256s in exports],
        "files": [[_sampled_hash(path), frames.start, frames.stop] for path, frames in sources],
    }


def _sampled_hash(path: Path) -> str:
    """Hash evenly spaced pieces of a file or a folder's files. Hashing hours of video would slow a short import."""
    files = sorted(file for file in path.rglob("[!.]*") if file.is_file()) if path.is_dir() else [path]
    digest = hashlib.sha256()
    for file in files[:: len(files) // _SAMPLES + 1]:
        size_bytes = file.stat().st_size
        digest.update(f"{size_bytes} ".encode())
        with file.open("rb") as opened:
            for start in range(0, size_bytes, max(size_bytes // _SAMPLES, _SAMPLE_BYTES)):
                opened.seek(start)
                digest.update(opened.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def _parents(shard: Shard) -> Iterator[dict[str, Any]]:
    made = shard.attributes
    while made := made.get("parent", {}):
        yield made


def _read_export(path: Path) -> Export | None:
    if not path.is_file() or path.stat().st_size > _LARGEST_RECORD_BYTES:
        return None
    content = path.read_bytes()
    try:
        return Export(**load_json(content) | {"path": path})
    except (ValidationError, TypeError):
        return None
    except ValueError as error:
        if b'"clip"' in content:  # Then it is probably ours, and ignoring it could leak a split.
            raise InputError(f"{path}: damaged ({error}), so the split of the files beside it is unknown") from None
        return None
