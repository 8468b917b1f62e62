"""What the training loop asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from lfgen_models.training.checkpoint import Weights, load_weights
from lfgen_models.training.settings import RunSettings, Schedule
from lfgen_models.training.sources import Item, Listing, list_shards
from simgen import Shard
from simgen.toolkit import clip_fingerprints

Batch = dict[str, torch.Tensor]


class Draw(NamedTuple):
    """All the randomness that one batch may use."""

    shared: np.random.Generator
    """The same in every process: for what a batch has in common, such as its grid."""
    samples: list[np.random.Generator]
    """One for each sample that this process makes."""
    first: int = 0
    """The number of the first of those among all the samples of the stage."""


Sampler = Callable[[Sequence[Item], Draw], Batch]
"""Makes a batch from training items. It may cache, but its result depends on its arguments alone. It is pickled."""


@dataclass(frozen=True)
class Validation:
    scores: dict[str, float]
    pictures: dict[str, np.ndarray] = field(default_factory=dict)
    """uint8 (H, W, 3) RGB, by a name that can be part of a file's."""


class Stage(ABC):
    """One optimisation of some of a model's parameters. The rest are frozen, and in evaluation mode."""

    name: str
    schedule: Schedule
    sampler: Sampler

    def trained(self, model: Any) -> Iterable[nn.Module]:
        """The parts that learn. Each of their parameters must get a gradient from every batch."""
        return [model]

    def begin(self, model: Any, items: Sequence[Item]) -> None:  # noqa: B027
        """Called before the first step, but not on resuming. What it finds must go into the model's state_dict."""

    @abstractmethod
    def losses(self, model: Any, batch: Batch) -> dict[str, torch.Tensor]:
        """Means over the batch. ``loss`` is minimised and all are logged. torch's generator is seeded for each call."""

    @abstractmethod
    def validate(self, model: Any, items: Sequence[Item], device: torch.device) -> Validation:
        """Scores on one or more held-out items. It runs without gradients, with torch's generator seeded."""


class Task(ABC):
    """A model with its settings."""

    settings: RunSettings

    @abstractmethod
    def build(self, *, pretrained: bool) -> nn.Module:
        """The whole model, for all stages. Without ``pretrained``, stored weights are about to replace its own."""

    @abstractmethod
    def stages(self) -> Sequence[Stage]:
        """In the order in which they run."""

    def list_source(self, source: Path) -> Listing:
        """What one DATA argument holds, in all its splits."""
        return list_shards(source)

    def check(self, item: Item) -> None:  # noqa: B027
        """Raise ``InputError`` if a train or val item cannot be used."""

    def fingerprints(self, item: Item) -> Collection[str]:
        """What tells an item's content under any name. Checkpoints keep those of their training data for ``eval``."""
        return clip_fingerprints(item.source) if isinstance(item.source, Shard) else ()

    def check_start(self, stages: Sequence[Stage], parent: Weights | None) -> None:  # noqa: B027
        """Raise ``InputError`` if a new run of ``stages`` needs what ``parent`` has not learnt."""

    def adopt(self, model: Any, parent: Weights) -> None:
        """Take the weights of ``--init-from``."""
        load_weights(model, parent.weights(), parent.path, "use its preset and settings")
