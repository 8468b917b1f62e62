"""Scoring several methods on the same cases."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import cast

import numpy as np
from tqdm import tqdm

from simgen.errors import InputError, SimgenError
from simgen.evaluation.controls import CONTROLS
from simgen.evaluation.entrants import Entrant
from simgen.evaluation.folders import ResultFolder, claim_pairs, export_pair
from simgen.evaluation.methods import EventMethod
from simgen.evaluation.options import Options
from simgen.evaluation.planning import Plan, local_source, make_plan
from simgen.evaluation.report import Report, Row
from simgen.evaluation.training_data import trained_trials
from simgen.evaluation.trials import Case, Trial
from simgen.files.paths import as_utf8


def evaluate(
    entrants: Mapping[str, Entrant],
    data: str | Path | Sequence[str | Path],
    options: Options | None = None,
    *,
    export: str | Path | None = None,
    overwrite: bool = False,
) -> Report:
    """``simgen eval``: score each named method on every case. With ``export``, write the cases there too."""
    options = options or Options()
    sources = [local_source(source, options.splits) for source in ([data] if isinstance(data, str | Path) else data)]
    plan = make_plan(entrants, sources, options)
    keys = [key for trial in plan.trials for key in trial.keys]
    for entrant in entrants.values():
        if isinstance(entrant, ResultFolder):
            entrant.locate(keys, plan.task)
    pairs = None if export is None else Path(export)
    with claim_pairs(pairs, keys, overwrite=overwrite) if pairs else nullcontext():
        return Report(plan.task, _score(_with_controls(entrants) if options.controls else entrants, plan, pairs))


def _with_controls(entrants: Mapping[str, Entrant]) -> dict[str, Entrant]:
    """Controls go to the learned methods, or to the baselines if there are only those."""
    runnable = {name: entrant for name, entrant in entrants.items() if not isinstance(entrant, ResultFolder)}
    if not runnable:
        raise InputError("--controls needs a model to run, not a folder of results")
    tested = {name: method for name, method in runnable.items() if method.parameters} or runnable
    extended: dict[str, Entrant] = {}
    for name, entrant in entrants.items():
        extended[name] = entrant
        if name in tested:
            extended |= {f"{name} ({what})": make(cast(EventMethod, entrant)) for what, make in CONTROLS.items()}
    return extended


def _score(entrants: Mapping[str, Entrant], plan: Plan, pairs: Path | None) -> list[Row]:
    rows, trained = [], trained_trials(entrants, plan.trials)
    total = len(entrants) * sum(len(trial.keys) for trial in plan.trials)
    with tqdm(total=total, unit="result", leave=False, disable=None, file=sys.stderr) as progress:
        for number, trial in enumerate(plan.trials):
            scorers = {name: trial.scorer() for name in entrants}
            for case in trial.cases():
                if pairs:
                    export_pair(pairs, case)
                for name, entrant in entrants.items():
                    scorers[name].add(_result(name, entrant, case), case.truth)
                    progress.update()
            for name, entrant in entrants.items():
                row = {"model": as_utf8(name)} | trial.labels() | scorers[name].result()
                row |= _facts(entrant, trial, trained_on=number in trained[name])
                rows.append(
                    {key: value.item() if isinstance(value, np.generic) else value for key, value in row.items()}
                )
    return rows


def _result(name: str, entrant: Entrant, case: Case) -> np.ndarray:
    stored = isinstance(entrant, ResultFolder)
    result = np.asarray(entrant.read(case) if isinstance(entrant, ResultFolder) else case.apply(entrant), np.float32)
    if result.shape != case.shape:
        fault = f"has the shape {result.shape}, but the target's is {case.shape}; was it made for another crop or grid?"
    elif not np.isfinite(result).all():
        fault = "has values that are not finite"
    elif case.grey is None and result.min() < 0:
        fault = "has counts below 0"
    else:
        return result
    raise (InputError if stored else SimgenError)(f"{name}'s result for {case.key} {fault}")


def _facts(entrant: Entrant, trial: Trial, *, trained_on: bool) -> Row:
    if isinstance(entrant, ResultFolder):
        return {"parameters": None, "flops": None, "trained_on": None}
    return {"parameters": entrant.parameters, "flops": trial.flops(entrant), "trained_on": trained_on}
