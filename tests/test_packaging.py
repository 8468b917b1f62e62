import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
TOPS = ("simgen", "lfgen_models")


def test_the_wheel_holds_every_module_scenario_and_template(tmp_path):
    for folder in ("simgen", "lfgen_models", "scenarios", "dataset_cards"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {str(path.relative_to(tmp_path)) for top in TOPS for path in tmp_path.glob(f"{top}/**/*.*")}
    for folder in ("scenarios", "dataset_cards"):
        expected |= {f"simgen/{folder}/{path.name}" for path in tmp_path.glob(f"{folder}/*") if path.is_file()}
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.split("/")[0] in TOPS} == expected


def test_every_requirement_is_pinned():
    def names(lines):
        return {re.split(r"[^\w-]", line)[0].lower().replace("_", "-") for line in lines}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    pinned = names(line for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line)
    assert names(line for group in groups for line in group) <= pinned


def test_the_extra_cuda_rules_out_what_numba_cuda_allows_but_fails_with():
    """Python 3.11 has no NumPy 2.5, and constraints.txt hides both faults, so no other test would notice."""
    lines = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["cuda"]
    wanted = {requirement.name: requirement for requirement in map(Requirement, lines)}
    assert list(wanted["numpy"].specifier.filter(["2.4.6", "2.5.0"])) == ["2.4.6"]
    assert wanted["cuda-core"].extras == {"minimal-sysctk13"}
