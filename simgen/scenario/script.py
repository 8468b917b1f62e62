"""Read and run scenario files that are written in Python."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib.util import decode_source
from types import ModuleType
from typing import Any

from simgen.errors import InputError, SimgenError

_MODULE = "simgen_scenario"


@dataclass(frozen=True)
class Script:
    """A Python scenario that directs its clips. Its text is sent to the workers, which never read the file again."""

    path: str
    """Used in messages and as ``__file__``. It is never stored."""
    text: str

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    def execute(self) -> ModuleType:
        """Run the file's top level as a new module, so that no clip sees the state that another left behind."""
        module = sys.modules[_MODULE] = ModuleType(_MODULE)  # Dataclasses look their module up there.
        module.__file__ = self.path
        with self.reporting_errors(InputError), redirect_stdout(sys.stderr):
            exec(compile(self.text, self.path, "exec", dont_inherit=True), vars(module))
        return module

    @contextmanager
    def reporting_errors(self, kind: type[SimgenError]) -> Iterator[None]:
        """Turn whatever the script raises into an error of ``kind``, whose one line names the script's line."""
        try:
            yield
        except (Exception, SystemExit) as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
            cause = str(error) if isinstance(error, SimgenError) else f"{type(error).__name__}: {error}"
            if isinstance(error, SyntaxError) and error.filename == self.path:
                lines, cause = [error.lineno], f"not valid Python ({error.msg})"
            raise kind(f"{self.path}{f':{lines[-1]}' if lines else ''}: {cause}") from error


def read_script(data: bytes, path: str) -> tuple[Mapping[str, Any], Script | None]:
    """Return a file's ``settings``, and a ``Script`` if it defines ``direct``.

    The text is decoded as Python does it, so line ends and a byte-order mark do not change its hash.
    """
    try:
        script = Script(path, decode_source(data))
    except (SyntaxError, UnicodeDecodeError):
        raise InputError(f"{path}: not text that Python can read; save it as UTF-8") from None
    names = vars(script.execute())
    if "settings" not in names and "direct" not in names:
        raise InputError(f"{path}: a Python scenario defines `settings = {{...}}`, `def direct(scene):` or both")
    if misspelt := [name for name in names if name.lower() in ("settings", "direct") and not name.islower()]:
        raise InputError(f"{path}: {misspelt[0]} would be ignored; call it {misspelt[0].lower()}")
    if not isinstance(settings := names.get("settings", {}), Mapping):
        raise InputError(f'{path}: settings must be a dict, such as {{"duration_s": 10}}')
    if "direct" in names and not _takes_a_scene(names["direct"]):
        raise InputError(f"{path}: direct must be a plain function of one argument: `def direct(scene):`")
    return settings, script if "direct" in names else None


def _takes_a_scene(direct: Any) -> bool:
    try:
        inspect.signature(direct).bind(None)
    except (TypeError, ValueError):
        return False
    return not (inspect.iscoroutinefunction(direct) or inspect.isasyncgenfunction(direct))
