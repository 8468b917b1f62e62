import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import simgen
from simgen.compute import sources
from simgen.compute.jit import kernel, subkernel
from tests.full_disk import file_size_limit


def test_a_cached_kernel_is_compiled_again_when_a_callee_in_another_file_changes(tmp_path):
    package = tmp_path / "simgen"
    for folder in ("compute", "files"):
        shutil.copytree(Path(simgen.__file__).parent / folder, package / folder)
    shutil.copy(Path(simgen.__file__).with_name("errors.py"), package)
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


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_kernel_whose_cached_file_is_cut_short_is_compiled_and_cached_again(tmp_path, monkeypatch, suffix):
    def result_and_cache_hits():
        tripled = kernel(lambda value: 3 * value)
        return tripled(2), len(tripled.stats.cache_hits)

    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))
    result_and_cache_hits()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    os.truncate(path, path.stat().st_size // 2)
    assert [result_and_cache_hits(), result_and_cache_hits()] == [(6, 0), (6, 1)]


def test_a_subkernel_is_compiled_for_a_constant_only_if_it_needs_one(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))
    halved, chosen = subkernel(lambda value: value / 2), subkernel(lambda values, index: values[index])
    assert kernel(lambda mixed: (halved(1), halved(3), chosen(mixed, 0), chosen(mixed, 1)))((7, 2j)) == (
        0.5,
        1.5,
        7,
        2j,
    )
    assert (len(halved.signatures), len(chosen.signatures)) == (1, 2)
    with pytest.raises(TypeError, match="only compiled code can call"):
        halved(1)


def test_the_imports_that_are_hashed_are_those_that_python_finds():
    root = Path(simgen.__file__).parent
    for path in (root / "render").rglob("*.py"):
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
        imports = [node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ImportFrom)]
        names = {name for node in imports for name in (node.module, *(f"{node.module}.{a.name}" for a in node.names))}
        modules = {name for name in names if sources._source_and_imports(name)[0]}
        assert modules <= set(sources._source_and_imports(module)[1])
