"""The command that runs the benchmarks, given small ones that measure nothing."""

import pytest

from scripts.benchmarks import __main__ as command
from scripts.benchmarks.table import with_rows

PAGE = """Before.

<!-- measured -->
| Job | simgen | Peer | Ratio |
|---|---|---|---|
| **`quick`**, on an old machine | | | |
| A job that is gone | 9 s | | |
| **`lacking`**, on an old machine | | | |
| Kept | 1 s | v2e: 2 s | 2.0x |
| **`broken`**, on an old machine | | | |
| Kept too | 3 s | | |
<!-- end -->

After.
"""
BODIES = {
    "quick": r"report_row('A | b\\1', '2 s', peer='v2e: 9 s', ratio=4.5)",
    "lacking": "report_row('Half', '1 s'); peer_checkout('v2e')",
    "broken": "report_row('Half', '1 s'); report_target('Fast', False); 1 / 0",
    "slow": "report_row('New', '7 s'); report_target('Under 5 s', False)",
}


@pytest.fixture
def page(tmp_path, monkeypatch):
    (folder := tmp_path / "examples").mkdir()
    for name, body in BODIES.items():
        source = f"from scripts.benchmarks.reporting import *\ndef main(): {body}\nrun_benchmark(main)"
        (folder / f"benchmark_{name}.py").write_text(source)
    (path := tmp_path / "performance.md").write_text(PAGE)
    monkeypatch.setenv("PYTHONPATH", str(command.FOLDER.parents[1]))
    monkeypatch.setenv("SIMGEN_PEERS", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name, value in {"PACKAGE": "examples", "FOLDER": folder, "PAGE": path}.items():
        monkeypatch.setattr(command, name, value)
    monkeypatch.setattr(command, "describe_machine", lambda: "a new machine")
    return path


def test_only_benchmarks_that_finish_change_their_rows(page, capsys):
    assert command.main([]) == 1
    quick = "`quick`**, on a new machine | | | |\n| A \\| b\\1 | 2 s | v2e: 9 s | 4.5x |"
    slow = "| **`slow`**, on a new machine | | | |\n| New | 7 s | | |\n<!-- end"
    old = "`quick`**, on an old machine | | | |\n| A job that is gone | 9 s | | |"
    assert page.read_text() == PAGE.replace(old, quick).replace("<!-- end", slow)
    said = capsys.readouterr().out
    assert "FAILED" in said and "MISSED: Under 5 s" in said and "skipped, because it needs v2e" in said


def test_named_benchmarks_run_alone_and_a_skip_is_no_failure(page):
    assert command.main(["lacking"]) == 0
    assert page.read_text() == PAGE
    with pytest.raises(SystemExit, match="2"):
        command.main(["quik"])


def test_the_rows_of_a_deleted_benchmark_go():
    assert "Kept too" not in with_rows(PAGE, "quick", "a machine", [], known=["quick", "lacking"])
