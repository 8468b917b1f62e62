"""Write tables in Markdown and LaTeX, and escape users' text for them."""

import re
from collections.abc import Sequence

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}
_MARKDOWN_RULES = {"l": ":--", "r": "--:"}


def markdown(text: str) -> str:
    """Escape special characters, and put the text on one line."""
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))


def latex(text: str) -> str:
    """Escape special characters, put the text on one line, and keep ``--`` from becoming a dash."""
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in " ".join(text.split())))


def markdown_table(caption: str, lines: Sequence[Sequence[str]], alignment: str) -> str:
    """Return a table. ``lines`` are the heading and the rows, escaped. ``alignment`` has l or r for each column."""
    head, *body = lines
    rules = [_MARKDOWN_RULES[side] for side in alignment]
    return "\n".join([markdown(caption), "", *(f"| {' | '.join(line)} |" for line in (head, rules, *body)), ""])


def latex_table(caption: str, lines: Sequence[Sequence[str]], alignment: str, above: Sequence[str] = ()) -> str:
    """The same as a ``table*`` that needs booktabs and graphicx. ``above`` is LaTeX for further rows of headings."""
    head, *body = (" & ".join(line) + r" \\" for line in lines)
    text = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{latex(caption)}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",  # Shrinks, but never enlarges.
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", *above, head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join([*text, ""])
