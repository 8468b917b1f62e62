"""Reading Kalibr camera chains."""

import pytest

from simgen.calibration.kalibr import read_chain
from simgen.errors import InputError
from tests.calibration.true_rig import small_chain


def test_a_chain_reads_the_same_however_it_is_saved(tmp_path):
    path = small_chain(tmp_path, distortion_coeffs=[-0.2, 0.05, 1e-5, 0.0])
    clean, text = repr(read_chain(path)), path.read_text()
    for data in (
        f"%YAML:1.0\n---\n# rig\n{text}".replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("  ", "\t", 3).replace(", ", ",\t").replace("1.0e-05", "1e-5").encode(),
        text.replace("pinhole", "'Pinhole'  # model").encode("utf-16"),
    ):
        path.write_bytes(data)
        assert repr(read_chain(path)) == clean
    path.write_text(text.replace("cam1:", "cam0:"))
    with pytest.raises(InputError, match="cam0 is given twice"):
        read_chain(path)
