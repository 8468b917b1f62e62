"""Read ``about.yaml``, the publisher's own words for the card. simgen only ever writes the empty form."""

import datetime
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from simgen.errors import InputError, nearest
from simgen.files.atomic import write_text_atomically
from simgen.files.parsing import compose_yaml, read_small_file, short_repr
from simgen.publish.templates import render

ABOUT = "about.yaml"
_DEEPEST_LEVELS = 3  # The deepest value is sources.NAME.licence.
_SPELLINGS = {"license": "licence", "license_url": "licence_url"}
_DATE_FORMS = ("%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")
_DATE_FORMS_IN_WORDS = ("%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d %Y", "%b %d %Y")


def _as_date(given: Any) -> Any:
    """Read a date in any usual form, unless its day and month could be swapped."""
    dates = set()
    for form in (*_DATE_FORMS, *_DATE_FORMS_IN_WORDS):
        with suppress(ValueError):
            dates.add(datetime.datetime.strptime(str(given).replace(",", " "), form).date())
    return dates.pop() if len(dates) == 1 else given


_Texts = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class _Form(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class Statement(_Form):
    """An entry under ``sources`` in ``about.yaml``: the licence and credit of a work that the data derives from."""

    licence: str = ""
    credit: str = ""
    permission: str = ""
    """Who allowed the source to be published, if its licence does not allow that."""


class About(_Form):
    title: str = ""
    summary: str = ""
    authors: _Texts = []
    contact: str = ""
    purpose: str = ""
    funding: str = ""
    uses: str = ""
    limits: str = ""
    maintenance: str = ""
    citation: str = ""
    licence: str = ""
    licence_url: str = Field("", pattern=r"^(https?://[^\s<>]+)?$")
    version: str = Field("1.0.0", pattern=r"^[0-9A-Za-z]+([.-][0-9A-Za-z]+)*$")
    date: Annotated[datetime.date, BeforeValidator(_as_date)] = Field(default_factory=datetime.date.today)
    tags: _Texts = []
    sources: dict[str, Statement] = {}
    not_private: _Texts = []


def read_about(root: Path) -> About:
    """Read ``about.yaml``, first writing the empty form if there is none. Values like ``no`` or ``1.10`` stay text."""
    path = root / ABOUT
    if not path.exists():
        write_text_atomically(path, render("about.yaml", today=datetime.date.today().isoformat()))
    node = compose_yaml(read_small_file(path), str(path))
    try:
        return About.model_validate((node and _plain(node, path, _DEEPEST_LEVELS)) or {})
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error)}") from None


def _plain(node: yaml.Node, path: Path, levels: int) -> Any:
    """Turn YAML nodes into dicts, lists and text, without the keys that were left empty."""
    if isinstance(node, yaml.ScalarNode):
        return unicodedata.normalize("NFC", node.value)
    if isinstance(node, yaml.SequenceNode) and all(isinstance(item, yaml.ScalarNode) for item in node.value):
        return [item.value for item in node.value if item.value]
    if not levels or isinstance(node, yaml.SequenceNode):
        raise InputError(f"{path}:{node.start_mark.line + 1}: should be text; put text that has a colon in quotes")
    values: dict[str, Any] = {}
    for key_node, inner in node.value:
        if (key := _SPELLINGS.get(key_node.value, key_node.value)) in values:
            raise InputError(f"{path}:{key_node.start_mark.line + 1}: {key} is given twice; keep one")
        values[key] = _plain(inner, path, levels - 1)
    return {key: value for key, value in values.items() if value}


def _explain(error: ValidationError) -> str:
    fault = error.errors()[0]
    key = ".".join(map(short_repr, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        known = (About if len(fault["loc"]) == 1 else Statement).model_fields
        return f"unknown key {key}; did you mean {nearest(short_repr(fault['loc'][-1]), known)}?"
    forms = {"version": "such as 1.0.0", "date": "as YYYY-MM-DD", "licence_url": "as https://..."}
    if key in forms:
        return f"write {key} {forms[key]}"
    if fault["type"] == "string_type":
        return f"{key} should be text; put it in quotes"
    return f"{key or 'the file'} should be lines of the form `key: value`"
