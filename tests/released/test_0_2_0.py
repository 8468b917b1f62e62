"""The other things that 0.2.0 stored still open, and give what they gave then. Never make these files again."""

import numpy as np
import pytest

from simgen.cli import main
from tests.released import readings


def check(thing, found, slack):
    with np.load(readings.STORED / "values.npz") as stored:
        expected = {name.partition("/")[2]: stored[name] for name in stored if name.startswith(f"{thing}/")}
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=0, atol=slack, strict=True, err_msg=name)


@pytest.mark.parametrize("thing", ["benchmark", "imported"])
def test_a_folder_verifies_and_gives_the_same_values(thing):
    assert main(["verify", str(readings.STORED / thing)]) == 0
    check(thing, dict(getattr(readings, thing)()), 1e-5)


@pytest.mark.parametrize(("thing", "library", "slack"), [("epit", "accelerate", 1e-3), ("s2d_lfe", "diffusers", 0.07)])
def test_a_checkpoint_opens_and_gives_the_same_results(tmp_path, thing, library, slack):
    """S2D-LFE rounds to sixteenths, and another processor may round the other way."""
    pytest.importorskip(library)
    check(thing, dict(getattr(readings, thing)(tmp_path)), slack)
