"""Rewrite the manual's tables of commands and keys from the code. Run it after changing an option or a setting.

A table stands between the lines ``<!-- generated: NAME -->`` and ``<!-- end -->``, where NAME is a key of ``TABLES``.
The tables are committed so that the pages read as plain Markdown, and a test fails when one is out of date.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import reduce
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

from lfgen_models import epit, s2d_lfe
from lfgen_models.training import RunSettings, Schedule
from simgen.cli.commands import EXAMPLES, app
from simgen.scenario.loading import shipped_scenarios
from simgen.scenario.settings import Settings
from simgen.sensor import PRESETS, V2eParameters

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = re.compile(r"<!-- generated: (.+?) -->\n.*?<!-- end -->", re.DOTALL)

Schema = dict[str, Any]


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(' '.join(cell.split()) for cell in row)} |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def one_of(choices: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(choices[:-1]), choices[-1])))


def as_yaml(value: Any) -> str:
    """Write a value as a user would in a scenario or after ``--set``."""
    if isinstance(value, list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def default_cell(value: Any) -> str:
    return "unset" if value in (None, {}) else f"`{as_yaml(value)}`"


def keys_of(model: type[BaseModel]) -> dict[str, Schema]:
    """Return the JSON schema of each of a model's dotted keys."""
    schema = model.model_json_schema()

    def walk(section: Schema, prefix: str) -> Iterator[tuple[str, Schema]]:
        for name, key in section["properties"].items():
            if "$ref" in key:
                yield from walk(schema["$defs"][key["$ref"].rpartition("/")[2]], f"{prefix}{name}.")
            else:
                yield prefix + name, key

    return dict(walk(schema, ""))


def value_of(settings: BaseModel, key: str) -> Any:
    value = reduce(getattr, key.split("."), settings)
    return list(value) if isinstance(value, tuple) else value


def allowed_values(key: Schema) -> str:
    """Say which values a key's JSON schema allows, or nothing if its default makes that plain."""
    if choices := key.get("anyOf"):
        # A key that takes both a number and a pair of numbers takes a range.
        texts = ["a range" if choice.get("maxItems") == 2 else allowed_values(choice) for choice in choices]
        return one_of(list(filter(None, texts)) or [""])
    if "const" in key or "enum" in key:
        return ", ".join(f"`{as_yaml(value)}`" for value in key.get("enum") or [key["const"]])
    if "items" in key and (items := allowed_values(key["items"])):
        return f"a list of {items}"
    if "minimum" in key and "maximum" in key:
        return f"{as_yaml(key['minimum'])} to {as_yaml(key['maximum'])}"
    words = {"minimum": "from", "exclusiveMinimum": "over", "maximum": "up to", "exclusiveMaximum": "under"}
    words |= {"multipleOf": "a multiple of"}
    return ", ".join(f"{word} {as_yaml(key[limit])}" for limit, word in words.items() if limit in key)


def key_table(keys: Mapping[str, Schema], columns: Mapping[str, Callable[[str], str]]) -> str:
    """Return a row for each key. Each of ``columns`` is a function from the key's name to a cell."""
    rows = (
        (f"`{name}`", *(cell(name) for cell in columns.values()), allowed_values(key), key["description"])
        for name, key in keys.items()
    )
    return table(("Key", *columns, "Values", "Meaning"), rows)


def defaults_of(settings: BaseModel) -> Callable[[str], str]:
    return lambda name: default_cell(value_of(settings, name))


def scenario_keys() -> str:
    """Return a table of the top-level keys, and then a heading and a table for each section."""
    keys, defaults = keys_of(Settings), Settings()
    parts = []
    for section in dict.fromkeys(name.rpartition(".")[0] for name in keys):
        if section:
            parts += [f"### {section}", inspect.getdoc(getattr(defaults, section))]
        own = {name: key for name, key in keys.items() if name.rpartition(".")[0] == section}
        parts.append(key_table(own, {"Default": defaults_of(defaults)}))
    return "\n\n".join(parts)


def common_training_keys() -> str:
    networks = {"EPIT": epit.PRESETS, "S2D-LFE": s2d_lfe.PRESETS}
    presets = {f"{network} `{name}`": preset for network, own in networks.items() for name, preset in own.items()}
    return key_table(keys_of(RunSettings), {title: defaults_of(preset) for title, preset in presets.items()})


def schedule_keys() -> str:
    def default(name: str) -> str:
        field = Schedule.model_fields[name]
        return "" if field.is_required() else default_cell(field.default)

    return key_table(keys_of(Schedule), {"Default": default})


def network_keys(presets: Mapping[str, RunSettings]) -> str:
    """Return the keys that only this network has, with each preset's value."""
    keys = keys_of(type(presets["tiny"]))
    shared = {*keys_of(RunSettings), *(f"{stage}.{name}" for stage in stages_of(presets) for name in keys_of(Schedule))}
    own = {name: key for name, key in keys.items() if name not in shared}
    return key_table(own, {f"`{name}`": defaults_of(preset) for name, preset in presets.items()})


def stages_of(presets: Mapping[str, RunSettings]) -> list[str]:
    return [name for name, value in presets["tiny"] if isinstance(value, Schedule)]


def schedules(presets: Mapping[str, RunSettings]) -> str:
    """Return the schedule keys that any preset changes, with a column for each preset and stage."""
    stages = [(preset, stage) for preset in presets for stage in stages_of(presets)]
    rows = (
        (f"`{name}`", *(default_cell(value_of(presets[preset], f"{stage}.{name}")) for preset, stage in stages))
        for name, field in Schedule.model_fields.items()
        if any(value_of(presets[preset], f"{stage}.{name}") != field.default for preset, stage in stages)
    )
    return table(("Key", *(f"`{stage}` in `{preset}`" for preset, stage in stages)), rows)


def sensor_presets() -> str:
    presets = {"No preset": V2eParameters()} | {f"`{name}`": preset for name, preset in PRESETS.items()}
    values = [asdict(preset) for preset in presets.values()]
    names = (name for name in values[0] if f"sensor.{name}" in keys_of(Settings))
    return table(("Key", *presets), ((f"`{name}`", *(as_yaml(row[name]) for row in values)) for name in names))


def parameter_row(spelling: str, text: str) -> tuple[str, str]:
    """Turn what ``simgen help`` prints about an argument or option into a table's row."""
    # Alternatives become words, because GitHub and the site do not escape a | in a cell in the same way.
    spelling = re.sub(r" <[^|]*>$", "", spelling)  # The Python type means nothing to a user.
    alternatives = re.split(r"\|| / ", re.sub("[<>]", "", spelling))
    text = re.sub(r"\[x>=\d+\]", "", text)
    text = re.sub(r"\[(required|default: .*?)\]", r"(\1)", text)
    return one_of([f"`{word}`" for word in alternatives]), text


def commands() -> str:
    parts = []
    for name, command in typer.main.get_command(app).commands.items():
        parts += [f"## simgen {name}", inspect.cleandoc(command.help)]
        if name in EXAMPLES:
            parts.append(f"For example: `{EXAMPLES[name]}`")
        context = typer.Context(command)
        if rows := [parameter_row(*parameter.get_help_record(context)) for parameter in command.params]:
            parts.append(table(("Argument or option", "Meaning"), rows))
    return "\n\n".join(parts)


TABLES: dict[str, Callable[[], str]] = {
    "commands": commands,
    "shipped scenarios": lambda: table(("Name", "Makes"), ((f"`{n}`", t) for n, t in shipped_scenarios().items())),
    "scenario keys": scenario_keys,
    "sensor presets": sensor_presets,
    "common training keys": common_training_keys,
    "schedule keys": schedule_keys,
    "epit keys": lambda: network_keys(epit.PRESETS),
    "epit schedules": lambda: schedules(epit.PRESETS),
    "s2d-lfe keys": lambda: network_keys(s2d_lfe.PRESETS),
    "s2d-lfe schedules": lambda: schedules(s2d_lfe.PRESETS),
}


def updated(page: str) -> str:
    """Return a page's text with its tables made afresh."""
    return GENERATED.sub(lambda found: f"<!-- generated: {found[1]} -->\n\n{TABLES[found[1]]()}\n\n<!-- end -->", page)


if __name__ == "__main__":
    for path in sorted(DOCS.rglob("*.md")):
        if (text := updated(old := path.read_text("utf-8"))) != old:
            path.write_text(text, "utf-8")
            print(f"Updated {path}")
