"""What a worker reports about the cost of a clip."""

from typing import NamedTuple


class Cost(NamedTuple):
    """The cost of one whole clip: projected from its start while it is being recorded, and measured at its end."""

    seconds: float
    """Wall time, without that of compiling kernels, which happens only once."""
    disk_bytes: float
    memory_bytes: float
    """The most that the worker was seen to hold."""
