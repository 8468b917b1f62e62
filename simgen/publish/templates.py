"""Fill in the Jinja templates of ``dataset_cards``, escaping names and free text so that they stay text in Markdown."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined

from simgen.files.paths import as_utf8
from simgen.formatting import counted, size_text

_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore inside a word means nothing to Markdown."""
_BLOCK_START = re.compile(r"^( ?\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+=])")
"""What would begin a list or underline a heading at the start of a line."""
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


class Markdown(str):
    """Text that goes into a card as it is."""


def render(template: str, **values: Any) -> str:
    """Render a template. In a ``.md`` template, every value that is not ``Markdown`` is escaped."""
    return as_utf8(_environment(template.endswith(".md")).get_template(f"{template}.jinja").render(values))


@cache
def _environment(escapes: bool) -> Environment:
    environment = Environment(
        loader=FunctionLoader(lambda name: files("simgen.dataset_cards").joinpath(name).read_text("utf-8")),
        undefined=StrictUndefined,
        finalize=escaped if escapes else None,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"paragraphs": paragraphs, "fenced": fenced, "size": size_text, "counted": counted}
    return environment


def escaped(value: object) -> str:
    """Return one line of Markdown that reads as ``value`` in a heading, a table's cell or a sentence."""
    if isinstance(value, Markdown):
        return value
    line = re.sub(r"\s+", " ", f"{value:,}" if isinstance(value, int) else str(value))
    return _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line).translate(_ENTITIES))


def paragraphs(text: str) -> Markdown:
    """Escape a longer text, keeping its line breaks and the blank lines between its paragraphs."""
    blocks = re.split(r"\n\s*\n", text.strip())
    return Markdown("\n\n".join("\n".join(map(escaped, block.splitlines())) for block in blocks))


def fenced(code: str, language: str = "") -> Markdown:
    """Put code into a fenced block that nothing in the code can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return Markdown(f"{fence}{language}\n{code.strip()}\n{fence}")
