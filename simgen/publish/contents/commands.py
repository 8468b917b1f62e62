"""The commands that make the published thing again."""

import json
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from simgen.lightfield.benchmark.manifest import Benchmark, SceneEntry
from simgen.lightfield.scene import UNKNOWN_LICENCE
from simgen.scenario.settings import KEYS
from simgen.scenario.splits import town_of

OUT = "remade"

_LINE_CHARACTERS = 100
_CARLA_ADDRESS = "HOST:PORT"


def run_command(
    settings: Mapping[str, Any],
    scenario: str,
    maps: Mapping[str, str],
    draws: Mapping[str, int | None],
    out: str = OUT,
) -> str:
    """It spells out every key, so it holds whatever the scenario's own values are.

    ``maps`` gives what to type for each map's name, and ``draws`` each changed clip's draw, or None if it is left out.
    """
    values = {key: value for key, value in settings.items() if key != "script_sha256" and value != {}}
    if "script_sha256" in settings:
        values |= dict.fromkeys(_unset_keys(settings))
    if absent := [name for name in settings.get("splits", {}) if town_of(name) not in map(town_of, maps)]:
        values["maps"] = [f"{name}.xodr" for name in absent]  # A town under `splits` must be a known map.
    files, names = ([text for name, text in maps.items() if (text != name) == is_file] for is_file in (True, False))
    options = [("--maps", text) for text in filter(None, [",".join(names), *files])]
    options += [("--carla", _CARLA_ADDRESS)] * (settings.get("world") == "carla")
    options += [("--redraw", f"{clip}:{draw}") for clip, draw in draws.items() if draw]
    options += [("--leave-out", clip) for clip, draw in draws.items() if draw is None]
    return _command(["run", scenario, "--out", out], [*options, *_changes(values)])


def shear_command(source: str, shears_px: Iterable[int], fill: str) -> str:
    options = [("--format", "shards"), (f"--shears={_numbers(sorted(shears_px))}",), ("--shear-fill", fill)]
    return _command(["convert", source, "--out", OUT], options)


def source_folders(benchmark: Benchmark) -> dict[str, str]:
    """Where the commands expect each scene's source, by its key. Scenes share a folder only if they were read alike.

    Clips know their splits; other files are sorted by them.
    """
    readings: dict[str, list[tuple[dict[str, Any], str]]] = {}
    folders = {}
    for entry in benchmark.scenes:
        folder = f"sources/{entry.set}" if is_from_a_clip(entry) else f"sources/{entry.set}/{entry.split}"
        known, reading = readings.setdefault(folder, []), (entry.reading, entry.licence)
        if reading not in known:
            known.append(reading)
        folders[entry.key] = f"{folder}.{number + 1}" if (number := known.index(reading)) else folder
    return folders


def is_from_a_clip(entry: SceneEntry) -> bool:
    return "centre" in entry.reading


def convert_commands(benchmark: Benchmark, kept_sets: Collection[str]) -> str:
    """One for each folder of sources and split. ``kept_sets`` are known to have had no views reordered."""
    recipe, folders = benchmark.recipe, source_folders(benchmark)
    shared: list[tuple[str, ...]] = [("--format", benchmark.format), ("--task", recipe.task)]
    shared += [("--scales", _numbers(recipe.scales))] * (recipe.task == "spatial")
    shared.append((f"--shears={_numbers(recipe.shears)}",))
    others = recipe.model_dump(exclude={"task", "scales", "shears"})
    shared += [(f"--{name.replace('_', '-')}", str(value)) for name, value in others.items()]
    commands = (
        _command(["convert", folders[entry.key], "--out", OUT], [*_reading(entry, entry.set in kept_sets), *shared])
        for entry in benchmark.scenes
    )
    return "\n".join(dict.fromkeys(commands))


def train_command(card: Mapping[str, Any]) -> str:
    options = [("--preset", card["preset"])]
    options += [("--stage", card["stage"])] if card["stage"] else []
    options += [("--init-from", "PARENT")] if card["parent"] else []
    steps = {stage: progress["steps"] for stage, progress in card["stages"].items()}
    if len(set(steps.values())) == 1 and steps != planned_steps(card):
        options.append(("--steps", str(max(steps.values()))))
    values = {key: value for key, value in card["settings"].items() if key != "loop"}
    return _command(["train", card["model"], "DATA", "--out", OUT], [*options, *_changes(values)])


def planned_steps(card: Mapping[str, Any]) -> dict[str, int | None]:
    """Of each stage that has begun. Its schedule is the section of its name, or the only one."""
    sections = card["settings"]
    return {s: sections.get(s.replace("-", "_"), sections.get("schedule", {})).get("steps") for s in card["stages"]}


def _reading(entry: SceneEntry, keeps_order: bool) -> list[tuple[str, ...]]:
    options: list[tuple[str, ...]] = [(f"--set-name={entry.set}",)]
    if is_from_a_clip(entry):
        return [*options, ("--splits", entry.split), ("--centre" if entry.reading["centre"] else "--no-centre",)]
    given = {"split": entry.split, "orientation": "keep" if keeps_order else "auto", **entry.reading}
    given |= {} if entry.licence == UNKNOWN_LICENCE else {"licence": entry.licence}
    return options + [(f"--{name}", str(value)) for name, value in given.items()]


def _unset_keys(settings: Mapping[str, Any]) -> list[str]:
    """Keys that are None, and so are not stored. A script may set them, so they must be cleared."""
    optional = [key.split(".") for key, field in KEYS.items() if field.default is None and "." in key]
    return [f"{section}.{name}" for section, name in optional if section in settings and name not in settings[section]]


def _changes(values: Mapping[str, Any]) -> list[tuple[str, ...]]:
    ordered = sorted(values.items(), key=lambda item: isinstance(item[1], dict))
    return [("--set", f"{key}={_yaml(value)}") for key, value in ordered]


def _yaml(value: Any) -> str:
    return value if isinstance(value, str) and value.isalpha() else json.dumps(value, ensure_ascii=False)


def _numbers(numbers: Iterable[float]) -> str:
    return ",".join(repr(number).removesuffix(".0") for number in numbers)


def _command(start: Sequence[str], options: Iterable[Sequence[str]]) -> str:
    lines = [shlex.join(["simgen", *start])]
    for option in map(shlex.join, options):
        if len(lines[-1]) + len(option) < _LINE_CHARACTERS:
            lines[-1] += f" {option}"
        else:
            lines.append(option)
    return " \\\n    ".join(lines)
