"""Put a time limit on calls to a server, and notice early when it has died.

The client waits out its whole time-out for a server that has died, and for its Traffic Manager it has no time-out.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from simgen.worlds.carla.server.connection import is_up, stopped_answering

Result = TypeVar("Result")

_FIRST_LOOK_S = 2.0
_WAKE_EVERY_S = 0.1


class Watchdog:
    """Waits up to ``limit_s``, and looks at doubling intervals whether the server is still up."""

    def __init__(self, address: str, limit_s: float) -> None:
        self._address, self.limit_s = address, limit_s
        self.wake: Callable[[], None] | None = None
        """The workaround in ``wakeups``. It is called now and then while a call lasts."""
        self._latest: Future[Any] | None = None
        self._gave_up = False

    def call(self, function: Callable[..., Result], *arguments: object, **options: object) -> Result:
        """Run a call of the client on another thread, and wait for it. The call must release the GIL."""
        future: Future[Result] = Future()

        def work() -> None:
            try:
                future.set_result(function(*arguments, **options))
            except Exception as error:
                future.set_exception(error)

        self._latest = future
        # Not an executor: it joins its threads at exit, and a call that is stuck never returns.
        threading.Thread(target=work, daemon=True).start()
        self.wait(self._has_returned)
        return future.result()

    def wait(self, is_done: Callable[[float], bool]) -> None:
        """Wait until ``is_done(seconds)``, which may block that long, is true. Raises ``ServerError`` on giving up."""
        deadline_s, slice_s = time.monotonic() + self.limit_s, _FIRST_LOOK_S
        while not is_done(min(slice_s, deadline_s - time.monotonic())):
            if time.monotonic() >= deadline_s or not is_up(self._address):
                self._gave_up = True
                raise stopped_answering(self._address)
            slice_s *= 2

    def is_free(self) -> bool:
        """Whether the client can be used again. A call that Ctrl-C has left running is waited for."""
        return self._has_returned(0 if self._gave_up else self.limit_s)

    def _has_returned(self, within_s: float) -> bool:
        deadline_s = time.monotonic() + within_s
        while self._latest and wait([self._latest], _WAKE_EVERY_S).not_done:
            if time.monotonic() >= deadline_s:
                return False
            if self.wake:
                self.wake()
        return True
