"""A CARLA server as a slot: noticing that it has died, and waiting for it or restarting it."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from simgen.errors import SimgenError, UnavailableError
from simgen.runner.job import Job
from simgen.runner.slot import JobProgress, OnJobProgress, Wait
from simgen.runner.workers.ray_cluster import Cluster
from simgen.runner.workers.worker_slot import WorkerSlot
from simgen.slots.carla.launcher import ServerProcess
from simgen.worlds.carla.errors import ServerError
from simgen.worlds.carla.server.address import is_refused
from simgen.worlds.carla.world import CarlaWorld

_STALL_S = 3.0
"""After this long without a step, look whether the server's port is still open."""
_RETRY_PAUSES_S = (0, 5, 10, 20, 40, 80, 160)
"""A lost server is asked after each of these, which gives whoever runs it five minutes to restart it."""
_RESTARTS = 3
_START_S = 600
_START_POLL_S = 0.5


class CarlaSlot(WorkerSlot):
    """A server that was running already."""

    kind, keeps_state = "CARLA server", True
    timeout_s = 1800.0
    """It covers loading a map and warming up. The client's own time-out notices most hangs far sooner."""

    def __init__(self, world: CarlaWorld, cluster: Cluster | None = None) -> None:
        super().__init__(cluster=cluster)
        self.world, self.name = world, f"the CARLA server at {world.address}"
        self.is_lost = False

    def fit(self, job: Job) -> Job:
        return replace(super().fit(job), world=self.world)

    def run(self, function: str, job: Job, log: Path, on_report: OnJobProgress) -> Any:
        """Run the job, and fail it as soon as the server dies. The client would wait out its whole time-out."""
        done, since_s = 0.0, time.monotonic()

        def watch_server(report: JobProgress) -> None:
            nonlocal done, since_s
            on_report(report)
            if report.done > done or time.monotonic() - since_s > _STALL_S:
                # A clip whose last step is taken needs its server no more.
                if report.done == done < 1 and is_refused(self.world.address):
                    raise ServerError(f"{self.name} has died")
                done, since_s = report.done, time.monotonic()

        return super().run(function, job, log, watch_server)

    def explain(self, error: Exception) -> Exception:
        """Ask whether the server still answers, since the client often just aborts when its server dies."""
        if not isinstance(error, UnavailableError) and not self.world.answers():
            error = ServerError(f"{self.name} died or hung")
        self.is_lost = isinstance(error, UnavailableError)
        return error

    def recover(self, wait: Wait) -> None:
        """If the server was lost, give it a few minutes to come back."""
        for pause_s in _RETRY_PAUSES_S:
            if not self.is_lost or wait(pause_s):
                return
            self.is_lost = not self.world.answers()
        if self.is_lost:
            raise ServerError(f"{self.name} has not come back")


class LaunchedCarlaSlot(CarlaSlot):
    """A server that this run has started, and can therefore restart."""

    def __init__(self, world: CarlaWorld, process: ServerProcess, cluster: Cluster | None = None) -> None:
        super().__init__(world, cluster)
        self._process = process

    def wait_until_up(self, wait: Wait) -> None:
        """Raise ``ServerError``, with the server stopped, unless it begins to answer."""
        process, deadline_s = self._process, time.monotonic() + _START_S
        while process.is_alive() and time.monotonic() < deadline_s:
            with suppress(ServerError):
                self.world.probe()
                return
            if wait(_START_POLL_S):
                break
        how = f"does not answer after {_START_S} s" if process.is_alive() else "ended"
        raise ServerError(f"the CARLA server on GPU {process.gpu} {how}: {process.stop() or f'see {process.log}'}")

    def recover(self, wait: Wait) -> None:
        """Restart the server after any failure, since one that is short of GPU memory draws nonsense and stays up."""
        for _ in range(_RESTARTS):
            if wait(0):
                return
            self._process.restart()
            with suppress(SimgenError):
                self.wait_until_up(wait)
                self.is_lost = False
                return
        raise ServerError(f"{self.name} cannot be restarted (see {self._process.log})")
