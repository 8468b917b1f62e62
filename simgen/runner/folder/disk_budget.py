"""Share the free disk space among the running clips, so that a run stops before the disk is full."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simgen import machine
from simgen.runner.slot import DiskFullError, JobCancelledError


class DiskBudget:
    """The space promised to each running clip. It is thread-safe.

    ``burst_bytes`` is what one worker may write between two calls of ``watch``, and is kept free for each.
    """

    def __init__(self, folder: Path, burst_bytes: int) -> None:
        self._folder, self._burst_bytes = folder, burst_bytes
        self._changed = threading.Condition()
        self._sizes_bytes: dict[str, float] = {}
        self._shares_done: dict[str, float] = {}

    @contextmanager
    def admit(self, name: str, size_bytes: float) -> Iterator[None]:
        """Start a clip only if it should fit beside those that are running, so that none is made in vain.

        ``size_bytes`` is 0 at the start of a run, when no clip has been timed yet.
        """
        with self._changed:
            while size_bytes + self._promised_bytes() > self._room_bytes(len(self._sizes_bytes) + 1):
                if not self._sizes_bytes:
                    raise DiskFullError
                self._changed.wait()  # The running clips may turn out smaller than expected.
            self._sizes_bytes[name], self._shares_done[name] = size_bytes, 0.0
        try:
            yield
        finally:
            with self._changed:
                del self._sizes_bytes[name], self._shares_done[name]
                self._changed.notify_all()

    def watch(self, name: str, done: float, size_bytes: float | None) -> None:
        """Note a clip's progress and any projection of its size, and raise ``DiskFullError`` if it must stop.

        When space runs out, only the clip that is furthest behind gives way, which may let the others finish. A clip
        that was admitted without a size, and turns out not to fit, raises ``JobCancelledError``: it is to wait in
        ``admit`` like any other, since the first projections are rough and the running clips may leave room for it.
        """
        with self._changed:
            self._shares_done[name] = done
            if size_bytes is not None:
                was_unknown, self._sizes_bytes[name] = not self._sizes_bytes[name], size_bytes
                if was_unknown and done < 1 and self._promised_bytes() > self._room_bytes(len(self._sizes_bytes)):
                    self._sizes_bytes[name] = 0  # Its worker takes a moment to end, and must not count meanwhile.
                    raise JobCancelledError
            running, last = len(self._shares_done), min(self._shares_done, key=self._shares_done.__getitem__)
        if name == last and done < 1 and self._room_bytes(running) < 0:
            raise DiskFullError

    def _promised_bytes(self) -> float:
        return sum(size * (1 - self._shares_done[name]) for name, size in self._sizes_bytes.items())

    def _room_bytes(self, running: int) -> int:
        return machine.usable_disk_bytes(self._folder) - running * self._burst_bytes
