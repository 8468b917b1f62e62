"""The table of figures in docs/performance.md, in which each benchmark has a heading row and then its own rows."""

import re
from collections.abc import Collection, Sequence

_HEADER = "| Job | simgen | Peer | Ratio |\n|---|---|---|---|\n"
_TABLE = re.compile(r"(?<=<!-- measured -->\n).*?(?=<!-- end -->)", re.DOTALL)
_GROUP = re.compile(r"^\| \*\*`(\w+)`\*\*.*\n(?:\|(?! \*\*`).*\n)*", re.MULTILINE)


def with_rows(page: str, name: str, machine: str, rows: Sequence[Sequence[str]], known: Collection[str]) -> str:
    """Return the page with new rows for one benchmark. Those of benchmarks that are not ``known`` are dropped."""
    (table,) = _TABLE.findall(page)
    groups = {group[1]: group[0] for group in _GROUP.finditer(table) if group[1] in known}
    groups[name] = "".join(map(_line, [(f"**`{name}`**, on {machine}", "", "", ""), *rows]))
    return _TABLE.sub(lambda _: _HEADER + "".join(groups.values()), page)


def _line(cells: Sequence[str]) -> str:
    return "|" + "".join(" ".join(["", *cell.replace("|", r"\|").split(), "|"]) for cell in cells) + "\n"
