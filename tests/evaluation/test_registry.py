import pytest

from simgen import InputError
from simgen.evaluation.registry import open_methods


def test_a_stage_of_a_run_is_named_without_its_suffix(tmp_path):
    for name in ("model", "vae"):
        (tmp_path / f"{name}.safetensors").touch()
    methods = open_methods(f"FT={tmp_path}/vae,LFE={tmp_path}", load_model=lambda path: path)
    assert methods == {"FT": tmp_path / "vae", "LFE": tmp_path}
    with pytest.raises(InputError, match="no such file"):
        open_methods(f"{tmp_path}/diffusion", load_model=lambda path: path)
