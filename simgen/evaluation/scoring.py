"""The scoring loop, which runs every method on the same cases and collects a report."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from simgen.errors import InputError, SimgenError
from simgen.evaluation.baselines.controls import CONTROLS
from simgen.evaluation.cases.case import Case, Sample
from simgen.evaluation.cases.selection import local_source, select_cases
from simgen.evaluation.metrics.perceptual import Perceptual
from simgen.evaluation.options import Options
from simgen.evaluation.registry import Methods
from simgen.evaluation.reports.report import Report, Row
from simgen.evaluation.result_folder import ResultFolder, claim_pairs, export_pair
from simgen.files.paths import as_utf8
from simgen.lightfield import FingerprintIndex
from simgen.scenario.splits import town_of


def evaluate(
    methods: Methods,
    data: str | Path | Sequence[str | Path],
    options: Options | None = None,
    *,
    export: str | Path | None = None,
    overwrite: bool = False,
) -> Report:
    """Score methods side by side on the same scenes or clips, as ``simgen eval`` does.

    ``methods`` maps the name for the tables to an ``ImageMethod``, an ``EventMethod`` or a ``ResultFolder``. With
    ``export``, each input and its target are also written to that folder; ``overwrite`` lets them replace earlier ones.
    """
    options = options or Options()
    sources = [local_source(source, options.splits) for source in ([data] if isinstance(data, str | Path) else data)]
    task, cases = select_cases(methods, sources, options)
    perceptual = Perceptual(options.iqa, options.device)
    keys = [key for case in cases for key in case.keys]
    for method in methods.values():
        if isinstance(method, ResultFolder):
            method.locate(keys, task)
    pairs = None if export is None else Path(export)
    with claim_pairs(pairs, keys, overwrite=overwrite) if pairs else nullcontext():
        return Report(task, _score(_with_controls(methods) if options.controls else methods, cases, perceptual, pairs))


def _with_controls(methods: Methods) -> Methods:
    """Add the controls after each learned method, or after each baseline if there are only baselines."""
    runnable = {name: method for name, method in methods.items() if not isinstance(method, ResultFolder)}
    if not runnable:
        raise InputError("--controls needs a model to run, not a folder of results")
    tested = {name: method for name, method in runnable.items() if method.parameters} or runnable
    extended: dict[str, Any] = {}
    for name, method in methods.items():
        extended[name] = method
        if name in tested:
            extended |= {f"{name} ({what})": control(extended[name]) for what, control in CONTROLS.items()}
    return extended


def _score(methods: Methods, cases: Sequence[Case], perceptual: Perceptual, pairs: Path | None) -> list[Row]:
    def run_methods(sample: Sample) -> Iterator[tuple[str, np.ndarray]]:
        if pairs:
            export_pair(pairs, sample)
        for name, method in methods.items():
            yield name, _checked_result(name, method, sample)
            progress.update()

    rows, trained_on = [], _cases_trained_on(methods, cases)
    total = len(methods) * sum(len(case.keys) for case in cases)
    with tqdm(total=total, unit="result", leave=False, disable=None, file=sys.stderr) as progress:
        for number, case in enumerate(cases):
            for name, scores in case.score(run_methods, perceptual).items():
                method, row = methods[name], {"model": as_utf8(name)} | scores
                flops = method.flops(case.flops_shape) if case.flops_shape and hasattr(method, "flops") else None
                row |= {"parameters": method.parameters, "flops": flops}
                row["trained_on"] = None if method.parameters is None else number in trained_on[name]
                rows.append({key: cell.item() if isinstance(cell, np.generic) else cell for key, cell in row.items()})
    return rows


def _checked_result(name: str, method: object, sample: Sample) -> np.ndarray:
    result = np.asarray(method.read(sample) if isinstance(method, ResultFolder) else sample.apply(method), np.float32)
    if result.shape != sample.shape:
        shapes = f"has the shape {result.shape}, but the target's is {sample.shape}"
        fault = f"{shapes}; was it made for another crop or grid?"
    elif not np.isfinite(result).all():
        fault = "has values that are not finite"
    elif sample.grey is None and result.min() < 0:
        fault = "has counts below 0"
    else:
        return result
    raise (InputError if isinstance(method, ResultFolder) else SimgenError)(f"{name}'s result for {sample.key} {fault}")


def _cases_trained_on(methods: Mapping[str, object], cases: Sequence[Case]) -> dict[str, set[int]]:
    """For each method, find the numbers of the cases that show a town or content that it was trained on."""
    fingerprints = {name: getattr(method, "trained_fingerprints", ()) for name, method in methods.items()}
    index: FingerprintIndex[int] = FingerprintIndex()
    if any(fingerprints.values()):  # Fingerprinting reads all the data, so skip it if no method needs it.
        for number, case in enumerate(tqdm(cases, desc="fingerprints", delay=2, leave=False, disable=None)):
            index.add(case.fingerprints(), number)
    found = {}
    for name, method in methods.items():
        towns = set(map(town_of, getattr(method, "trained_maps", ())))
        in_towns = {number for number, case in enumerate(cases) if case.map and town_of(case.map) in towns}
        found[name] = in_towns.union(index.find(fingerprints[name]))
    return found
