"""Check for the optional dependencies (pip's "extras") that only some commands need, and say how to install them."""

import json
import os
import platform
import shlex
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from simgen.errors import InputError

_MODULES = {
    "carla": ("carla",),
    "cluster": ("ray",),
    "cuda": ("numba_cuda",),
    "publish": ("huggingface_hub",),
    "recordings": ("rosbags",),
    "train": ("torch", "accelerate", "diffusers", "einops", "safetensors", "tensorboard"),
}


class MissingExtraError(InputError):
    extra: str


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise ``InputError`` with the command that installs ``extra``, unless its ``modules`` (or all) are there."""
    missing = [name for name in modules or _MODULES[extra] if find_spec(name) is None]
    if "carla" in missing and not _carla_has_a_wheel():
        raise InputError(f"{purpose} needs carla, which exists only for Python 3.11 and 3.12 on x86-64")
    if missing and extra == "cuda" and sys.platform != "linux":
        raise InputError(f"{purpose} needs Linux and an NVIDIA GPU")
    if missing:
        error = MissingExtraError(f"{purpose} needs {missing[0]}; install it with: {install_command(extra)}")
        error.extra = extra
        raise error


def restart_with(extra: str, arguments: Sequence[str]) -> None:
    """If ``scripts/simgen`` started us, have it install ``extra`` and run the command again, once."""
    launcher, tried = os.environ.get("SIMGEN_LAUNCHER"), os.environ.get("SIMGEN_EXTRAS", "").split()
    if launcher and extra not in tried:
        sys.stdout.flush()
        os.execve(launcher, [launcher, *arguments], os.environ | {"SIMGEN_EXTRAS": " ".join([*tried, extra])})


def _carla_has_a_wheel() -> bool:
    return sys.version_info < (3, 13) and (sys.platform, platform.machine()) in (
        ("linux", "x86_64"),
        ("win32", "AMD64"),
    )


def install_command(extra: str) -> str:
    """Return a pip command that installs from where simgen came from. On PyPI, "simgen" may be someone else's."""
    pip, clone = [sys.executable, "-m", "pip", "install"], Path(__file__).parents[1]
    if (clone / "pyproject.toml").is_file():
        return shlex.join([*pip, "--editable", f"{clone}[{extra}]"])
    from importlib.metadata import distribution  # Only now, since every command imports this module.

    origin = json.loads(distribution("simgen").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f"{shlex.join([*pip, f'.[{extra}]'])} (in a clone of simgen)"
    url, repository = origin["url"], origin.get("vcs_info")
    source = f"{repository['vcs']}+{url}@{repository['commit_id']}" if repository else url
    return shlex.join([*pip, f"simgen[{extra}] @ {source}"])
