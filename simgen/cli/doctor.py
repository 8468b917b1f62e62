"""``simgen doctor``. It imports little at first, so that it works when libraries are missing or broken."""

import platform
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from simgen.cli.run import Gpus, Launcher, OnDevice, Servers
from simgen.cli.shared import print_table
from simgen.errors import InputError, SimgenError
from simgen.formatting import size_text
from simgen.version import __version__

_MODULES = {"opencv-python-headless": "cv2", "pillow": "PIL", "pyyaml": "yaml"}
"""The libraries that are imported by another name than their package's."""
_OPTIONAL = {
    "carla": ("carla", "for .xodr maps; scripts/simgen installs it, or pip install '.[carla]' in a clone"),
    "numba-cuda": ("numba_cuda", "for --device cuda; scripts/simgen installs it, or pip install '.[cuda]' in a clone"),
    "v2e": ("v2ecore.emulator", "for sensor.model v2e-upstream only"),
}


def doctor(carla: Servers = None, carla_launch: Launcher = None, device: OnDevice = "cpu", gpus: Gpus = None) -> None:
    """Show what is installed and what this machine offers, or check a short clip from each CARLA server or GPU."""
    if carla or carla_launch or gpus or device != "cpu":
        from simgen.slots.options import open_pool
        from simgen.worlds.maps import flatten_names

        faults = []
        with open_pool(None, flatten_names(carla or []), carla_launch, flatten_names(gpus or []), None, device) as pool:
            for rows, fault in pool.diagnose():
                print_table(rows)
                faults += [fault] if fault else []
        if faults:
            raise SimgenError("; ".join(faults))
        return
    findings, broken = _installation()
    print_table(findings)
    if broken:
        raise SimgenError(f"cannot load {', '.join(broken)}; install simgen again")


def _installation() -> tuple[dict[str, str], list[str]]:
    """Return the rows of the report, and the required libraries that do not load."""
    from importlib import metadata  # Only now, since every command imports this module.

    findings = {"simgen": __version__, "Python": f"{platform.python_version()} on {platform.platform()}"}
    broken = []
    for requirement in metadata.requires("simgen") or []:
        if "extra ==" not in requirement:
            name = re.split(r"[^\w.-]", requirement)[0]
            fault = _fault(_MODULES.get(name, name.replace("-", "_")))
            findings[name] = fault or _version(name)
            broken += [name] if fault else []
    for name, (module, purpose) in _OPTIONAL.items():
        findings[name] = f"{_fault(module) or _version(name)} (optional: {purpose})"
    return findings | ({} if broken else _resources()), broken


def _fault(module: str) -> str | None:
    try:
        import_module(module)
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == module.partition(".")[0]
        return "not installed" if absent else f"does not load: {' '.join(str(error).split())}"
    return None


def _version(name: str) -> str:
    from importlib import metadata

    return next((found.version for found in metadata.distributions(name=name)), "importable")


def _resources() -> dict[str, str]:
    from simgen import machine
    from simgen.files.paths import cache_folder

    return {
        "cores": str(machine.cores()),
        "memory": size_text(machine.memory_bytes()),
        "disk": f"{size_text(machine.usable_disk_bytes(Path()))} available in {Path.cwd()}",
        "cache": str(cache_folder()),
    } | ({"GPUs": _gpus()} if find_spec("numba_cuda") else {})


def _gpus() -> str:
    from simgen.compute.gpu_listing import visible_gpus

    try:
        return f"{', '.join(map(str, visible_gpus()))}; `simgen doctor --device cuda` checks them"
    except InputError as error:
        return str(error)
