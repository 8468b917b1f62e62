"""The interface between the scoring loop and the tasks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Protocol

import numpy as np

from simgen.evaluation.reports.report import Row


@dataclass(frozen=True)
class Sample:
    """One input for which every method must give a result: a scene, or one time window of a clip."""

    key: PurePosixPath
    """VARIANT/SET/SCENE[/WINDOW], which is its path among exported pairs and in a folder of results."""
    pair: dict[str, np.ndarray]
    """The arrays that are exported: ``input``, ``target`` if it is known, and whatever else a method is told."""
    shape: tuple[int, ...]
    """The shape that a result must have."""
    apply: Callable[[Any], np.ndarray]
    """Runs a method on the input."""
    grey: bool | None = None
    """Whether the scene has no colour. None for count maps."""


RunMethods = Callable[[Sample], Iterator[tuple[str, np.ndarray]]]
"""Yields each method's name and its result for a sample. Results come one at a time, since they can be large."""


class Case(Protocol):
    """One scene or clip in one variant. It gives each method one row of the report."""

    @property
    def keys(self) -> list[PurePosixPath]:
        """The keys of its samples, which are known without reading any data."""

    @property
    def map(self) -> str:
        """The town that it shows, or "" if that is unknown."""

    def fingerprints(self) -> frozenset[str]:
        """Return the hashes by which its content is recognised in a checkpoint's training data."""

    def flops(self, method: Any) -> int | None:
        """Return the method's multiply-adds for an input of the papers' size, if they are counted."""

    def labels(self) -> Row:
        """Return the columns that describe it in the report, such as its set, split and grid."""

    def score(self, run_methods: RunMethods) -> dict[str, Row]:
        """Pass each of its samples to ``run_methods``, and return the scores by the method's name."""
