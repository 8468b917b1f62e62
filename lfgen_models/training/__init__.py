"""One training loop for every model. A model supplies a ``Task``; docs/training.md describes runs and checkpoints."""

from lfgen_models.training.checkpoint import Checkpoint, Weights, load_weights, open_checkpoint
from lfgen_models.training.loop import train
from lfgen_models.training.records import Card
from lfgen_models.training.request import Request
from lfgen_models.training.settings import Loop, RunSettings, Schedule
from lfgen_models.training.sources import Item, Listing, list_shards
from lfgen_models.training.task import Batch, Draw, Sampler, Stage, Task, Validation
from simgen.toolkit import Section

__all__ = [
    "Batch",
    "Card",
    "Checkpoint",
    "Draw",
    "Item",
    "Listing",
    "Loop",
    "Request",
    "RunSettings",
    "Sampler",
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
