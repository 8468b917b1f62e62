"""Write a web page or an animation of the results of ``simgen infer``."""

import math
from collections.abc import Sequence
from pathlib import Path

from simgen.errors import InputError, nearest
from simgen.lightfield.inferred import Inferred
from simgen.lightfield.inferred_summary import summarise_inferred
from simgen.lightfield.scene import safe_name
from simgen.view.excerpt import DEFAULT_CLIPS
from simgen.view.figures.inferred import inferred_figures
from simgen.view.page import PageSection, write_page


def write_inferred_preview(
    path: Path,
    results: Sequence[Inferred],
    out_dir: Path,
    names: Sequence[str],
    start_s: float | None,
    duration_s: float | None,
) -> Path:
    """Write ``index.html`` and its pictures, and return the page's path. By default it shows up to four results."""
    chosen = choose_results(path, results, names)

    def section(result: Inferred) -> PageSection:
        rows = inferred_figures(result, start_s, duration_s)
        facts = summarise_inferred(result.path, [result]).facts() if len(results) > 1 else {}
        facts.pop("results", None)
        return PageSection(result.name, safe_name(result.name), facts, rows)

    note, facts = f"Results shown: {len(chosen)} of {len(results)}.", summarise_inferred(path, results).facts()
    return write_page(out_dir, path.resolve().name, note, facts, map(section, chosen))


def inferred_gif(result: Inferred, start_s: float | None, duration_s: float | None) -> bytes:
    """Animate a result: a sweep round a light field's views, or count maps over time."""
    return inferred_figures(result, start_s, duration_s)[0][1].data


def choose_results(path: Path, results: Sequence[Inferred], names: Sequence[str]) -> list[Inferred]:
    """Return the named results, for which a scene's own name is enough, or else a few that are spread over all."""
    if not names:
        return list(results[:: math.ceil(len(results) / DEFAULT_CLIPS)])
    named = {name: [one for one in results if f"/{one.name}".endswith(f"/{name}")] for name in names}
    if unknown := [name for name in names if not named[name]]:
        closest = nearest(unknown[0], [result.name for result in results])
        raise InputError(f"{path}: has no result {unknown[0]!r}; the nearest is {closest!r}")
    return list(dict.fromkeys(result for found in named.values() for result in found))
