import json

import numpy as np
import pytest

from simgen.files.safetensors_checksum import BLANK_CHECKSUM, is_intact, with_checksum


def test_a_sealed_file_loads_and_any_flipped_bit_or_cut_is_found(tmp_path):
    safetensors = pytest.importorskip("safetensors.numpy")
    decoy = {"card": json.dumps(BLANK_CHECKSUM, separators=(",", ":"))}
    whole = with_checksum(safetensors.save({"sha256": np.arange(4.0)}, decoy | BLANK_CHECKSUM))
    (path := tmp_path / "model.safetensors").write_bytes(whole)
    assert is_intact(path) and safetensors.load_file(path)["sha256"].tolist() == [0, 1, 2, 3]
    for at, byte in enumerate(whole):
        for damaged in (whole[:at], whole[:at] + bytes([byte ^ 1 << at % 8]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            assert not is_intact(path)
