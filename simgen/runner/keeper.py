"""A process that tidies up after a run, however the run ends: ``python -m simgen.runner.keeper``.

It enters a context manager, and leaves it when told to or when its parent dies. Neither Ctrl-C nor ``kill -9`` on the
run reaches it, since it leads a session of its own.
"""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import AbstractContextManager, suppress

from simgen.errors import SimgenError
from simgen.runner.workers.process import python_command, python_environment


class Keeper:
    def __init__(self, duty: AbstractContextManager[object]) -> None:
        self._process = subprocess.Popen(
            python_command("simgen.runner.keeper"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=python_environment(),
            start_new_session=True,
        )
        self._is_released = False
        assert self._process.stdin
        pickle.dump(duty, self._process.stdin)
        self._process.stdin.flush()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def release(self) -> str:
        """Have it do its duty, and wait for that. Returns what went wrong, or nothing."""
        if self._is_released:
            return ""
        self._is_released = True
        complaint, _ = self._process.communicate(b"\n")
        self._kill_group()  # What it started, if it was itself killed.
        return complaint.decode(errors="replace").strip()

    def dismiss(self) -> None:
        """End it, with its duty undone."""
        self._kill_group()
        self.release()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # Children would inherit SIG_IGN.
    try:
        with pickle.load(sys.stdin.buffer):
            sys.stdin.buffer.read(1)
    except (SimgenError, OSError) as error:
        print(error)


if __name__ == "__main__":
    main()
