"""What a run and its checkpoints say about themselves. docs/training.md describes the fields; none holds a path."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from lfgen_models.training.settings import first_fault
from simgen import DamagedDataError, InputError, __version__

FORMAT_VERSION = 1


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class _Versioned(_Record):
    format_version: int = FORMAT_VERSION


class Admission(_Record):
    name: str
    digest: str
    map: str
    split: str
    step: int
    """The run's steps, through all stages, before this item joined."""
    fingerprints: str = ""
    """Of a training item's content, between spaces. Empty if an ancestor's card lists them, and in older cards."""

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.digest

    @property
    def all_fingerprints(self) -> list[str]:
        return [self.digest, *self.fingerprints.split()]


class DataRecord(_Record):
    items: list[Admission] = []
    looked_at_step: int = 0
    trained_maps: list[str] = []
    """With those of the starting weights, as are the next two."""
    held_out_maps: list[str] = []
    credits: list[str] = []


class Progress(_Record):
    """One stage's."""

    steps: int = 0
    samples: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    """Of the main process."""
    validation: dict[str, float] = {}
    validated_at_step: int | None = None


class Parent(_Record):
    """The checkpoint of ``--init-from``."""

    sha256: str
    card: "Card | None"
    """None for weights that simgen did not train, whose data is unknown."""


class RunRecord(_Versioned):
    """``run.json``: what was asked for."""

    model: str
    preset: str
    settings: dict[str, Any]
    stage: str | None = None
    parent: Parent | None = None
    data: DataRecord = DataRecord()

    @property
    def inherited_items(self) -> list[Admission]:
        """What the starting weights were trained on, in their run and those before it."""
        return self.parent.card.trained_items if self.parent and self.parent.card else []

    @property
    def trained_items(self) -> list[Admission]:
        return [*self.inherited_items, *(item for item in self.data.items if item.split == "train")]

    @property
    def trained_fingerprints(self) -> frozenset[str]:
        """All that tells the training data in another file or under another name."""
        return frozenset(one for item in self.trained_items for one in item.all_fingerprints)


class Card(RunRecord):
    """In every checkpoint: what was asked for, and how far these weights have come."""

    simgen_version: str = __version__
    parameters: int
    device: str
    processes: int
    stages: dict[str, Progress]
    """Those that have begun, in order."""

    @property
    def trained_stages(self) -> set[str]:
        """The stages that these weights have been through, in this run or those that it started from."""
        return {*self.stages, *(self.parent.card.trained_stages if self.parent and self.parent.card else ())}


Parent.model_rebuild()

Parsed = TypeVar("Parsed", bound=_Versioned)


def parse(kind: type[Parsed], text: str | bytes, path: Path) -> Parsed:
    try:
        version = _Versioned.model_validate_json(text).format_version
        if version > FORMAT_VERSION:
            raise InputError(f"{path}: has format {version}, but this simgen reads up to {FORMAT_VERSION}; upgrade it")
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise DamagedDataError(f"{path}: damaged ({first_fault(error)})") from error
