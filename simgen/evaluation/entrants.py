"""The methods that a user names."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from simgen.errors import InputError
from simgen.evaluation.baselines import BASELINES, baseline
from simgen.evaluation.folders import ResultFolder
from simgen.evaluation.methods import Method
from simgen.files.paths import expanded

Entrant = Method | ResultFolder


def open_entrants(text: str, load_model: Callable[[Path], Method]) -> dict[str, Entrant]:
    """By name, from ``[NAME=]MODEL,...``. A baseline's name wins over a folder's, which can be written ``./NAME``."""
    items = [text] if Path(text).exists() else [item.strip() for item in text.split(",")]
    if not all(items):
        raise InputError(f"the list of models {text!r} has an empty entry")
    specs = [_named(item) for item in items]
    plain = Counter(name or _short_name(source, 1) for name, source in specs)
    names = [name or _short_name(source, 1 if plain[_short_name(source, 1)] == 1 else 2) for name, source in specs]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two models are called {repeated[0]}; name them, as in A=MODEL,B=MODEL")
    return {name: _open(source, load_model) for name, (_, source) in zip(names, specs, strict=True)}


def _named(item: str) -> tuple[str, str]:
    name, _, source = item.partition("=")
    return (name, source) if source and not Path(item).exists() else ("", item)


def _short_name(source: str, parts: int) -> str:
    """The end of a path, since tables are published and the rest is private."""
    if source in BASELINES:
        return source
    path = expanded(source)
    path = path.resolve() if path.name in ("", "..") else path
    if path.suffix == ".safetensors":
        return "/".join(path.with_suffix("").parts[-parts - 1 :])
    return "/".join((path.with_suffix("") if path.is_file() else path).parts[-parts:])


def _open(source: str, load_model: Callable[[Path], Method]) -> Entrant:
    path = expanded(source)
    if source in BASELINES or not path.exists():
        return baseline(source)
    if path.is_file() or any(path.glob("*.safetensors")) or any(path.glob("*/*.safetensors")):
        return load_model(path)
    return ResultFolder(path)
