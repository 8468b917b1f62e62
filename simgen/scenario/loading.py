"""From a scenario's name or file, and changes to it, to validated settings."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import numpy as np
from pydantic import ValidationError

from simgen.errors import InputError, nearest
from simgen.parsing import echo, read_small_file
from simgen.paths import expanded
from simgen.scenario.keys import Entry, read_assignment, read_document, read_value
from simgen.scenario.script import Script, read_script
from simgen.scenario.settings import ALTERNATIVES, KEYS, Settings
from simgen.scenario.splits import SPLITS

DEFAULT_SCENARIO = "lfe-syn"
_SUFFIXES = (".yaml", ".yml", ".py")


@dataclass(frozen=True)
class Scenario:
    name: str
    settings: Settings
    script: Script | None = None
    """A Python scenario that directs its clips."""


def shipped_scenarios() -> dict[str, str]:
    """Each shipped scenario's name and its first line, which describes it."""
    return {name: file.read_text("utf-8").splitlines()[0].strip('#" .') for name, file in _shipped_files().items()}


def _shipped_files() -> dict[str, Traversable]:
    found = [file for file in files("simgen.scenarios").iterdir() if file.name.endswith(_SUFFIXES)]
    return dict(sorted({Path(file.name).stem: file for file in found if file.name != "__init__.py"}.items()))


def load_scenario(
    source: str | os.PathLike[str] = DEFAULT_SCENARIO, changes: Mapping[str, Any] | Iterable[str] = ()
) -> Scenario:
    """Read a shipped scenario or a YAML or Python file. Anything wrong raises ``InputError``.

    ``changes`` are laid over it, either as ``{"rig.rows": 3}`` or as ``--set`` takes them: ``["rig.rows=3"]``.
    """
    name, entries, script = _read(os.fspath(source))
    if isinstance(changes, Mapping):
        changes = [f"{key}={_as_yaml(value)}" for key, value in changes.items()]
    changed = _by_key(entry for change in changes for entry in read_assignment(change))
    merged = _by_key(entries)
    for one, other in ALTERNATIVES:
        for given, replaced in ((one, other), (other, one)):
            if given in changed and changed[given].value is not None:
                merged.pop(replaced, None)
    settings = _validate(merged | changed)
    return Scenario(name, settings.model_copy(update={"script_sha256": script.sha256}) if script else settings, script)


def _as_yaml(value: object) -> str:
    return json.dumps(value, default=_plain, ensure_ascii=False)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _read(source: str) -> tuple[str, list[Entry], Script | None]:
    shipped = _shipped_files()
    if source in shipped:
        return source, *_parse(shipped[source].read_bytes(), source, shipped[source].name)
    path = Path(source)
    try:
        data = read_small_file(path)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        choices = [
            *shipped,
            *(str(file) for file in path.parent.glob("*") if file.suffix in _SUFFIXES and file.is_file()),
        ]
        raise InputError(
            f"no scenario or file named {echo(source)}; did you mean {nearest(source, choices)}?"
        ) from None
    except OSError as error:
        raise InputError(f"{echo(source)}: {error.strerror}") from None
    entries, script = _parse(data, source, source)
    return path.stem, [_anchored(entry, path.parent) for entry in entries], script


def _parse(data: bytes, name: str, path: str) -> tuple[list[Entry], Script | None]:
    if not path.lower().endswith(".py"):
        return read_document(data, name), None
    settings, script = read_script(data, path)
    return [entry for key, value in settings.items() for entry in read_value(str(key), _as_yaml(value), name)], script


def _anchored(entry: Entry, folder: Path) -> Entry:
    """A file's ``.xodr`` paths start from its own folder."""
    if entry.key != "maps" or not isinstance(entry.value, str | list):
        return entry
    names = entry.value if isinstance(entry.value, list) else [name.strip() for name in entry.value.split(",")]
    paths = [str(folder / expanded(name)) if str(name).lower().endswith(".xodr") else name for name in names]
    return Entry(entry.key, paths, entry.place)


def _by_key(entries: Iterable[Entry]) -> dict[str, Entry]:
    by_key: dict[str, Entry] = {}
    for entry in entries:
        if by_key.setdefault(entry.key, entry) is not entry:
            raise InputError(f"{entry.place}: {echo(entry.key)} is given twice; keep one")
    return by_key


def _validate(entries: Mapping[str, Entry]) -> Settings:
    nested: dict[str, Any] = {}
    for key, entry in entries.items():
        section, dot, name = key.partition(".")
        if dot:
            nested.setdefault(section, {})[name] = entry.value
        else:
            nested[key] = entry.value
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        raise InputError(_explain(error.errors()[0], entries)) from None


def _explain(error: Mapping[str, Any], entries: Mapping[str, Entry]) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    problem = error["msg"].removeprefix("Value error, ").replace("Input should be", "must be").split(", unable to")[0]
    if key not in entries:
        return f"{key}: {problem}" if key else problem
    if key.removeprefix("splits.") in SPLITS:
        problem = "write the town first and then its split, as in `Town03: test`"
    elif error["type"] == "literal_error":
        choices = list(_words(KEYS[key].annotation)) if key in KEYS else SPLITS
        problem = f"did you mean {nearest(echo(error['input']), choices)}? The choices are {', '.join(choices)}"
    value = "null" if error["input"] is None else echo(error["input"])
    return f"{entries[key].place}: {echo(key)} cannot be {value}: {problem}"


def _words(annotation: Any) -> Iterator[str]:
    for argument in get_args(annotation):
        yield from [argument] if get_origin(annotation) is Literal else _words(argument)
