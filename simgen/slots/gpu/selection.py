"""The GPUs of a run. They are listed by another process, so that the one that supervises never loads CUDA."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from inspect import signature

from simgen.errors import InputError
from simgen.extras import require_extra
from simgen.runner.workers.process import python_command, python_environment
from simgen.slots.carla.launcher import parse_gpus
from simgen.worlds.interface import World

SIMULATOR = "Numba's CUDA simulator"

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_LISTING_S = 120


@dataclass(frozen=True)
class Gpu:
    number: int
    """Among the visible ones."""
    name: str
    selector: str
    """The ``CUDA_VISIBLE_DEVICES`` that shows a process this one alone."""

    def __str__(self) -> str:
        return f"GPU {self.number} ({self.name})"


def check_world(world: World) -> None:
    if "device" not in signature(world.open).parameters:
        raise InputError(f"--device cuda: the world {world.name} has no GPU path, since its open() takes no device")


def choose_gpus(numbers: Sequence[str] = ()) -> list[Gpu]:
    """Those that ``--gpus`` names, or all that are visible. Raises ``InputError`` rather than give none."""
    wanted = parse_gpus(numbers)
    require_extra("cuda", "--device cuda")
    try:
        visible = visible_gpus()
    except InputError as error:
        raise InputError(f"--device cuda: {error}; --device cpu needs none") from None
    if absent := [number for number in wanted if number >= len(visible)]:
        within = f" They count from 0 within {_VISIBLE}={os.environ[_VISIBLE]}" if _VISIBLE in os.environ else ""
        raise InputError(f"--gpus: there is no GPU {absent[0]}, only {', '.join(map(str, visible))}.{within}")
    return [visible[number] for number in wanted] or visible


def visible_gpus() -> list[Gpu]:
    """At least one. Raises ``InputError`` with the reason if there is none."""
    names, fault = _listing()
    setting = os.environ.get(_VISIBLE)
    if not names:
        raise InputError(f"no GPU can be used{'' if setting is None else f' with {_VISIBLE}={setting!r}'} ({fault})")
    selectors = [part.strip() for part in setting.split(",")] if setting else list(map(str, range(len(names))))
    return [Gpu(number, *pair) for number, pair in enumerate(zip(names, selectors, strict=False))]


def _listing() -> tuple[list[str], str]:
    """The GPUs' names, and why there may be none."""
    command = python_command("simgen.compute.gpu_listing")
    try:
        ended = subprocess.run(command, env=python_environment(), capture_output=True, text=True, timeout=_LISTING_S)
    except subprocess.TimeoutExpired:
        return [], f"NVIDIA's driver has not answered for {_LISTING_S} s"
    if ended.returncode:
        last_words = ended.stderr.strip().rpartition("\n")[2]
        return [], f"numba-cuda failed: {last_words or f'status {ended.returncode}'}"
    names, fault = json.loads(ended.stdout.splitlines()[-1])
    return names, fault
