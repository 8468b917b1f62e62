"""The status files in ``.work``, in which runs and ``verify`` record progress and failures for other commands."""

import socket
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil
from pydantic import BaseModel, Field, ValidationError

from simgen.files.atomic import remove_leftovers, write_text_atomically
from simgen.files.paths import work_folder

Topic = Literal["failed", "damaged"]

_SILENT_RUN_S = 120
"""A run on another machine whose status file is older than this is taken for dead."""
_START_TIME_SLACK_S = 2


class RunningClip(BaseModel):
    done: float
    """The finished share, from 0 to 1."""
    where: str


class RunStatus(BaseModel):
    """The contents of ``.work/runs/NAME.json``, a heartbeat that a run rewrites every few seconds."""

    host: str = Field(default_factory=socket.gethostname)
    pid: int = Field(default_factory=lambda: psutil.Process().pid)
    started: float = Field(default_factory=lambda: psutil.Process().create_time())
    clips: list[str]
    """The clips that it still has to make, including the running ones."""
    running: dict[str, RunningClip]
    clips_per_s: float


@dataclass(frozen=True)
class Activity:
    """What all the live runs on a folder are doing."""

    runs: int = 0
    running: dict[str, dict[str, float | str]] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    """Why each missing clip's last attempt failed."""
    time_left_s: float | None = None
    """The time until the live runs have made their clips."""


def read_activity(root: Path, missing: Collection[str]) -> Activity:
    """Add up the live runs' status files. ``missing`` names the planned clips that have no shard."""
    runs = [status for _, status in _run_statuses(root) if status]
    running = {name: clip for run in runs for name, clip in run.running.items() if name in missing}
    wanted = {name for run in runs for name in run.clips if name in missing}
    clips_left = len(wanted | running.keys()) - sum(clip.done for clip in running.values())
    rate = sum(run.clips_per_s for run in runs)
    failed = {name: why for name, why in read_notes(root, "failed").items() if name in missing and name not in running}
    return Activity(
        runs=len(runs),
        running={name: clip.model_dump() for name, clip in sorted(running.items())},
        failed=failed,
        time_left_s=clips_left / rate if rate else None,
    )


def write_run_status(root: Path, name: str, status: RunStatus | None) -> None:
    """Write a run's status file, or with None remove it."""
    path = work_folder(root) / "runs" / f"{name}.json"
    _put(path, status.model_dump_json() if status else None)


def remove_dead_runs(root: Path) -> None:
    for path, status in _run_statuses(root):
        if status is None:
            _put(path, None)


def write_note(root: Path, topic: Topic, clip_name: str, line: str | None) -> None:
    """Record why a clip failed or what is wrong with its shard. None removes the note."""
    _put(work_folder(root) / topic / f"{clip_name}.txt", line)


def read_notes(root: Path, topic: Topic) -> dict[str, str]:
    """Return the notes on a topic, by their clips' names."""
    notes = {}
    for path in sorted(work_folder(root).glob(f"{topic}/[!.]*.txt")):
        with suppress(OSError):  # A live run may have just removed it.
            notes[path.stem] = path.read_text(encoding="utf-8", errors="replace")
    return notes


def _run_statuses(root: Path) -> Iterator[tuple[Path, RunStatus | None]]:
    """Yield each status file with its contents, or with None if its run has died."""
    for path in work_folder(root).glob("runs/[!.]*.json"):
        try:
            status = RunStatus.model_validate_json(path.read_bytes())
            yield path, status if _is_live(status, path.stat().st_mtime) else None
        except (ValidationError, psutil.NoSuchProcess):
            yield path, None
        except (OSError, psutil.AccessDenied):  # Another user's process may be hidden.
            continue


def _is_live(status: RunStatus, written: float) -> bool:
    if status.host != socket.gethostname():
        return time.time() - written < _SILENT_RUN_S
    process = psutil.Process(status.pid)  # The PID may have been reused, so compare start times.
    is_same_process = abs(process.create_time() - status.started) < _START_TIME_SLACK_S
    return is_same_process and process.status() != psutil.STATUS_ZOMBIE


def _put(path: Path, text: str | None) -> None:
    """Write or remove a status file. Errors are ignored, since no data depends on these files."""
    with suppress(OSError):
        if text is None:
            remove_leftovers(path)
            path.unlink(missing_ok=True)
        else:
            write_text_atomically(path, text)
