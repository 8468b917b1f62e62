"""Other tools' event formats, in and out.

Names are imported when they are first used, so videos and exports do not wait for the code that calibrates arrays.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from simgen.calibration.pixels import Size
from simgen.exchange.readers import open_recordings
from simgen.exchange.recording import Hints, Recording

if TYPE_CHECKING:
    from simgen.calibration.checkerboard import Board
    from simgen.exchange.importer.recordings import ImportOptions, import_recordings

__all__ = ["Board", "Hints", "ImportOptions", "Recording", "Size", "import_recordings", "open_recordings"]

_HOMES = {
    "Board": "simgen.calibration.checkerboard",
    "ImportOptions": "simgen.exchange.importer.recordings",
    "import_recordings": "simgen.exchange.importer.recordings",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
