import subprocess

import pytest

from simgen.errors import DamagedDataError, SimgenError
from simgen.files.checksums import commit_with_checksum, stated_sha256, verify_checksum

SHA256_OF_ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # The example in FIPS 180-2.


def commit(path, content):
    (temporary := path.with_name("temporary")).write_bytes(content)
    commit_with_checksum(temporary, path)
    return path


def test_a_committed_file_passes_sha256sum_and_is_never_replaced(tmp_path):
    path = commit(tmp_path / "a clip.h5", b"abc")
    with pytest.raises(SimgenError, match="exists already"):
        commit(path, b"other")
    assert stated_sha256(path) == SHA256_OF_ABC
    subprocess.run(["sha256sum", "--check", "--quiet", "a clip.h5.sha256"], cwd=tmp_path, check=True)


@pytest.mark.parametrize(("name", "content"), [("a.h5", b"abd"), ("a.h5.sha256", b""), ("a.h5.sha256", b"\xff" * 70)])
def test_damage_to_a_file_or_its_checksum_is_found(tmp_path, name, content):
    verify_checksum(path := commit(tmp_path / "a.h5", b"abc"))
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DamagedDataError, match=r"a\.h5: damaged .* a\.h5\.sha256"):
        verify_checksum(path)
