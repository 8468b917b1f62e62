"""CARLA servers that a run starts on this machine, one a GPU."""

import json
import os
import re
import signal
import socket
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from simgen.errors import InputError
from simgen.files.paths import expanded
from simgen.runner.workers.process import python_command, python_environment

PORTS_A_SERVER = 3
_LAUNCHER = "CarlaUE4.sh"
_ENGINE = "CarlaUE4/Binaries"
_GRACE_S = 10
_LISTING_S = 120


@dataclass(frozen=True)
class Launch:
    """A keeper's duty. The server joins the keeper's process group, and when either ends, the whole group does."""

    program: Path
    gpu: int
    """As ``--gpus`` names it."""
    adapter: int
    """As Unreal does."""
    port: int
    log: Path

    def __enter__(self) -> None:
        options = ["-RenderOffScreen", "-nosound", "-quality-level=Epic"]
        command = [str(self.program), *options, f"-carla-rpc-port={self.port}", f"-graphicsadapter={self.adapter}"]
        with self.log.open("ab") as log:
            server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        threading.Thread(target=self._end_with, args=(server,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        members = psutil.Process().children(recursive=True)
        os.killpg(os.getpid(), signal.SIGTERM)
        for member in psutil.wait_procs(members, _GRACE_S)[1]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        os.killpg(os.getpid(), signal.SIGKILL)

    def _end_with(self, server: subprocess.Popen[bytes]) -> None:
        server.wait()
        self.__exit__()


def find_program(path: str | os.PathLike[str]) -> Path:
    """From CARLA's folder, its start script, or a script of the user's that takes the same options."""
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
    """Each GPU's number for ``-graphicsadapter``.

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
    """A user's script may start the server in a container, as another user and with other GPUs."""
    script = program.resolve()
    return script.name == _LAUNCHER and (script.parent / _ENGINE).is_dir()


def _listed_adapters() -> list[int | None]:
    """By another process, since a broken driver can crash or hang the one that loads it."""
    command = python_command("simgen.slots.carla.vulkan")
    try:
        ended = subprocess.run(command, env=python_environment(), capture_output=True, text=True, timeout=_LISTING_S)
    except subprocess.TimeoutExpired:
        raise InputError(f"--carla-launch: the GPUs' driver has not answered for {_LISTING_S} s") from None
    if ended.returncode:
        last_words = ended.stderr.strip().rpartition("\n")[2] or f"status {ended.returncode}"
        raise InputError(f"--carla-launch: CARLA needs Vulkan, which does not work here ({last_words})")
    return json.loads(ended.stdout.splitlines()[-1])


def parse_gpus(names: Sequence[str]) -> list[int]:
    if not all(re.fullmatch(r"[0-9]{1,3}", name) for name in names):
        raise InputError(f"--gpus cannot be {','.join(names)!r}: must be GPU numbers, such as 0,1")
    if len(set(gpus := list(map(int, names)))) < len(gpus):
        raise InputError(f"--gpus cannot be {','.join(names)!r}: name each GPU once")
    return gpus


def ports_are_free(first: int, count: int) -> bool:
    try:
        for port in range(first, first + count):
            socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
