"""Check the manual's links, commands and file names, without running its examples."""

import re
import shlex
import tomllib
from urllib.parse import urlsplit

import pytest
import typer

import simgen.sensor
from simgen import load_scenario
from simgen.cli.commands import EXAMPLES, app
from tests.docs import pages
from tests.docs.pages import DOCS, README, ROOT

PAGES = [README, *sorted(DOCS.rglob("*.md"))]
COMMANDS = typer.main.get_command(app).commands
OPTIONS = {
    name: {spelling for option in command.params for spelling in (*option.opts, *option.secondary_opts)} | {"--help"}
    for name, command in COMMANDS.items()
}
TEXT_SUFFIXES = (".py", ".yaml", ".jinja", ".md")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


def parse(arguments):
    COMMANDS[arguments[0]].make_context(arguments[0], arguments[1:])


def test_the_readmes_table_lists_every_page():
    assert sorted(pages.listed_pages()) == sorted(PAGES)


def test_the_site_and_the_front_page_list_every_page():
    def leaves(entry):
        if isinstance(entry, str):
            return [DOCS / entry]
        return [page for inner in (entry.values() if isinstance(entry, dict) else entry) for page in leaves(inner)]

    front_page = DOCS / "index.md"
    assert sorted(leaves(tomllib.loads((ROOT / "zensical.toml").read_text())["project"]["nav"])) == PAGES[1:]
    assert {DOCS / link for link in pages.links(front_page)} >= set(PAGES[1:]) - {front_page}


def test_every_page_that_the_source_names_exists():
    folders = ("simgen", "lfgen_models", "scenarios", "dataset_cards", "scripts")
    files = [path for name in folders for path in (ROOT / name).rglob("*") if path.suffix in TEXT_SUFFIXES]
    named = {(found, path) for path in files for found in re.findall(r"\bdocs/[\w/-]+\.\w+", path.read_text())}
    assert named
    assert [(name, path) for name, path in named if not (ROOT / name).exists()] == []


def test_the_api_reference_shows_every_public_name():
    shown = set(re.findall(r"^::: (\S+)", (DOCS / "api.md").read_text(), re.MULTILINE))
    missing = {name for name in simgen.__all__ if f"simgen.{name}" not in shown} - {"__version__"}
    assert "simgen.sensor" in shown and missing <= set(simgen.sensor.__all__)


@each_page
def test_links_and_anchors_resolve(page):
    for link in map(urlsplit, pages.links(page)):
        target = page.parent / link.path if link.path else page
        assert link.scheme == "https" or target.exists(), link.path
        assert link.scheme or not link.fragment or link.fragment in pages.anchors(target), link.geturl()


def test_every_picture_is_shown():
    shown = {(page.parent / link).resolve() for page in PAGES for link in pages.links(page)}
    assert {path for path in DOCS.rglob("*.*") if path.suffix not in (".md", ".css")} <= shown


@each_page
def test_every_command_in_a_block_parses_as_it_stands(page):
    """Also those that test_examples.py shrinks or cannot run."""
    for block in pages.blocks(page):
        assert block.language in ("sh", "python", "yaml", "text"), f"{block.place} must name its language"
        for arguments in filter(None, map(pages.simgen_arguments, block.commands())):
            parse(arguments)


@each_page
def test_commands_and_files_named_in_the_text_exist(page):
    for span in pages.code_spans(page):
        if found := re.match(r"(?:scripts/)?simgen (?!help)([a-z]+)", span):
            assert options_in(span) <= OPTIONS[found[1]], span
    commands = [shlex.join(words) for block in pages.blocks(page) for words in block.commands()]
    for text in (*pages.code_spans(page), *commands):
        text = re.sub(r"-m ((?:scripts|tests)[\w.]+)", lambda found: found[1].replace(".", "/"), text)
        for name in re.findall(r"(?<![\w/])(?:scripts|tests|simgen|lfgen_models)/[\w/.-]*\w", text):
            assert (ROOT / name).exists() or (ROOT / f"{name}.py").exists(), name
        if script := re.search(r"scripts/\w+", text):
            source = ROOT / f"{script[0]}.py"
            assert not source.exists() or options_in(text) <= options_in(source.read_text()), text


@each_page
def test_scenarios_load(page, tmp_path):
    for block in pages.blocks(page):
        if block.language == "yaml" and not block.file_name:
            (tmp_path / "mine.yaml").write_text(block.text)
            load_scenario(tmp_path / "mine.yaml")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_mentions_every_option(name):
    mentioned = options_in(" ".join(page.read_text() for page in PAGES))
    for option in COMMANDS[name].params:
        assert option.param_type_name == "argument" or mentioned & {*option.opts, *option.secondary_opts}, option.opts


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_in_a_commands_help_parses(name):
    """A command that needs arguments must have one, since the message for a missing one shows it."""
    arguments = shlex.split(EXAMPLES.get(name, f"simgen {name}"))[1:]
    assert arguments[0] == name
    parse(arguments)
