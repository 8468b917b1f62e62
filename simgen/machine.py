"""Measure this machine's cores, memory and free disk space."""

import shutil
from contextlib import suppress
from pathlib import Path

import joblib
import psutil

from simgen.files.paths import nearest_existing

# The memory limit under cgroups v2 and v1.
_CONTAINER_MEMORY_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SPARED_DISK_SHARE = 0.02
_MAX_SPARED_BYTES = 1_000_000_000


def cores() -> int:
    """Count the cores that this process may use, within its affinity and a container's quota."""
    return joblib.cpu_count()


def memory_bytes() -> int:
    """Return the installed memory, or a container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    for name in _CONTAINER_MEMORY_FILES:
        with suppress(OSError, ValueError):  # The file is absent, or says "max".
            limits.append(int(Path(name).read_text()))
    return min(limits)


def usable_disk_bytes(folder: Path) -> int:
    """Return the free space where ``folder`` is or will be, less a share for other programs. It may be negative."""
    usage = shutil.disk_usage(nearest_existing(folder))
    return usage.free - min(round(usage.total * _SPARED_DISK_SHARE), _MAX_SPARED_BYTES)
