"""What this machine has to give: cores, memory and disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import joblib
import psutil

_CONTAINER_MEMORY_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SPARED_DISK_SHARE = 0.02
_MOST_SPARED_BYTES = 1_000_000_000


def cores() -> int:
    """The cores that this process may use, within its affinity and a container's quota."""
    return joblib.cpu_count()


def memory_bytes() -> int:
    limits = [psutil.virtual_memory().total]
    for name in _CONTAINER_MEMORY_FILES:
        with suppress(OSError, ValueError):  # The file is absent, or says "max".
            limits.append(int(Path(name).read_text()))
    return min(limits)


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))


def usable_disk_bytes(folder: Path) -> int:
    """Free space where ``folder`` is or will be, less a share that is left to everything else. It may be negative."""
    usage = shutil.disk_usage(nearest_existing(folder))
    return usage.free - min(round(usage.total * _SPARED_DISK_SHARE), _MOST_SPARED_BYTES)
