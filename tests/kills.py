"""A stand-in for a kill, and a way to compare what commands leave."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@contextmanager
def killed(out, before):
    """Leave ``out`` as a kill would, just before the block's command renames a temporary to a name like ``before``."""
    replace, copy = Path.replace, out.with_name(f"{out.name} when killed")

    def copying(path, target):
        if Path(target).match(before) and not copy.exists():
            shutil.copytree(out, copy, ignore=shutil.ignore_patterns("*.lease"))
        return replace(path, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        yield
    shutil.rmtree(out)
    copy.rename(out)
    assert list(out.rglob(".*.tmp")) or list(out.glob(".work/*/*"))
