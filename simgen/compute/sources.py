"""Hash the source code that a cached result depends on, so that a cache cannot go stale."""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGE_PARENT = Path(__file__).parents[2]
# Parsing the modules would take a fifth of a second in every process.
_IMPORT = re.compile(r"\n(?:from|import) (simgen[\w.]*)(?: import (\([^)]*\)|.*))?")


@cache
def _source_and_imports(module: str) -> tuple[str, tuple[str, ...]]:
    """Return a simgen module's source and the names that it imports from simgen. Both are empty for any other name."""
    stem = _PACKAGE_PARENT.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if module.split(".")[0] != "simgen" or not path.is_file():
        return "", ()
    source, imports = path.read_text("utf-8"), []
    for imported, names in _IMPORT.findall(f"\n{source}"):
        imports.append(imported)
        if _PACKAGE_PARENT.joinpath(*imported.split(".")).is_dir():  # Each imported name may be a submodule.
            imports += [f"{imported}.{name}" for name in re.findall(r"\w+", names)]
    return source, tuple(imports)


@cache
def source_hash(*modules: str) -> str:
    """A hash of ``modules`` and of all simgen modules that they import at their top level, directly or not."""
    sources: dict[str, str] = {}
    pending = list(modules)
    while pending:
        name = pending.pop()
        if name not in sources:
            sources[name], imports = _source_and_imports(name)
            pending += imports
    return hashlib.sha256("\0".join(sources[name] for name in sorted(sources)).encode()).hexdigest()[:16]
