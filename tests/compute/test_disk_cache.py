import os
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from simgen.compute import disk_cache
from simgen.compute.disk_cache import cached
from simgen.errors import InputError
from tests.full_disk import file_size_limit

code_hash = disk_cache._code_hash.__wrapped__


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))
    monkeypatch.delenv("SIMGEN_CACHE_GB", raising=False)
    monkeypatch.setattr(disk_cache, "_code_hash", lambda: b"code")
    monkeypatch.setattr(disk_cache, "_bytes_until_look", 0)
    monkeypatch.setattr(disk_cache, "_LEAST_FREE_BYTES", 0)
    return tmp_path / f"maps-{os.getuid()}"


def is_kept(key):
    """Whether the key's value is there. If not, it is added."""
    built = []
    value = cached(key, lambda: built.append(1) or (key, np.arange(1000)))
    assert value[0] == key and np.array_equal(value[1], np.arange(1000))
    return not built


def test_arrays_come_back_equal_aligned_and_writable():
    arrays = [
        np.arange(3, dtype="u1"),
        np.eye(3),
        np.eye(4)[::2],
        np.empty((0, 4)),
        np.ones(2, "f4,i4"),
        np.ones((2, 3)).T,
    ]
    cached("arrays", lambda: arrays)
    for given, read in zip(arrays, cached("arrays", list), strict=True):
        assert read is not given and np.array_equal(read, given) and read.dtype == given.dtype
        assert read.flags.aligned and read.flags.writeable


def test_a_key_counts_by_its_value_and_with_the_code(monkeypatch):
    word = "a word"
    assert [is_kept(key) for key in ((word, word), (word, word.upper().lower()), (word, 1))] == [False, True, False]
    monkeypatch.setattr(disk_cache, "_code_hash", lambda: b"other code")
    assert not is_kept((word, 1))


def test_the_code_hash_follows_every_source_and_refuses_one_that_changed_after_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "_PACKAGE", tmp_path)
    (path := tmp_path / "deep" / "module.py").parent.mkdir()

    def hash_with(text, changed_s):
        path.write_text(text)
        os.utime(path, (changed_s, changed_s))
        return code_hash()

    assert hash_with("a = 1", 1) == hash_with("a = 1", 2) != hash_with("a = 2", 2)
    assert hash_with("a = 1", time.time() + 5) is None


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_file_is_built_again_and_replaced(folder, seed):
    is_kept("key")
    (path,), rng = folder.iterdir(), np.random.default_rng(seed)
    data = bytearray(path.read_bytes())
    data[rng.integers(len(data))] ^= 1 << int(rng.integers(8))
    path.write_bytes(data[: (0, 10, len(data) // 2, len(data))[min(seed, 3)]])
    assert [is_kept("key"), is_kept("key")] == [False, True]


def test_a_file_under_another_ones_name_is_not_used(folder):
    is_kept("first"), is_kept("second")
    one, other = folder.iterdir()
    data = one.read_bytes()
    one.write_bytes(other.read_bytes()), other.write_bytes(data)
    assert not is_kept("first") and not is_kept("second")


@pytest.mark.parametrize("opened", ["folder", "file", "owner", "link"])
def test_nothing_is_unpickled_from_where_others_can_write(folder, monkeypatch, opened):
    is_kept("key")
    if opened == "owner":
        other = os.getuid() + 1
        folder.rename(folder.with_name(f"maps-{other}"))
        monkeypatch.setattr(os, "getuid", lambda: other)
    elif opened == "link":
        folder.symlink_to(folder.rename(folder.with_name("elsewhere")))
    else:
        (folder if opened == "folder" else next(folder.iterdir())).chmod(0o770)
    assert not is_kept("key")


def test_a_full_disk_costs_only_time_and_leaves_no_file(folder, monkeypatch):
    with file_size_limit(100):
        assert not is_kept("key")
    monkeypatch.setattr(os, "fstatvfs", lambda _: SimpleNamespace(f_bavail=1, f_frsize=4096))
    assert not is_kept("key") and not list(folder.iterdir())


def test_the_limit_drops_what_was_used_longest_ago_and_what_killed_writers_left(folder, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE_GB", "0.00005")
    folder.mkdir(0o700)
    (leftover := folder / f"{'a' * 32}.{'b' * 32}.tmp").write_bytes(bytes(9000))
    (users := folder / "notes.txt").touch()
    for number in range(12):
        for path in folder.iterdir():  # A file's time is too coarse to tell such quick uses apart.
            os.utime(path, (0, path.stat().st_mtime - 1))
        assert not is_kept(number) and is_kept(0)
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 50_000
    assert is_kept(11) and not is_kept(1) and not leftover.exists() and users.exists()


def test_the_limit_can_turn_the_cache_off_and_must_be_a_number(folder, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE_GB", "0")
    assert not is_kept("key") and not folder.exists()
    monkeypatch.setenv("SIMGEN_CACHE_GB", "-1")
    with pytest.raises(InputError, match="SIMGEN_CACHE_GB cannot be '-1'"):
        is_kept("key")


def test_writers_of_the_same_keys_do_not_disturb_each_other(folder):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(is_kept, [number // 8 for number in range(64)]))
    assert len(list(folder.iterdir())) == 8 and all(map(is_kept, range(8)))
