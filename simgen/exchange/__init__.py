"""Import other tools' event recordings and videos as clips, and export clips to their formats.

``formats.py`` lists the formats, and is where a new one is added. Names are imported when they are first used, so that
the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simgen.calibration.checkerboard import Board
    from simgen.calibration.pixels import Size
    from simgen.exchange.importer.recordings import ImportOptions, import_recordings
    from simgen.exchange.readers import open_recordings
    from simgen.exchange.recording import Hints, Recording

__all__ = ["Board", "Hints", "ImportOptions", "Recording", "Size", "import_recordings", "open_recordings"]

_LAZY_IMPORTS = {
    "Board": "calibration.checkerboard",
    "Size": "calibration.pixels",
    "ImportOptions": "exchange.importer.recordings",
    "import_recordings": "exchange.importer.recordings",
    "open_recordings": "exchange.readers",
    "Hints": "exchange.recording",
    "Recording": "exchange.recording",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"simgen.{_LAZY_IMPORTS[name]}"), name)
