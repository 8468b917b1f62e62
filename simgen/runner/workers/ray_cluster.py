"""Making clips on a Ray cluster. Ray only finds a node; claims, retries and the disk stay with the run."""

import logging
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from simgen.errors import InputError, SimgenError
from simgen.extras import require_extra
from simgen.runner.machine import nearest_existing
from simgen.runner.workers.process import (
    WATCH_EVERY_S,
    DiskFullError,
    Order,
    Report,
    Reports,
    is_disk_full,
    run_in_process,
    run_trial,
)
from simgen.version import __version__

_NODE_LABEL = "ray.io/node-id"
_CONNECT_S = 5
_CHECK_S = 180
_CANCEL_S = 30
_REPORT_EVERY_S = 1.0
_NO_NODE_S = 600.0
"""How long a clip waits when no node could take it. A machine restarts, or an autoscaler replaces it, in less."""
_LOOK_EVERY_S = 5.0


class NodeLostError(SimgenError):
    """The node failed, and not the clip."""


class NoNodeError(SimgenError):
    """No node is left that could take a clip, and none has come."""


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    cores: int
    memory_bytes: float
    gpus: int


@dataclass(frozen=True)
class _SelfCheck:
    """What a task runs first, unless its GPU has passed."""

    trial: bytes
    passed: frozenset[str]


@dataclass(frozen=True)
class _Unfit:
    """What a node that joined late sends in place of reports, if it cannot take part."""

    node_id: str
    why: str


class Cluster:
    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self._unfit: set[str] = set()
        self._gpus_a_task = 0
        self._passed: set[str] = set()
        """The places whose GPU has passed its self-check, and has failed no clip since."""
        self.nodes = self._usable_nodes()
        """Those that could take a clip when the run began."""
        if not self.nodes:
            raise InputError("--ray: no node of the cluster has a CPU to offer")

    def keep_to_gpus(self) -> None:
        """From now on each task takes a GPU, and nodes without one are passed over."""
        self._gpus_a_task = 1
        self.nodes = self._usable_nodes()
        if not self.nodes:
            raise InputError("--device cuda: no node of the Ray cluster has both a GPU and a CPU to offer")

    def check(self, folder: Path, files: list[Path]) -> None:
        """Raise ``InputError`` unless each node has this simgen, shares ``folder`` and sees ``files``."""
        ray = self._ray
        with tempfile.NamedTemporaryFile(prefix=".work-probe-", dir=nearest_existing(folder.absolute())) as probe:
            task = ray.remote(num_cpus=0, max_retries=0)(_fault_here)
            arguments = (Path(probe.name).parent, [Path(probe.name), *files], __version__, bool(self._gpus_a_task))
            asked = [task.options(label_selector={_NODE_LABEL: node.id}).remote(*arguments) for node in self.nodes]
            for node, answer in zip(self.nodes, asked, strict=True):
                try:
                    fault = ray.get(answer, timeout=_CHECK_S)
                except ray.exceptions.RayError as error:
                    fault = f"cannot run simgen ({_last_line(error)})"
                if fault:
                    raise InputError(f"--ray: node {node.name} {fault}")

    def own_node(self) -> str:
        return self._ray.get_runtime_context().get_node_id()

    def run(
        self, order: Order, *, cores: int, memory_bytes: float, node_id: str | None = None, trial: bytes | None = None
    ) -> Reports:
        """As ``run_in_process``, on the given node or any. It waits for as long as those that could are busy.

        Ray picks the GPU, so each runs ``trial`` before its first clip.
        """
        ray, report = self._ray, Report()
        check = _SelfCheck(trial, frozenset(self._passed)) if trial else None
        place = node_id or (self._unfit and f"!in({','.join(sorted(self._unfit))})")
        needs = {
            "num_cpus": cores,
            "num_gpus": self._gpus_a_task,
            "memory": int(memory_bytes),
            "label_selector": {_NODE_LABEL: place} if place else {},
        }
        stream = ray.remote(max_retries=0, **needs)(_run_here).remote(order, __version__, check)
        looked_s = hopeful_s = time.monotonic()
        try:
            while report.events is None:
                if ray.wait([stream], timeout=WATCH_EVERY_S)[0]:
                    report = self._unpack(ray.get(next(stream)))
                elif not report.where and time.monotonic() - looked_s >= _LOOK_EVERY_S:
                    looked_s = time.monotonic()
                    if any(node.cores >= cores and node.memory_bytes >= memory_bytes for node in self._usable_nodes()):
                        hopeful_s = looked_s
                    elif looked_s - hopeful_s > _NO_NODE_S:
                        raise NoNodeError
                yield report
        except (ray.exceptions.RayError, StopIteration) as error:
            if isinstance(error, ray.exceptions.RayTaskError):
                raise SimgenError(_last_line(error)) from None
            raise NodeLostError(f"its node {report.where} was lost ({type(error).__name__})") from None
        finally:
            if report.events is not None:
                self._passed.add(report.where)
            else:
                self._passed.discard(report.where)
                ray.cancel(stream)
                with suppress(ray.exceptions.RayError):
                    ray.get(stream.completed(), timeout=_CANCEL_S)

    def _usable_nodes(self) -> list[Node]:
        nodes = [
            Node(
                node["NodeID"],
                node["NodeManagerHostname"],
                int(has.get("CPU", 0)),
                has.get("memory", 0),
                int(has.get("GPU", 0)),
            )
            for node in self._ray.nodes()
            if node["Alive"] and (has := node["Resources"])
        ]
        return [node for node in nodes if node.id not in self._unfit and node.cores and node.gpus >= self._gpus_a_task]

    def _unpack(self, message: Report | SimgenError | _Unfit) -> Report:
        if isinstance(message, _Unfit):
            self._unfit.add(message.node_id)
            raise NodeLostError(message.why)
        if isinstance(message, SimgenError):
            raise message
        return message


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Join a running cluster, and never start one. A script that has joined one already stays in it."""
    require_extra("cluster", "--ray")
    import ray

    if ray.is_initialized():
        yield Cluster(ray)
        return
    _knock(address)
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise InputError(f"--ray: cannot join {address}: {' '.join(str(error).split())}") from None
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler would skip the clean stop.
        yield Cluster(ray)
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Ray itself would try for minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(
            f"--ray cannot be {address!r}: must be the head's HOST:PORT or auto, from a node of the cluster"
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_S).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"--ray: no cluster answers at {address} ({error})") from None


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]


def _fault_here(folder: Path, files: list[Path], version: str, on_gpu: bool) -> str | None:
    """On a node: why it cannot take part. The first file shows that the folder is the same and not a namesake."""
    if version != __version__:
        return f"has simgen {__version__}, not {version}"
    if on_gpu and not find_spec("numba_cuda"):
        return "lacks simgen's extra cuda"
    if missing := [file for file in files if not file.exists()]:
        return f"does not see {folder if missing[0] == files[0] else missing[0]}; all nodes must share it at that path"
    try:
        tempfile.NamedTemporaryFile(prefix=".work-probe-", dir=folder).close()
    except OSError as error:
        return None if is_disk_full(error) else f"cannot write to {folder} ({error.strerror})"
    return None


def _run_on_gpu(order: Order, check: _SelfCheck) -> Reports:
    import ray

    order = replace(order, gpu=",".join(map(str, ray.get_gpu_ids())))
    if order.place not in check.passed:
        yield from run_trial(replace(order, job=check.trial), order.place)
    yield from run_in_process(order)


def _run_here(order: Order, version: str, check: _SelfCheck | None) -> Iterator[Report | SimgenError | _Unfit]:
    """On a node. Errors are sent as values, which keeps their types and their one line."""
    import ray

    work = order.log.parent.parent
    if fault := _fault_here(work, [work], version, bool(check)):
        yield _Unfit(ray.get_runtime_context().get_node_id(), f"node {socket.gethostname()} {fault}")
        return
    due_s = 0.0
    try:
        with closing(_run_on_gpu(order, check) if check else run_in_process(order)) as reports:
            for report in reports:
                if report.events is not None or time.monotonic() >= due_s:
                    due_s = time.monotonic() + _REPORT_EVERY_S
                    yield report
    except (SimgenError, OSError) as error:
        yield (
            DiskFullError() if is_disk_full(error) else error if isinstance(error, SimgenError) else SimgenError(error)
        )
