"""Claiming output folders, and clearing up after killed commands."""

import errno
import os
import pickle
import socket
import subprocess
import sys
import threading
import time

import pytest

from simgen.errors import InputError, WriteError
from simgen.files import locks
from simgen.files.atomic import atomic_folder, atomic_path, temporary_beside
from simgen.files.locks import check_output, claim_folder, claim_item, remove_dead_temporaries

HOLDER = """
import sys, time
from pathlib import Path
from simgen.files.atomic import atomic_folder, atomic_path
from simgen.files.locks import claim_folder, claim_item
root = Path(sys.argv[1])
with claim_folder(root), atomic_path(root / "page.html") as page:
    with claim_item(root, root / "a/clip"), atomic_folder(root / "a/clip") as clip:
        page.write_text("half"), (clip / "events").write_text("half")
        print(flush=True)
        time.sleep(60)
"""


def names(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*"))


def claim_from_afar(root):
    path = root / ".work/folder.lease"
    with claim_folder(root):
        text = path.read_text()
    path.parent.mkdir(parents=True)
    path.write_text(text.replace(socket.gethostname(), "another-machine"))
    return path


def test_a_live_command_is_left_alone_and_a_killed_one_is_cleared_up(tmp_path):
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], stdout=subprocess.PIPE) as holder:
        try:
            holder.stdout.readline()
            before = names(tmp_path)
            for claim in (claim_folder(tmp_path), claim_item(tmp_path, tmp_path / "b/CLIP", wait=False)):
                with pytest.raises(InputError, match=f"process {holder.pid} on"), claim:
                    pass
            remove_dead_temporaries(tmp_path, "*/*")
            assert names(tmp_path) == before
            assert sum(name.endswith(".tmp") for name in before) == 2
        finally:
            holder.kill()
    (tmp_path / ".notes.tmp").write_text("the user's")
    remove_dead_temporaries(tmp_path, "*/*")
    with claim_folder(tmp_path):
        pass
    assert names(tmp_path) == [".notes.tmp", "a"]


def test_a_claim_from_another_machine_is_taken_over_only_once_it_lies_untouched(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "_LEASE_S", 0.5)
    lease, temporary = claim_from_afar(tmp_path), temporary_beside(tmp_path / "model")
    temporary.touch()
    (touch := threading.Timer(0.15, os.utime, (lease, (1, 1)))).start()
    with pytest.raises(InputError, match="on another-machine"), claim_folder(tmp_path):
        pass
    touch.join()
    assert temporary.exists()
    started_s = time.monotonic()
    with claim_folder(tmp_path):
        assert time.monotonic() - started_s >= 0.5
    assert names(tmp_path) == []


def test_commands_that_wait_take_turns(tmp_path):
    count = tmp_path / "count"
    count.write_text("0")

    def add():
        for _ in range(5):
            with claim_item(tmp_path, count):
                before = int(count.read_text())
                time.sleep(0.002)
                count.write_text(str(before + 1))

    threads = [threading.Thread(target=add) for _ in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert count.read_text() == "20"


def test_a_folder_with_other_files_is_refused_untouched(tmp_path):
    for name in (
        ".DS_Store",
        "._notes",
        ".nfs0001",
        "Thumbs.db",
        "lost+found",
        temporary_beside(tmp_path / "run.json").name,
    ):
        (tmp_path / name).touch()
    check_output(tmp_path, marker="run.json")
    (tmp_path / "notes").touch()
    before = names(tmp_path)
    with pytest.raises(InputError, match="'notes'"), claim_folder(tmp_path, marker="run.json"):
        pass
    assert names(tmp_path) == before
    (tmp_path / "run.json").touch()
    check_output(tmp_path, marker="run.json")


@pytest.mark.parametrize("source", ["out", "out/a.npy", "link/a.npy", "other/../out"])
def test_a_source_in_the_output_is_refused_however_it_is_spelled(tmp_path, source):
    (tmp_path / "out").mkdir()
    (tmp_path / "link").symlink_to("out")
    check_output(tmp_path / "out", sources=[tmp_path, tmp_path / "out2"])
    with pytest.raises(InputError, match="lies in --out"):
        check_output(tmp_path / "out", sources=[tmp_path / source])


def test_a_full_disk_names_the_result_and_leaves_nothing(tmp_path):
    root = tmp_path / "new/out"
    with (
        pytest.raises(WriteError) as caught,
        claim_folder(root),
        atomic_folder(root / "test/clip") as folder,
        atomic_path(folder / "record.json"),
    ):
        raise OSError(errno.ENOSPC, "whatever a library says")
    assert str(pickle.loads(pickle.dumps(caught.value))).startswith(f"{root}/test/clip: cannot be written (No space")
    assert names(tmp_path) == []
