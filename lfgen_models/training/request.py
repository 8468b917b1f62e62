"""What ``simgen train`` was asked for, and whether it starts a run or goes on with one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lfgen_models.training.checkpoint import RESUME_FILE, RUN_FILE, SUFFIX, Weights, stored_settings
from lfgen_models.training.records import DataRecord, Parent, RunRecord, parse
from lfgen_models.training.settings import RunSettings, changed, flatten
from simgen import InputError
from simgen.toolkit import check_output, sha256_of

DEFAULT_PRESET = "tiny"
_ELSEWHERE = "repeat its options, or use another --out (with --init-from to keep its weights)"


@dataclass(frozen=True)
class Request:
    model: str
    data: Sequence[Path]
    out: Path
    preset: str | None = None
    changes: Sequence[str] = ()
    steps: int | None = None
    """End each stage after this many steps, on the same curve of rates."""
    minutes: float | None = None
    """Pause after this long. Running again goes on."""
    stage: str | None = None
    parent: Weights | None = None
    follow: bool = False


def settle(request: Request, presets: Mapping[str, RunSettings]) -> tuple[RunRecord, RunSettings]:
    """The record and settings of the new or resumed run. Nothing is written."""
    if request.preset is not None and request.preset not in presets:
        raise InputError(f"{request.model} has no preset {request.preset!r}; it has {' and '.join(presets)}")
    check_output(request.out, marker=RUN_FILE, sources=request.data)
    path = request.out / RUN_FILE
    if path.is_file():
        record = parse(RunRecord, path.read_bytes(), path)
        if any(request.out.glob(f"*{SUFFIX}")):
            if not (request.out / RESUME_FILE).is_file():
                raise InputError(f"{request.out}: has lost its {RESUME_FILE}; use another --out with --init-from")
            return _resumed(request, presets, record)
        return _restarted(request, presets, record)
    return _new(request, presets)


def _new(request: Request, presets: Mapping[str, RunSettings]) -> tuple[RunRecord, RunSettings]:
    preset = request.preset or DEFAULT_PRESET
    settings = changed(presets[preset], request.changes)
    parent = Parent(sha256=sha256_of(request.parent.path), card=request.parent.card) if request.parent else None
    stored = settings.model_dump(mode="json")
    record = RunRecord(
        model=request.model, preset=preset, settings=stored, stage=request.stage, parent=parent, data=_inherited(parent)
    )
    return record, settings


def _restarted(request: Request, presets: Mapping[str, RunSettings], old: RunRecord) -> tuple[RunRecord, RunSettings]:
    """A run that saved nothing has nothing to lose, so other options or data simply replace it."""
    try:
        record, settings = _resumed(request, presets, old)
    except InputError:
        return _new(request, presets)
    if request.parent and record.parent and record.parent.sha256 != sha256_of(request.parent.path):
        return _new(request, presets)
    return record if request.follow else record.model_copy(update={"data": _inherited(record.parent)}), settings


def _inherited(parent: Parent | None) -> DataRecord:
    card = parent and parent.card
    return card.data.model_copy(update={"items": [], "looked_at_step": 0}) if card else DataRecord()


def _resumed(request: Request, presets: Mapping[str, RunSettings], record: RunRecord) -> tuple[RunRecord, RunSettings]:
    """Options that are left out stay as stored; so a run outlives changes to its preset."""
    for option, stored, asked in (
        ("the model", record.model, request.model),
        ("--preset", record.preset, request.preset),
        ("--stage", record.stage, request.stage),
    ):
        if asked not in (None, stored):
            raise InputError(f"{request.out}: is a run with {option} {stored or 'unset'}, not {asked}; {_ELSEWHERE}")
    if request.parent and record.parent is None:
        raise InputError(f"{request.out}: is a run that began without --init-from; {_ELSEWHERE}")
    before = stored_settings(type(presets[DEFAULT_PRESET]), record.settings, request.out / RUN_FILE)
    settings = changed(before, request.changes)
    old, new = (flatten(one.model_dump(mode="json", exclude={"loop"})) for one in (before, settings))
    for key in old:
        if old[key] != new[key]:
            raise InputError(f"{request.out}: is a run with {key}={old[key]}, not {new[key]}; {_ELSEWHERE}")
    return record.model_copy(update={"settings": settings.model_dump(mode="json")}), settings
