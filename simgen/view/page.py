"""The preview's HTML. Every text passes through ``escape`` here."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from urllib.parse import quote

from simgen.view.drawing import Colour, ColourBar, Figure

SIGNATURE = '<meta name="generator" content="simgen view">'

_STYLE = """
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #171b24; --soft: #596174; --line: #dde0e7 }
@media (prefers-color-scheme: dark) {
  :root { --page: #11141a; --card: #1b1f28; --ink: #e9ebf0; --soft: #9da5b6; --line: #313746 }
}
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 1360px; padding: 32px 24px; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 30px; letter-spacing: -.02em }
h2 { margin: 0; font-size: 21px }
p { margin: 4px 0; color: var(--soft) }
nav { display: flex; flex-wrap: wrap; gap: 8px; margin: 12px 0 }
nav a { padding: 3px 12px; border: 1px solid var(--line); border-radius: 99px; background: var(--card);
  color: inherit; text-decoration: none }
dl { display: flex; flex-wrap: wrap; gap: 10px 32px; margin: 14px 0 }
dt { color: var(--soft); font-size: 11px; letter-spacing: .06em; text-transform: uppercase }
dd { margin: 0 }
section { margin: 24px 0; padding: 24px; border: 1px solid var(--line); border-radius: 12px; background: var(--card) }
.row { display: flex; flex-wrap: wrap; gap: 22px; margin-top: 22px }
figure { flex: 1 1 240px; min-width: 0; margin: 0 }
img { display: block; width: 100%; max-height: 560px; object-fit: contain; object-position: left;
  image-rendering: pixelated }
img[src*="-array."] { image-rendering: auto }
figcaption { margin-top: 6px; color: var(--soft); font-size: 13px }
figcaption b { display: block; color: var(--ink); font-size: 15px }
.bar { height: 9px; margin-top: 8px; border: 1px solid var(--line); border-radius: 3px }
.ticks { display: flex; font-size: 12px }
.ticks span { flex: 2; text-align: center; white-space: nowrap }
.ticks :first-child { flex: 1; text-align: left }
.ticks :last-child { flex: 1; text-align: right }
.keys { display: flex; flex-wrap: wrap; gap: 0 12px; margin-top: 6px; font-size: 12px }
.keys i { display: inline-block; width: 10px; height: 10px; margin-right: 4px; border-radius: 2px }
"""


@dataclass(frozen=True)
class Section:
    """One clip's part of the page."""

    title: str
    facts: dict[str, str]
    rows: list[list[Figure]]


def render_page(title: str, note: str, facts: Mapping[str, str], sections: list[Section]) -> str:
    links = "".join(f'<a href="#clip{n}">{escape(section.title)}</a>' for n, section in enumerate(sections))
    body = "\n".join(_section(n, section) for n, section in enumerate(sections))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
{SIGNATURE}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)} - simgen</title>
<style>{_STYLE}</style>
</head>
<body>
<header><h1>{escape(title)}</h1><p>{escape(note)}</p>
{_facts(facts)}<nav>{links if len(sections) > 1 else ""}</nav></header>
{body}
</body>
</html>
"""


def _section(number: int, section: Section) -> str:
    rows = "\n".join(f'<div class="row">{"".join(map(_figure, row))}</div>' for row in section.rows if row)
    return f'<section id="clip{number}"><h2>{escape(section.title)}</h2>{_facts(section.facts)}\n{rows}</section>'


def _facts(facts: Mapping[str, str]) -> str:
    return f"<dl>{''.join(f'<div><dt>{escape(a)}</dt><dd>{escape(b)}</dd></div>' for a, b in facts.items())}</dl>"


def _figure(figure: Figure) -> str:
    address, title = quote(figure.file_name), escape(figure.title)
    return (
        f'<figure><a href="{address}"><img src="{address}" alt="{title}"></a>'
        f"<figcaption><b>{title}</b>{escape(figure.caption)}{_legend(figure.legend)}</figcaption></figure>"
    )


def _legend(legend: ColourBar | dict[str, Colour] | None) -> str:
    if legend is None:
        return ""
    if isinstance(legend, ColourBar):
        stops = ", ".join(f"rgb{tuple(colour)}" for colour in legend.colours.tolist())
        ticks = "".join(f"<span>{escape(tick)}</span>" for tick in legend.ticks)
        bar = f'<div class="bar" style="background: linear-gradient(90deg, {stops})"></div>'
        return f'{bar}<div class="ticks">{ticks}</div>'
    keys = "".join(f'<span><i style="background: rgb{rgb}"></i>{escape(name)}</span>' for name, rgb in legend.items())
    return f'<div class="keys">{keys}</div>'
