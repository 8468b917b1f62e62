"""A fixture for a file system that has no locks."""

import errno
import fcntl
import os

import pytest


@pytest.fixture
def no_lock_service(tmp_path, monkeypatch):
    """``tmp_path`` answers as NFS does without one."""
    real = fcntl.flock

    def flock(descriptor, operation):
        if any(os.path.samestat(os.fstat(descriptor), path.stat()) for path in tmp_path.rglob("*")):
            raise OSError(errno.ENOLCK, "No locks available")
        real(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", flock)
