"""Parse the manual's Markdown into code blocks, commands, links and anchors."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Template

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
DOCS = ROOT / "docs"
VARIABLES = {"SLURM_ARRAY_TASK_ID": "2", "SLURM_CPUS_PER_TASK": "1"}
_LOOP = re.compile(r"for (\w+) in (.*?); do\n(.*?)\ndone", re.DOTALL)


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    place: str

    @property
    def file_name(self):
        """A block that starts with a comment such as `# my-script.py` is that file."""
        found = re.match(r"# ([\w/-]+\.(?:py|yaml))\n", self.text)
        return found and found[1]

    def commands(self):
        """The words of each command, with loops unrolled. No shell ever sees them."""
        text = _LOOP.sub(
            lambda loop: "\n".join(Template(loop[3]).safe_substitute({loop[1]: word}) for word in loop[2].split()),
            Template(self.text).safe_substitute(VARIABLES).replace("\\\n", " "),
        )
        lines = (line for whole in text.splitlines() for line in whole.split(" && "))
        return [words for line in lines if (words := shlex.split(line, comments=True))] if self.language == "sh" else []


@cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page):
    fences = (token for token in _tokens(page) if token.type == "fence")
    return [Block(token.info, token.content, f"{page.name}:{token.map[0] + 1}") for token in fences]


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [token.attrs[name] for token in _inline(page) for name in ("href", "src") if name in token.attrs]


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = _tokens(page)
    titles = (tokens[number + 1].content for number, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def listed_pages():
    """The README, and then the pages in the order of its table."""
    table = README.read_text().partition("## Documentation")[2]
    return [README, *dict.fromkeys(ROOT / name for name in re.findall(r"\]\((docs/[\w/-]+\.md)", table))]


def simgen_arguments(words):
    """What follows `simgen`, however it is started; None for another program."""
    start = next((n for n, word in enumerate(words) if Path(word).name == "simgen"), None)
    return words[start + 1 :] if start is not None and (not start or words[start - 1] in ("exec", "-m")) else None
