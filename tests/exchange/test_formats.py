"""The tables of formats."""

import subprocess
import sys

from simgen.exchange.formats import EVENT_SUFFIXES, VIDEO_SUFFIXES


def test_no_suffix_belongs_to_two_formats():
    suffixes = [*EVENT_SUFFIXES, *VIDEO_SUFFIXES]
    assert len(set(suffixes)) == len(suffixes)


def test_the_tables_load_no_format():
    code = "import sys, simgen.exchange.formats; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in modules if name.startswith("simgen.exchange.")} == {"simgen.exchange.formats"}
