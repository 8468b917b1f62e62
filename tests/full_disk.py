"""A stand-in for a full disk."""

import resource
from contextlib import contextmanager


@contextmanager
def file_size_limit(limit_bytes):
    """In the block, a write past this size fails in this process. Use ``capsys``, since pytest captures to a file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
