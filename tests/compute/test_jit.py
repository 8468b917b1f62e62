import os
import shutil
import subprocess
import sys
from pathlib import Path

import simgen
from simgen.compute.jit import kernel
from tests.full_disk import file_size_limit


def test_a_cached_kernel_is_compiled_again_when_a_callee_in_another_file_changes(tmp_path):
    package = tmp_path / "simgen"
    for folder in ("compute", "files"):
        shutil.copytree(Path(simgen.__file__).parent / folder, package / folder)
    (package / "__init__.py").touch()
    (package / "outer.py").write_text(
        "from simgen.compute.jit import kernel\nfrom simgen.inner import inner\n@kernel\ndef outer(): return inner()\n"
    )

    def result_and_cache_hits(value):
        (package / "inner.py").write_text(
            f"from simgen.compute.jit import subkernel\n@subkernel\ndef inner(): return {value}\n"
        )
        code = "from simgen.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        environment = {**os.environ, "SIMGEN_CACHE": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, env=environment, text=True).split()

    assert [result_and_cache_hits(value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_a_kernel_runs_when_its_cache_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))
    doubled = kernel(lambda value: 2 * value)
    with file_size_limit(10):
        assert doubled(21) == 42
    assert not list(tmp_path.rglob("*.nbc"))
