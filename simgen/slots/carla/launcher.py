"""Start and stop CARLA servers on this machine, one on each GPU."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from simgen.child_process import ChildCrashError, ChildProcess, ChildTimeoutError, run_in_subprocess, wait_for_release
from simgen.errors import InputError, SimgenError
from simgen.files.paths import expanded

PORTS_PER_SERVER = 3
"""A server also listens on the two ports after the one that it is given."""
_LAUNCHER = "CarlaUE4.sh"
_ENGINE = "CarlaUE4/Binaries"
_GRACE_S = 10
_LISTING_S = 120


class ServerProcess:
    """A server that starts at once. A monitor process holds it, and stops it even if the run ends by ``kill -9``.

    ``gpu`` is its GPU's number for ``--gpus``, and ``adapter`` the same GPU's number for Unreal.
    """

    def __init__(self, program: Path, gpu: int, adapter: int, port: int, log: Path) -> None:
        self.gpu, self.log = gpu, log
        options = ["-RenderOffScreen", "-nosound", "-quality-level=Epic"]
        self._command = [str(program), *options, f"-carla-rpc-port={port}", f"-graphicsadapter={adapter}"]
        log.write_bytes(b"")
        self._monitor = self._start()

    def is_alive(self) -> bool:
        return self._monitor.is_alive()

    def restart(self) -> None:
        self.stop()
        self._monitor = self._start()

    def stop(self) -> str:
        """Stop the server and wait for that. Returns why it could not be started, or else an empty string."""
        try:
            with suppress(ChildCrashError):  # The monitor's last act is to kill its own process group.
                self._monitor.release()
        except SimgenError as error:
            return str(error)
        return ""

    def _start(self) -> ChildProcess:
        return ChildProcess(f"{__name__}:monitor_server", self._command, self.log, outlives_parent=True)


def monitor_server(command: list[str], log: Path) -> None:
    """In the monitor process: start the server in this process group, and end the group when it or the run ends."""
    try:
        with log.open("ab") as output:
            server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    except OSError as error:
        raise SimgenError(str(error)) from None

    def end_with_server() -> None:
        server.wait()
        _end_process_group()

    threading.Thread(target=end_with_server, daemon=True).start()
    wait_for_release()
    _end_process_group()


def _end_process_group() -> None:
    """Ask all to end, and then kill what is left. CARLA's script does not pass signals on to its engine."""
    descendants = psutil.Process().children(recursive=True)
    os.killpg(os.getpid(), signal.SIGTERM)
    for process in psutil.wait_procs(descendants, _GRACE_S)[1]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    os.killpg(os.getpid(), signal.SIGKILL)


def find_program(path: str | os.PathLike[str]) -> Path:
    """Return the script to run, given CARLA's folder, its start script, or a user's script with the same options."""
    program = expanded(path).absolute()
    program = program / _LAUNCHER if program.is_dir() else program
    if not program.is_file():
        raise InputError(f"--carla-launch: {program} does not exist; name CARLA's folder or its {_LAUNCHER}")
    if not os.access(program, os.X_OK):
        raise InputError(f"--carla-launch: {program} is not executable")
    if _is_carlas_own(program) and os.geteuid() == 0:
        raise InputError("--carla-launch: CARLA's engine refuses to run as root; run simgen as another user")
    return program


def graphics_adapters(program: Path, gpus: Sequence[int]) -> list[int]:
    """Return each GPU's number for ``-graphicsadapter``.

    Unreal counts all of Vulkan's devices, software ones too, and ignores ``CUDA_VISIBLE_DEVICES``. Given a number
    that is too high, it takes the first.
    """
    if not _is_carlas_own(program):
        return list(gpus)
    adapters = _listed_adapters()
    for gpu in gpus:
        if gpu >= len(adapters):
            raise InputError(f"--gpus: there is no GPU {gpu}; {len(adapters)} can be used here, counting from 0")
        if adapters[gpu] is None:
            raise InputError(f"--carla-launch: GPU {gpu} has no Vulkan driver, which CARLA needs")
    return [adapter for gpu in gpus if (adapter := adapters[gpu]) is not None]


def _is_carlas_own(program: Path) -> bool:
    """Tell CARLA's script from a user's, which may start the server in a container, as another user, on other GPUs."""
    script = program.resolve()
    return script.name == _LAUNCHER and (script.parent / _ENGINE).is_dir()


def _listed_adapters() -> list[int | None]:
    """Ask Vulkan from a child process, since a broken driver can crash or hang whatever loads it."""
    try:
        return run_in_subprocess("simgen.slots.carla.vulkan:list_adapters", timeout_s=_LISTING_S)
    except ChildTimeoutError:
        raise InputError(f"--carla-launch: the GPUs' driver has not answered for {_LISTING_S} s") from None
    except ChildCrashError as error:
        raise InputError(f"--carla-launch: CARLA needs Vulkan, which does not work here ({error})") from None
