"""Check that the manual's generated tables are up to date, and that they say what the code enforces."""

import re

import pytest

from simgen import InputError, load_scenario
from tests.docs.pages import DOCS

pytest.importorskip("torch")
from scripts import update_docs

PAGES = {path.name: path.read_text() for path in DOCS.rglob("*.md")}
LIMITED_KEYS = re.findall(r"^\| `([\w.]+)` \| [^|]+ \| (-?[\d.e-]+) to (\d+)", PAGES["scenarios.md"], re.MULTILINE)


@pytest.mark.parametrize("name", sorted(name for name, text in PAGES.items() if "<!-- generated" in text))
def test_the_tables_match_the_code(name):
    assert PAGES[name] == update_docs.updated(PAGES[name]), "run `python scripts/update_docs.py`"


def test_each_table_stands_once():
    shown = [name for text in PAGES.values() for name in update_docs.GENERATED.findall(text)]
    assert sorted(shown) == sorted(update_docs.TABLES)


def test_a_value_beyond_a_documented_limit_is_refused():
    """A range's limits are declared apart from the function that checks them, so the two could differ."""
    assert len(LIMITED_KEYS) > 30
    for key, low, high in LIMITED_KEYS:
        just_below = float(low) / 2 if float(low) > 0 else float(low) - 1
        for value in (just_below, int(high) + 1):
            with pytest.raises(InputError, match=f"{key} cannot be"):
                load_scenario("lfe-syn", {key: value})
