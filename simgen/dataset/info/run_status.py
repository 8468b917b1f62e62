"""The notes in ``.work`` by which runs and checks tell each other, and ``info``, how a data set stands."""

import socket
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil
from pydantic import BaseModel, Field, ValidationError

from simgen.files.paths import work_folder

Topic = Literal["failed", "damaged"]

_SILENT_RUN_S = 120
"""A run on another machine whose note is older than this is taken for dead."""
_START_TIME_SLACK_S = 2


class RunningClip(BaseModel):
    done: float
    """The share, from 0 to 1."""
    where: str


class RunStatus(BaseModel):
    """``.work/runs/NAME.json``, which a run rewrites every few seconds."""

    host: str = Field(default_factory=socket.gethostname)
    pid: int = Field(default_factory=lambda: psutil.Process().pid)
    started: float = Field(default_factory=lambda: psutil.Process().create_time())
    clips: list[str]
    """Those that it still means to make, the running ones included."""
    running: dict[str, RunningClip]
    clips_per_s: float


@dataclass(frozen=True)
class Activity:
    runs: int = 0
    running: dict[str, dict[str, float | str]] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    """Why each missing clip's last attempt failed."""
    time_left_s: float | None = None
    """Until the live runs have made their clips."""


def read_activity(root: Path, missing: Collection[str]) -> Activity:
    """``missing`` names the planned clips that have no shard."""
    runs = [note for _, note in _run_notes(root) if note]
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


def write_run_status(root: Path, name: str, note: RunStatus | None) -> None:
    """None removes it. Notes are a courtesy, so one that cannot be written stops nothing."""
    path = work_folder(root) / "runs" / f"{name}.json"
    _put(path, note.model_dump_json() if note else None)


def remove_dead_runs(root: Path) -> None:
    for path, note in _run_notes(root):
        if note is None:
            _put(path, None)


def write_note(root: Path, topic: Topic, clip_name: str, line: str | None) -> None:
    """Say why a clip failed or what is wrong with its shard. None takes it back."""
    _put(work_folder(root) / topic / f"{clip_name}.txt", line)


def read_notes(root: Path, topic: Topic) -> dict[str, str]:
    """By clip name."""
    notes = {}
    for path in sorted(work_folder(root).glob(f"{topic}/[!.]*.txt")):
        with suppress(OSError):  # A live run has just taken it back.
            notes[path.stem] = path.read_text(encoding="utf-8", errors="replace")
    return notes


def _run_notes(root: Path) -> Iterator[tuple[Path, RunStatus | None]]:
    """None for a run that has died."""
    for path in work_folder(root).glob("runs/[!.]*.json"):
        try:
            note = RunStatus.model_validate_json(path.read_bytes())
            yield path, note if _is_live(note, path.stat().st_mtime) else None
        except (ValidationError, psutil.NoSuchProcess):
            yield path, None
        except OSError:
            continue


def _is_live(note: RunStatus, written: float) -> bool:
    if note.host != socket.gethostname():
        return time.time() - written < _SILENT_RUN_S
    process = psutil.Process(note.pid)
    return abs(process.create_time() - note.started) < _START_TIME_SLACK_S and process.status() != psutil.STATUS_ZOMBIE


def _put(path: Path, text: str | None) -> None:
    temporary = path.with_name(f".{path.name}.tmp")
    with suppress(OSError):
        if text is None:
            temporary.unlink(missing_ok=True)
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary.write_text(text, encoding="utf-8", errors="replace")
            temporary.replace(path)
