import io
import os
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from simgen.cli import main
from simgen.files.paths import expanded
from tests.exchange import files

LATIN_1 = os.fsdecode(b"caf\xe9")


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


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        (".txt", files.write_text),
        (".aedat4", files.write_aedat4),
        ("", lambda path, events: files.write_bag(path, {"/dvs": events})),
    ],
)
def test_a_recording_whose_name_is_not_utf8_is_imported(tmp_path, suffix, write):
    source = write(tmp_path / f"ros2{suffix}", files.sample()).rename(tmp_path / f"{LATIN_1}{suffix}")
    shard = files.run_import(tmp_path / "out" / LATIN_1, source)
    assert files.imported_rows(shard) == files.rows(files.sample())
    assert (shard.header.clip, shard.attributes["sources"][0]["name"]) == ("caf%E9", f"caf%E9{suffix}")


def test_a_data_set_whose_name_is_not_utf8_works_with_a_strict_terminal(tmp_path):
    root = tmp_path / LATIN_1
    shutil.copytree(Path(__file__).parents[1] / "released/0.2.0/imported", root)
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", "strict")):
        assert [main([command, str(root)]) for command in ("verify", "info", "view", "publish")] == [0] * 4
    for page in root / "README.md", next(root.rglob("index.html")):
        assert "caf%E9" in page.read_text("utf-8")
