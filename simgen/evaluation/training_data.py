"""Finding the trials that a method was trained on."""

from collections.abc import Mapping, Sequence

from tqdm import tqdm

from simgen.evaluation.trials import Trial
from simgen.lightfield import FingerprintIndex
from simgen.scenario.splits import town_of


def trained_trials(methods: Mapping[str, object], trials: Sequence[Trial]) -> dict[str, set[int]]:
    """For each method, the numbers of the trials that show one of its towns, or share content with its data."""
    fingerprints = {name: getattr(method, "trained_fingerprints", ()) for name, method in methods.items()}
    index: FingerprintIndex[int] = FingerprintIndex()
    if any(fingerprints.values()):
        for number, trial in enumerate(tqdm(trials, desc="fingerprints", delay=2, leave=False, disable=None)):
            index.add(trial.fingerprints(), number)
    found = {}
    for name, method in methods.items():
        towns = set(map(town_of, getattr(method, "trained_maps", ())))
        in_towns = {number for number, trial in enumerate(trials) if trial.map and town_of(trial.map) in towns}
        found[name] = in_towns.union(index.find(fingerprints[name]))
    return found
