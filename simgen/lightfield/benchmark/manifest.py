"""``benchmark.json``: a benchmark's format, variants and scenes."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from simgen.errors import DamagedDataError, InputError
from simgen.files.atomic import write_text_atomically
from simgen.files.parsing import load_json, validation_message
from simgen.lightfield.variants import Recipe

BENCHMARK_VERSION = 1

Format = Literal["simgen", "basiclfsr", "epit"]
_Name = Annotated[str, Field(pattern=r"^[^./\\\x00-\x1f]+$")]


class SceneEntry(BaseModel):
    """One scene. It is listed before it is converted, so that an unfinished benchmark can be told from a whole one."""

    model_config = ConfigDict(frozen=True)

    name: _Name
    set: _Name
    split: _Name
    source: str
    source_sha256: str
    licence: str
    credit: str
    map: str
    reading: dict[str, Any]
    """The options that changed how the source was read."""
    fingerprints: tuple[str, ...] = ()
    """The source's ``content_fingerprints``, sorted. Releases up to 0.3.0 stored none."""

    @property
    def key(self) -> str:
        return f"{self.split}/{self.set}/{self.name}"

    def provenance(self) -> dict[str, Any]:
        """Return the fields of a ``LightFieldScene`` that tell where it came from."""
        fields = self.model_dump(include={"licence", "credit", "map", "source_sha256"})
        return fields | {"fingerprints": frozenset(self.fingerprints)}


class Benchmark(BaseModel):
    """The content of ``benchmark.json``."""

    model_config = ConfigDict(frozen=True)

    benchmark_version: int = BENCHMARK_VERSION
    format: Format
    recipe: Recipe
    scenes: tuple[SceneEntry, ...] = ()


def manifest_path(root: Path) -> Path:
    return root / "benchmark.json"


def is_benchmark(path: str | Path) -> bool:
    """Return whether ``simgen convert`` wrote this folder, in any format."""
    return manifest_path(Path(path)).is_file()


def read_benchmark(root: str | Path) -> Benchmark:
    """Read a folder's ``benchmark.json``.

    If there is none, or it is of a newer version, raise ``InputError``. If it is damaged, raise ``DamagedDataError``.
    """
    path = manifest_path(Path(root))
    if not path.is_file():
        raise InputError(f"{root}: not a benchmark, since it holds no {path.name}")
    content = read_checksummed(path)
    check_version(content.get("benchmark_version", 0), path)
    try:
        return Benchmark.model_validate(content)
    except ValidationError as error:
        raise DamagedDataError(f"{path}: damaged ({validation_message(error)})") from error


def check_version(version: int, path: Path) -> None:
    if version > BENCHMARK_VERSION:
        raise InputError(
            f"{path}: has benchmark version {version}, but this simgen reads up to {BENCHMARK_VERSION}; upgrade simgen"
        )


def write_checksummed(path: Path, content: dict[str, Any]) -> None:
    write_text_atomically(path, checksummed_json(content))


def checksummed_json(content: dict[str, Any]) -> str:
    """Return JSON that holds its own checksum, so that one rename commits both."""
    return json.dumps(content | {"sha256": _sha256(content)}, indent=1, sort_keys=True) + "\n"


def read_checksummed(path: Path) -> dict[str, Any]:
    try:
        content = load_json(path.read_bytes())
    except ValueError as error:
        raise DamagedDataError(f"{path}: damaged ({error})") from error
    if not isinstance(content, dict) or content.pop("sha256", None) != _sha256(content):
        raise DamagedDataError(f"{path}: damaged or edited (it does not match its own sha256)")
    return content


def _sha256(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
