"""Progress lines in a log file or a closed pipe."""

import errno
import sys
from types import SimpleNamespace

import pytest

import simgen
from simgen.dataset.verify import verify
from simgen.runner.progress import Progress
from simgen.runner.slot import JobProgress

pytestmark = pytest.mark.usefixtures("forked")


@pytest.mark.parametrize("number", [errno.EPIPE, errno.EIO, errno.ENOSPC])
def test_a_run_outlives_the_reader_of_its_progress(tiny, world, out, monkeypatch, number):
    def refuse(text):
        raise OSError(number, "gone")

    monkeypatch.setattr("simgen.runner.progress._FIRST_LINE_S", 0)
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=refuse, flush=lambda: None, isatty=lambda: False))
    simgen.run(tiny(), out, maps="north", world=world)
    assert verify(out) == []


def test_a_log_shows_progress_within_a_clip_but_stays_short(monkeypatch, capsys):
    now_s = 0
    monkeypatch.setattr("simgen.runner.progress.monotonic", lambda: now_s)
    progress = Progress(1, quiet=False)
    for now_s in range(7200):
        progress.update("north-00", JobProgress("here", now_s / 7200))
    lines = capsys.readouterr().err.splitlines()
    assert 10 < len(lines) < 50
    assert "left; north-00 9" in lines[-1]
