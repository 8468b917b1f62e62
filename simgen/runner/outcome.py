"""The result of a run, clip by clip. This is a module of its own so that importing it does not load HDF5."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Outcome:
    events: dict[str, int] = field(default_factory=dict)
    sizes_bytes: dict[str, int] = field(default_factory=dict)
    """Both of these are by clip name, for the clips that this run made."""
    settled: set[str] = field(default_factory=set)
    """The clips that need nothing more, whichever run made them."""
    failures: dict[str, str] = field(default_factory=dict)
    """Why each clip that is still missing last failed."""
    left_out: set[Path] = field(default_factory=set)
    """The shards of clips that another run left out while this one was going."""
    endings: set[str] = field(default_factory=set)
    """Why the run ended early."""
