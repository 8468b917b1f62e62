"""Show a run's progress on standard error: as a bar on a terminal, and as occasional lines in a log file."""

import sys
import threading
from contextlib import suppress
from time import monotonic

from tqdm import tqdm

from simgen.formatting import duration_text
from simgen.runner.slot import JobProgress

_FIRST_LINE_S = 5
_LONGEST_SILENCE_S = 600
_LINE_SPACING = 0.25
"""The pause between two lines, as a share of the time so far, so that a run of days does not fill a log."""
_MAX_CLIPS_NAMED = 3


def warn(line: str) -> None:
    with suppress(OSError):  # A closed terminal or pipe, or a full log, must not cost a clip.
        tqdm.write(line, file=sys.stderr)


class Progress:
    """Keeps and shows how far each clip of a run has got. It is thread-safe."""

    def __init__(self, clips: int, *, quiet: bool) -> None:
        self._clips, self._quiet = clips, quiet
        self._ended = self._made = 0
        self._awaited: set[str] = set()
        self._running: dict[str, JobProgress] = {}
        self._lock = threading.Lock()
        self._start_s = monotonic()
        self._next_line_s = float(_FIRST_LINE_S)
        self._bar = tqdm(
            total=clips,
            bar_format="{percentage:3.0f}%|{bar:20}| {desc}",
            disable=quiet or None,
            leave=False,
            dynamic_ncols=True,
            miniters=0,
        )

    def update(self, clip: str, report: JobProgress) -> None:
        with self._lock:
            self._running[clip] = report
            share, elapsed_s = self._ended + self._running_clips(), monotonic() - self._start_s
            if not self._bar.disable:
                self._bar.set_description_str(self._status(share, elapsed_s), refresh=False)
                self._bar.update(share - self._bar.n)
            elif elapsed_s >= self._next_line_s:
                self._next_line_s = elapsed_s + min(max(elapsed_s * _LINE_SPACING, _FIRST_LINE_S), _LONGEST_SILENCE_S)
                self.say(f"{share / self._clips:.1%}: {self._status(share, elapsed_s)}")

    def end(self, clip: str, line: str, *, made: bool = False) -> None:
        """Count a clip that this run will not come back to, and print what became of it."""
        with self._lock:
            self._made += made
            self._running.pop(clip, None)
            self._ended += 1
            self.say(f"[{self._ended}/{self._clips}] {clip}: {line}")

    def drop(self, clip: str) -> None:
        """Forget the progress of a clip that has stopped and is still to be made."""
        with self._lock:
            self._running.pop(clip, None)

    def wait_for_another_run(self, clip: str) -> None:
        if clip not in self._awaited:
            self._awaited.add(clip)
            self.say(f"{clip}: another run has it; it is made here if that one stops")

    def reports(self) -> dict[str, JobProgress]:
        """Return the latest report of each running clip."""
        return self._running.copy()

    def clips_per_s(self) -> float | None:
        """Return the run's measured speed, or None while it is too early to tell."""
        elapsed_s = monotonic() - self._start_s
        return (self._made + self._running_clips()) / elapsed_s if _can_extrapolate(self._made, elapsed_s) else None

    def say(self, line: str) -> None:
        if not self._quiet:
            warn(line)

    def close(self) -> None:
        self._bar.close()

    def _running_clips(self) -> float:
        return sum(report.done for report in self.reports().values())

    def _status(self, share: float, elapsed_s: float) -> str:
        clips = [f"{name} {f'{at.done:.0%}' if at.done else 'starting'}" for name, at in self._running.items()]
        more = [f"{len(clips) - _MAX_CLIPS_NAMED} more"] if len(clips) > _MAX_CLIPS_NAMED else []
        trusted = share > 0 and _can_extrapolate(self._ended, elapsed_s)
        left = f", about {duration_text(elapsed_s * (self._clips / share - 1))} left" if trusted else ""
        return f"{duration_text(elapsed_s)}{left}; {', '.join(clips[:_MAX_CLIPS_NAMED] + more)}"


def _can_extrapolate(clips_ended: int, elapsed_s: float) -> bool:
    """Until a clip has ended, compiling and building maps make up too much of the time to go by."""
    return clips_ended > 0 or elapsed_s > _LONGEST_SILENCE_S
