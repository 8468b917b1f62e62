"""Slots whose worker sees one GPU. A GPU passes the self-check before its first job, and after a failed one."""

import pickle
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from simgen.compute.gpu_listing import VISIBLE_DEVICES, Gpu
from simgen.errors import SimgenError
from simgen.files.paths import cache_folder
from simgen.runner.job import Job
from simgen.runner.slot import (
    DiskFullError,
    JobCancelledError,
    JobProgress,
    OnJobProgress,
    StopRunError,
    Wait,
    cancel_when,
)
from simgen.runner.workers.process import Reports, WorkerCall, run_worker
from simgen.runner.workers.ray_cluster import Cluster
from simgen.runner.workers.worker_slot import WorkerSlot

MEMORY_FACTOR = 2
"""The self-check holds the clip twice, and CUDA has libraries of its own."""

_SELF_CHECK = "simgen.slots.gpu.self_check:compare_devices"
_FREE_AT_ONCE = {"NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT": "0"}
"""numba would keep up to a fifth of the GPU in outgrown buffers, which the other workers on it need."""
_OUT_OF_MEMORY = "CUDA_ERROR_OUT_OF_MEMORY"


class SelfCheckError(StopRunError):
    """A GPU has failed its self-check."""


class GpuSlot(WorkerSlot):
    """A GPU of this machine, which other slots may share."""

    kind = "GPU"
    checked_job: Job
    """What ``recover`` checks the GPU with. The pool sets it, since it checks only one slot of each GPU."""

    def __init__(self, gpu: Gpu, threads: int) -> None:
        super().__init__(threads)
        self.gpu, self.name = gpu, str(gpu)

    def fit(self, job: Job) -> Job:
        return replace(super().fit(job), device="cuda")

    def task(self, call: WorkerCall) -> Callable[[], Reports]:
        return partial(_run_on_gpu, call, self.gpu.selector)

    def check(self, job: Job, on_report: OnJobProgress) -> None:
        """Raise ``SelfCheckError`` unless a few steps of the job's clip come out as they do on the CPU."""
        log = cache_folder() / "self-checks" / f"{socket.gethostname()}-gpu{self.gpu.number}.log"
        try:
            with _as_self_check(self.name, log):
                self.run(_SELF_CHECK, job, log, on_report)
        except DiskFullError:
            raise DiskFullError(
                f"{cache_folder()}: no room for kernels; free some space, or set SIMGEN_CACHE"
            ) from None

    def recover(self, wait: Wait) -> None:
        """Check the GPU again. A broken one would fail job after job, faster than the others could make them."""
        with suppress(JobCancelledError):
            self.check(self.checked_job, cancel_when(lambda: wait(0)))


class RayGpuSlot(WorkerSlot):
    """Whichever GPU Ray picks for each job. The node runs the self-check first, unless that GPU is in ``passed``.

    ``passed`` is shared by the run's slots, and names the GPUs as their reports' ``where`` does.
    """

    kind, memory_factor = "GPU", MEMORY_FACTOR

    def __init__(self, threads: int, cluster: Cluster, passed: set[str]) -> None:
        super().__init__(threads, cluster)
        self._passed = passed
        self._checked_job: bytes | None = None

    def fit(self, job: Job) -> Job:
        return replace(super().fit(job), device="cuda")

    def task(self, call: WorkerCall) -> Callable[[], Reports]:
        check = replace(call, function=_SELF_CHECK, job=self._checked_job or call.job)
        return partial(_check_and_run, check, call, frozenset(self._passed))

    def check(self, job: Job, on_report: OnJobProgress) -> None:
        """Only note the job to check with, since no GPU has been picked yet."""
        self._checked_job = pickle.dumps(self.fit(job))

    def run(self, function: str, job: Job, log: Path, on_report: OnJobProgress) -> Any:
        where = ""

        def note_where(report: JobProgress) -> None:
            nonlocal where
            where = report.where
            on_report(report)

        try:
            result = super().run(function, job, log, note_where)
        except Exception:
            self._passed.discard(where)
            raise
        self._passed.add(where)
        return result


def _run_on_gpu(call: WorkerCall, selector: str) -> Reports:
    try:
        yield from run_worker(call, {VISIBLE_DEVICES: selector, **_FREE_AT_ONCE}, _where(selector))
    except SimgenError as error:
        if _OUT_OF_MEMORY not in str(error):
            raise
        raise SimgenError(
            "the GPU ran out of memory; end other programs on it, give fewer --workers, or reduce rig.rows, rig.cols, "
            "rig.width or rig.height"
        ) from None


def _check_and_run(check: WorkerCall, call: WorkerCall, passed: frozenset[str]) -> Reports:
    """On a Ray node: make the call on the task's GPU, after the self-check if that is due."""
    import ray

    selector = ",".join(map(str, ray.get_gpu_ids()))
    if _where(selector) not in passed:
        with _as_self_check(_where(selector), check.log), closing(_run_on_gpu(check, selector)) as reports:
            yield from (JobProgress() for _ in reports)  # The check's progress is not the job's.
    yield from _run_on_gpu(call, selector)


@contextmanager
def _as_self_check(gpu_name: str, log: Path) -> Iterator[None]:
    """Blame the GPU for any failure in the block, except a full disk."""
    try:
        yield
    except DiskFullError:
        raise
    except SimgenError as error:
        raise SelfCheckError(f"{gpu_name} failed its self-check: {error} (see {log})") from None


def _where(selector: str) -> str:
    return f"{socket.gethostname()} GPU {selector}"
