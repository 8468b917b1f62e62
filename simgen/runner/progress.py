"""Progress on standard error: a bar on a terminal, and now and then a line in a log file."""

import sys
import threading
from contextlib import suppress
from time import monotonic

from tqdm import tqdm

from simgen.formatting import duration_text

_FIRST_LINE_S = 5
_LONGEST_SILENCE_S = 600
_LINE_SPACING = 0.25
"""Of the time so far, so that a run of days does not fill a log."""
_MOST_CLIPS_NAMED = 3


def warn(line: str) -> None:
    with suppress(OSError):  # A closed terminal or pipe, or a full log, must not cost a clip.
        tqdm.write(line, file=sys.stderr)


def is_pace_known(clips_done: float, clips_ended: int, elapsed_s: float) -> bool:
    """Until a clip has ended, compiling and building maps make up too much of the time to go by."""
    return clips_done > 0 and (clips_ended > 0 or elapsed_s > _LONGEST_SILENCE_S)


class Progress:
    """Safe to call from several threads."""

    def __init__(self, clips: int, *, quiet: bool) -> None:
        self._clips, self._quiet = clips, quiet
        self._ended = 0
        self._awaited: set[str] = set()
        self._running: dict[str, float] = {}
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

    def update(self, clip: str, done: float) -> None:
        with self._lock:
            self._running[clip] = done
            share, elapsed_s = self._ended + sum(self._running.values()), monotonic() - self._start_s
            if not self._bar.disable:
                self._bar.set_description_str(self._status(share, elapsed_s), refresh=False)
                self._bar.update(share - self._bar.n)
            elif elapsed_s >= self._next_line_s:
                self._next_line_s = elapsed_s + min(max(elapsed_s * _LINE_SPACING, _FIRST_LINE_S), _LONGEST_SILENCE_S)
                self.say(f"{share / self._clips:.1%}: {self._status(share, elapsed_s)}")

    def end(self, clip: str, line: str) -> None:
        with self._lock:
            self._running.pop(clip, None)
            self._ended += 1
            self.say(f"[{self._ended}/{self._clips}] {clip}: {line}")

    def drop(self, clip: str) -> None:
        """The clip has stopped, and is still to be made."""
        with self._lock:
            self._running.pop(clip, None)

    def wait_for_another_run(self, clip: str) -> None:
        if clip not in self._awaited:
            self._awaited.add(clip)
            self.say(f"{clip}: another run has it; it is made here if that one stops")

    def say(self, line: str) -> None:
        if not self._quiet:
            warn(line)

    def close(self) -> None:
        self._bar.close()

    def _status(self, share: float, elapsed_s: float) -> str:
        clips = [f"{name} {f'{done:.0%}' if done else 'starting'}" for name, done in self._running.items()]
        more = [f"{len(clips) - _MOST_CLIPS_NAMED} more"] if len(clips) > _MOST_CLIPS_NAMED else []
        trusted = is_pace_known(share, self._ended, elapsed_s)
        left = f", about {duration_text(elapsed_s * (self._clips / share - 1))} left" if trusted else ""
        return f"{duration_text(elapsed_s)}{left}; {', '.join(clips[:_MOST_CLIPS_NAMED] + more)}"
