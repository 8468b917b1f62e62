"""The training loop that every network shares, with checkpoints, resuming and checks for held-out data.

A network supplies a ``Task``: start with ``task.py``.
"""

from lfgen_models.training.checkpoint import Checkpoint, Weights, load_weights, open_checkpoint
from lfgen_models.training.loop import train
from lfgen_models.training.records import Card
from lfgen_models.training.request import Request
from lfgen_models.training.settings import Loop, RunSettings, Schedule
from lfgen_models.training.task import Batch, BatchRngs, Item, Listing, Stage, Task, Validation, list_shards
from simgen.toolkit import Section

__all__ = [
    "Batch",
    "BatchRngs",
    "Card",
    "Checkpoint",
    "Item",
    "Listing",
    "Loop",
    "Request",
    "RunSettings",
    "Schedule",
    "Section",
    "Stage",
    "Task",
    "Validation",
    "Weights",
    "list_shards",
    "load_weights",
    "open_checkpoint",
    "train",
]
