from pathlib import Path

import pytest

from simgen.cli import main
from simgen.paths import expanded


def test_the_home_folder_is_expanded_and_an_unknown_user_s_is_not(monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    assert expanded("~/data") == Path("/home/someone/data")
    assert expanded("~no-such-user/data") == Path("~no-such-user/data")


@pytest.mark.parametrize("command", [["publish"], ["run", "--dry-run", "--maps"], ["view"]])
def test_an_unknown_user_s_file_is_refused_in_one_line(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([*command, "~no-such-user/town.xodr"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "~no-such-user/town.xodr" in line
