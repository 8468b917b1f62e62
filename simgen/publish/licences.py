"""Work out what the sources' licences allow and ask for, and which licence the whole publication may have."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from simgen.errors import nearest
from simgen.files.cells import keyword
from simgen.lightfield.scene import UNKNOWN_LICENCE
from simgen.publish.about import ABOUT, About

OWN = "own"

_CREATIVE_COMMONS = re.compile(r"cc-by(?P<nc>-nc)?(?P<sa>-sa)?(?P<nd>-nd)?(-(?P<version>\d\.\d))?")
_PERMISSIVE = {"cc0-1.0", "mit", "apache-2.0", "bsd-2-clause", "bsd-3-clause", "odc-by", "pddl", "unlicense"}
_FREE = {*_PERMISSIVE, OWN, "cc0", "public-domain"}
_HUB_NAMES = {*_PERMISSIVE, *(f"cc-by{terms}-4.0" for terms in ("", "-sa", "-nd", "-nc", "-nc-sa", "-nc-nd"))}
"""The licence identifiers that the Hub accepts. It refuses unknown ones, so the rest are declared as ``other``."""


@dataclass(frozen=True, order=True)
class Source:
    """Somebody's work that the publication is derived from."""

    name: str
    """Its key under ``sources`` in about.yaml."""
    licence: str = UNKNOWN_LICENCE
    credit: str = ""
    permission: str = ""


CARLA = Source("CARLA", "CC-BY", "The CARLA Simulator team, Computer Vision Center, UAB")


@dataclass(frozen=True)
class Terms:
    licence: str
    """The licence of the whole publication, as the card shows it."""
    url: str
    sources: list[Source]
    obstacles: list[str]
    """The licence problems that block an upload, each with what to do about it."""

    @property
    def hub_name(self) -> str:
        return name if (name := _normal(self.licence)) in _HUB_NAMES else "other"

    @property
    def slug(self) -> str:
        return re.sub(r"[^a-z0-9.]+", "-", self.licence.lower()).strip("-") or "custom"

    @property
    def uses_carla(self) -> bool:
        return any(source.name == CARLA.name for source in self.sources)


def resolve_terms(found: Iterable[Source], about: About) -> Terms:
    """Choose the licence and list the obstacles. The default is CC BY 4.0 plus the conditions of the sources."""
    sources = _with_statements(sorted(set(found)), about)
    licence = about.licence or _default_licence(sources)
    obstacles = [line for source in sources if not source.permission and (line := _obstacle(source, about.licence))]
    return Terms(licence, about.licence_url or _url(licence), sources, obstacles)


def _with_statements(sources: Sequence[Source], about: About) -> list[Source]:
    """Apply the publisher's statements. One can fill in an unknown licence, but cannot change a known one."""
    stated = []
    for source in sources:
        if statement := about.sources.get(source.name):
            parts = [(statement.licence or part) if part == UNKNOWN_LICENCE else part for part in _parts(source)]
            credit = "; ".join(filter(None, (source.credit, statement.credit)))
            source = replace(source, licence=", ".join(parts), credit=credit, permission=statement.permission)
        stated.append(source)
    return stated


def _default_licence(sources: Sequence[Source]) -> str:
    asked = [_conditions(part) for source in sources for part in _parts(source)]
    # CC BY-SA forbids adding a condition, so it cannot be combined with a non-commercial source.
    if None in asked or ({"sa"} in asked and any("nc" in one for one in asked if one)):
        return "mixed"
    return "cc-by{}-4.0".format("".join(f"-{c}" for c in ("nc", "sa") if any(c in one for one in asked if one)))


def _obstacle(source: Source, chosen: str) -> str | None:
    def advice(statement: str) -> str:
        return f"add to {ABOUT}: sources: {{{json.dumps(source.name, ensure_ascii=False)}: {{{statement}}}}}"

    permission = advice("permission: WHO ALLOWED IT")
    for part in _parts(source):
        asked, given = _conditions(part), _conditions(re.sub(r"-nd\b", "", _normal(chosen))) or set()
        if part == UNKNOWN_LICENCE:
            stating = advice("licence: NAME, credit: WHO MADE IT")
            return f"the licence of {source.name} is unknown; {stating} (`licence: own` if it is your work)"
        if asked is None:
            return f"{source.name} is under {part}, which is not known to let you share a changed copy; {permission}"
        if chosen and (given != asked if "sa" in asked else not given >= asked):
            return f"{source.name} is under {part}, so the whole cannot be {chosen}; change `licence`, or {permission}"
    return None


def unused_statement_note(about: About, sources: Sequence[Source]) -> str | None:
    """Return a remark if ``about.yaml`` has a statement about a source that is not in this publication."""
    names = sorted({source.name for source in sources})
    unused = [name for name in about.sources if name not in names]
    hint = f"; did you mean {nearest(unused[0], names)}?" if unused and names else ""
    return f"{ABOUT}: nothing published here comes from {unused[0]!r}{hint}" if unused else None


def _parts(source: Source) -> list[str]:
    return source.licence.split(", ")


def _normal(licence: str) -> str:
    return re.sub(r"[\s_]+", "-", keyword(licence))


def _conditions(licence: str) -> set[str] | None:
    """Return which of ``nc`` and ``sa`` a licence sets, or None unless it is known to allow sharing a changed copy."""
    if _normal(licence) in _FREE:
        return set()
    match = _CREATIVE_COMMONS.fullmatch(_normal(licence))
    return {name for name in ("nc", "sa") if match[name]} if match and not match["nd"] else None


def _url(licence: str) -> str:
    match = _CREATIVE_COMMONS.fullmatch(name := _normal(licence))
    if not (match and match["version"]):
        return ""
    return f"https://creativecommons.org/licenses/{name.removeprefix('cc-').rpartition('-')[0]}/{match['version']}/"
