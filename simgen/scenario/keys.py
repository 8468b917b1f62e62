"""YAML text as a flat list of dotted keys, each with the place it came from.

Numbers are decimal, and any other word is left for the settings to read.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from simgen.errors import InputError, nearest
from simgen.parsing import compose_yaml, echo
from simgen.scenario.settings import KEYS, SECTIONS

_NULLS = ("~", "null", "Null", "NULL")
_LONGEST_KEY = 60


@dataclass(frozen=True)
class Entry:
    key: str
    value: Any
    place: str
    """Such as ``my.yaml:3`` or ``--set``."""


def read_document(data: bytes, name: str) -> list[Entry]:
    """The entries of a scenario file."""
    root = compose_yaml(data, name)
    if root is None:
        raise InputError(f"{name}: holds no keys; a scenario is lines such as `duration_s: 10`")
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{name}: a scenario is lines of the form `key: value`, such as `duration_s: 10`")
    return list(_walk("", root, name, numbered=True))


def read_assignment(assignment: str) -> list[Entry]:
    """The entries of ``KEY=VALUE``, where the value is YAML."""
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"--set {echo(assignment)}: write KEY=VALUE, such as --set {nearest_key(key)}=VALUE")
    return read_value(key, text, "--set")


def read_value(key: str, text: str, place: str) -> list[Entry]:
    """The entries of one key or section, whose value is the YAML ``text``."""
    node = compose_yaml(text, f"{place} {echo(key)}") or yaml.ScalarNode("", "")
    return list(_entries(key.strip(), node, place, place, numbered=False))


def nearest_key(key: str) -> str:
    """The key or section meant, also where the right name stands in the wrong section or in none."""
    key = key[:_LONGEST_KEY]
    section, _, name = key.rpartition(".")
    if same_name := [known for known in KEYS if known.rpartition(".")[2] == name.lower()]:
        return nearest(key, same_name)
    if not section:
        by_name = {known.rpartition(".")[2]: known for known in (*KEYS, *SECTIONS)}
        return by_name[nearest(name, by_name)]
    return nearest(key, KEYS)


def _walk(prefix: str, mapping: yaml.MappingNode, name: str, *, numbered: bool) -> Iterator[Entry]:
    for key_node, node in mapping.value:
        place = f"{name}:{key_node.start_mark.line + 1}" if numbered else name
        yield from _entries(prefix + key_node.value, node, place, name, numbered=numbered)


def _entries(key: str, node: yaml.Node, place: str, name: str, *, numbered: bool) -> Iterator[Entry]:
    if key in SECTIONS:
        if isinstance(node, yaml.MappingNode):
            yield from _walk(f"{key}.", node, name, numbered=numbered)
        elif not numbered or node.value not in ("", *_NULLS):
            example = next((known for known in KEYS if known.startswith(f"{key}.")), "splits.Town03")
            raise InputError(f"{place}: {key} is a section and takes keys, such as {example}")
    elif key not in KEYS and not key.startswith("splits."):
        raise InputError(f"{place}: unknown key {echo(key)}; did you mean {nearest_key(key)}?")
    elif node.value == "":
        raise InputError(f"{place}: {echo(key)} has no value")
    elif isinstance(node, yaml.ScalarNode):
        yield Entry(key, _scalar(node), place)
    elif isinstance(node, yaml.SequenceNode) and all(isinstance(item, yaml.ScalarNode) for item in node.value):
        yield Entry(key, [_scalar(item) for item in node.value], place)
    else:
        raise InputError(f"{place}: {echo(key)} takes one value or a plain list such as [a, b], with nothing nested")


def _scalar(node: yaml.ScalarNode) -> Any:
    if node.value in _NULLS:
        return None
    for number in (int, float):
        with suppress(ValueError):
            return number(node.value)
    return node.value
