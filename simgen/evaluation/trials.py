"""What the harness asks of a task: trials, each of which gives every method one row of scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Protocol

import numpy as np

from simgen.evaluation.report import Row


@dataclass(frozen=True)
class Case:
    """One input, and what a method should make of it."""

    key: PurePosixPath
    """VARIANT/SET/SCENE[/WINDOW]: its place among exported pairs and in a folder of results."""
    pair: dict[str, np.ndarray]
    """What is exported: ``input``, ``target`` where it is known, and what else a method is told."""
    shape: tuple[int, ...]
    """The result's."""
    apply: Callable[[Any], np.ndarray]
    """Runs a method on it."""
    truth: Any
    """In the form that the trial's scorers take."""
    grey: bool | None = None
    """Whether the scene has no colour. None for count maps."""


class Scorer(Protocol):
    def add(self, result: np.ndarray, truth: Any) -> None: ...

    def result(self) -> Row: ...


class Trial(Protocol):
    """One scene in one variant."""

    @property
    def keys(self) -> list[PurePosixPath]:
        """Those of its cases, known without reading them."""

    @property
    def map(self) -> str:
        """The town that it shows, if that is known."""

    def fingerprints(self) -> frozenset[str]:
        """What tells its content under any name."""

    def flops(self, method: Any) -> int | None: ...

    def labels(self) -> Row:
        """What each of its rows says of it."""

    def cases(self) -> Iterator[Case]: ...

    def scorer(self) -> Scorer: ...
