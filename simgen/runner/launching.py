"""CARLA servers that a run starts on this machine, one a GPU."""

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
from simgen.paths import expanded

PORTS_A_SERVER = 3
_LAUNCHER = "CarlaUE4.sh"
_GRACE_S = 10


@dataclass(frozen=True)
class Launch:
    """A keeper's duty. The server joins the keeper's process group, and when either ends, the whole group does."""

    program: Path
    gpu: int
    port: int
    log: Path

    def __enter__(self) -> None:
        options = ["-RenderOffScreen", "-nosound", "-quality-level=Epic"]
        command = [str(self.program), *options, f"-carla-rpc-port={self.port}", f"-graphicsadapter={self.gpu}"]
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
    return program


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
