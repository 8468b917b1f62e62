"""Run workers on a Ray cluster. Ray only finds a node; claims, retries and the disk budget stay with the runner."""

import logging
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simgen.child_process import POLL_S
from simgen.errors import InputError, SimgenError
from simgen.extras import require_extra
from simgen.files.paths import nearest_existing, work_folder
from simgen.runner.slot import DiskFullError, JobProgress, NodeLostError, StopRunError, is_disk_full
from simgen.runner.workers.process import Finished, Reports
from simgen.version import __version__

_NODE_LABEL = "ray.io/node-id"
_CONNECT_S = 5
_CHECK_S = 180
_CANCEL_S = 30
_REPORT_EVERY_S = 1.0
_NO_NODE_S = 600.0
"""How long a job waits when no node could take it. A machine restarts, or an autoscaler replaces it, in less."""
_LIST_NODES_EVERY_S = 5.0


@dataclass(frozen=True)
class Node:
    """A machine that can run workers."""

    id: str
    name: str
    cores: int
    memory_bytes: float
    resources: Mapping[str, float]
    """All that it offers, by Ray's names."""


class _UnfitNodeError(NodeLostError):
    """A node that joined after the run's first check cannot take part."""

    node_id: str


class Cluster:
    """A Ray cluster that this process has joined. ``nodes`` are those that could take a job when the run began."""

    def __init__(self, ray: Any) -> None:
        self._ray, self._folder = ray, Path()
        self._unfit: set[str] = set()
        self.require({}, [])
        if not self.nodes:
            raise InputError("--ray: no node of the cluster has a CPU to offer")

    def require(self, resources: Mapping[str, int], extras: Sequence[str]) -> None:
        """Give each task these of Ray's built-in resources, and use only nodes that have them and simgen's extras."""
        self._resources, self._extras = resources, extras
        self.nodes = self._usable_nodes()

    def check(self, folder: Path, files: list[Path]) -> None:
        """Raise ``InputError`` unless each node has this simgen, shares ``folder`` and sees ``files``."""
        ray, self._folder = self._ray, folder.absolute()
        # A node that sees this new file shares the folder, and does not merely have one of the same name.
        with tempfile.NamedTemporaryFile(prefix=".work-probe-", dir=nearest_existing(self._folder)) as probe:
            task = ray.remote(num_cpus=0, max_retries=0)(_node_fault)
            arguments = (Path(probe.name).parent, [Path(probe.name), *files], __version__, self._extras)
            asked = [task.options(label_selector={_NODE_LABEL: node.id}).remote(*arguments) for node in self.nodes]
            for node, answer in zip(self.nodes, asked, strict=True):
                try:
                    fault = ray.get(answer, timeout=_CHECK_S)
                except ray.exceptions.RayError as error:
                    fault = f"cannot run simgen ({_last_line(error)})"
                if fault:
                    raise InputError(f"--ray: node {node.name} {fault}")

    def own_node(self) -> Node | None:
        """Return the node that this process is on, if it is one of ``nodes``."""
        own_id = self._ray.get_runtime_context().get_node_id()
        return next((node for node in self.nodes if node.id == own_id), None)

    def run(self, task: Callable[[], Reports], cores: int, memory_bytes: float, node_id: str | None = None) -> Reports:
        """Call ``task`` on the given node or any, and pass on its reports. It waits while the nodes are busy."""
        ray, message = self._ray, JobProgress()
        selector = node_id or (self._unfit and f"!in({','.join(sorted(self._unfit))})")
        remote = ray.remote(
            max_retries=0,
            memory=int(memory_bytes),
            label_selector={_NODE_LABEL: selector} if selector else {},
            **{f"num_{name.lower()}s": count for name, count in {"CPU": cores, **self._resources}.items()},
        )
        shared = nearest_existing(work_folder(self._folder))  # A dry run has made no folder.
        stream = remote(_run_on_node).remote(task, shared, __version__, self._extras)
        listed_s = node_seen_s = time.monotonic()
        try:
            while isinstance(message, JobProgress):
                if ray.wait([stream], timeout=POLL_S)[0]:
                    message = self._unpack(ray.get(next(stream)))
                elif not message.where and time.monotonic() - listed_s >= _LIST_NODES_EVERY_S:
                    # Ray would keep a task that no node can take waiting for ever.
                    listed_s = time.monotonic()
                    if any(node.cores >= cores and node.memory_bytes >= memory_bytes for node in self._usable_nodes()):
                        node_seen_s = listed_s
                    elif listed_s - node_seen_s > _NO_NODE_S:
                        raise StopRunError("no Ray node is left that can take a clip")
                yield message
        except ray.exceptions.RayTaskError as error:
            raise SimgenError(_last_line(error)) from None
        except (ray.exceptions.RayError, StopIteration) as error:
            raise NodeLostError(f"its node {message.where} was lost ({type(error).__name__})") from None
        finally:
            if isinstance(message, JobProgress):
                ray.cancel(stream)
                # The worker must be gone before the runner removes its partial file and gives up its claim.
                with suppress(ray.exceptions.RayError):
                    ray.get(stream.completed(), timeout=_CANCEL_S)

    def _usable_nodes(self) -> list[Node]:
        return [
            Node(node["NodeID"], node["NodeManagerHostname"], int(offered["CPU"]), offered.get("memory", 0), offered)
            for node in self._ray.nodes()
            if node["Alive"] and node["NodeID"] not in self._unfit and (offered := node["Resources"])
            if all(offered.get(name, 0) >= count for name, count in {"CPU": 1, **self._resources}.items())
        ]

    def _unpack(self, message: JobProgress | Finished | SimgenError) -> Any:
        if isinstance(message, _UnfitNodeError):
            self._unfit.add(message.node_id)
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
    _check_listening(address)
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


def _check_listening(address: str) -> None:
    """Raise ``InputError`` at once if nothing listens at the address. Ray itself would try for minutes."""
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


def _node_fault(folder: Path, files: list[Path], version: str, extras: Sequence[str]) -> str | None:
    """On a node: say why it cannot take part, if so. The first of ``files`` stands for ``folder``."""
    if version != __version__:
        return f"has simgen {__version__}, not {version}"
    for extra in extras:
        try:
            require_extra(extra, "--ray")
        except InputError:
            return f"lacks simgen's extra {extra}"
    if missing := [file for file in files if not file.exists()]:
        return f"does not see {folder if missing[0] == files[0] else missing[0]}; all nodes must share it at that path"
    try:
        tempfile.NamedTemporaryFile(prefix=".work-probe-", dir=folder).close()
    except OSError as error:
        return None if is_disk_full(error) else f"cannot write to {folder} ({error.strerror})"
    return None


def _run_on_node(
    task: Callable[[], Reports], folder: Path, version: str, extras: Sequence[str]
) -> Iterator[JobProgress | Finished | SimgenError]:
    """On a node: run the task. Errors are sent as values, since Ray would wrap a raised one in a type of its own."""
    import ray

    if fault := _node_fault(folder, [folder], version, extras):
        unfit = _UnfitNodeError(f"node {socket.gethostname()} {fault}")
        unfit.node_id = ray.get_runtime_context().get_node_id()
        yield unfit
        return
    sent, sent_s = JobProgress(), 0.0
    try:
        with closing(task()) as reports:
            while isinstance(message := next(reports), JobProgress):
                # The first report says where the job runs, and the last has its measured cost.
                is_news = message.where != sent.where or (message.done == 1 and message != sent)
                if is_news or time.monotonic() - sent_s >= _REPORT_EVERY_S:
                    sent, sent_s = message, time.monotonic()
                    yield message
        yield message
    except SimgenError as error:
        yield error
    except OSError as error:
        yield DiskFullError() if is_disk_full(error) else SimgenError(error)
