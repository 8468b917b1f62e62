"""Where this machine's own lock files lie. A data set or a home folder may be on NFS with no lock service."""

import os
import tempfile
from pathlib import Path


def local_lock_path(name: str) -> Path:
    """In the temporary folder, and the user's own."""
    return Path(tempfile.gettempdir(), f"simgen-{os.getuid()}-{name}.lock")
