"""From methods and data to the task and its trials."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from simgen.dataset.read.hub import local_path, mirror_of
from simgen.errors import InputError
from simgen.evaluation.entrants import Entrant
from simgen.evaluation.event_trials import event_trials, find_clips
from simgen.evaluation.folders import ResultFolder
from simgen.evaluation.image_trials import image_trials
from simgen.evaluation.methods import ImageMethod, Task
from simgen.evaluation.options import Options
from simgen.evaluation.perceptual import Perceptual
from simgen.evaluation.trials import Trial
from simgen.lightfield import find_scenes, recipe_of

_EVENT_TASKS = ("events", "reconstruct")
_HELD_OUT = ("test", "val")


class Plan(NamedTuple):
    task: Task
    trials: Sequence[Trial]


def local_source(source: str | Path, splits: Sequence[str] | None) -> Path:
    """A path as it is. An ``hf://`` data set shows only the splits that will be scored, so no others are fetched."""
    if not (mirror := mirror_of(path := local_path(source))):
        return path
    return local_path(source, _chosen_splits({row["split"] for row in mirror.index()}, splits, learned=False))


def make_plan(entrants: Mapping[str, Entrant], sources: Sequence[Path], options: Options) -> Plan:
    tasks = _shared_tasks(entrants, options.task)
    clips = [find_clips(source) for source in sources] if tasks[0] in _EVENT_TASKS else []
    task = tasks[0] if all(clips) else next((task for task in tasks if task not in _EVENT_TASKS), tasks[0])
    if options.controls and task != "events":
        raise InputError(f"--controls is for the task events, not {task}")
    learned = any(isinstance(entrant, ResultFolder) or entrant.parameters for entrant in entrants.values())
    perceptual = Perceptual(options.iqa, options.device)
    trials: list[Trial] = []
    if task in _EVENT_TASKS:
        if not all(clips):
            raise InputError(f"{sources[clips.index([])]}: has no shard with events, which the task {task} needs")
        if given := [name for name, value in options.variants.items() if value is not None]:
            raise InputError(f"--{given[0].replace('_', '-')} is for the image tasks, not {task}")
        found = [clip for some in clips for clip in some]
        splits = _chosen_splits({shard.header.split for _, shard in found}, options.splits, learned)
        for set_name, shard in found:
            if shard.header.split in splits:
                trials += event_trials(shard, set_name, task == "reconstruct", options, perceptual)
    else:
        scenes = find_scenes(sources, options.reading)
        splits = _chosen_splits({scene.split for scene in scenes}, options.splits, learned)
        if (own := recipe_of(scenes).task) == "angular" and own in tasks:
            task = own
        scales = {name: set(cast(ImageMethod, it).scales) for name, it in entrants.items()} if task == "spatial" else {}
        trials += image_trials([scene for scene in scenes if scene.split in splits], task, scales, options, perceptual)
    if twice := [key for key, count in Counter(trial.keys[0] for trial in trials).items() if count > 1]:
        raise InputError(f"two scenes are called {'/'.join(twice[0].parts[1:3])}; score them one at a time")
    return Plan(task, trials)


def _shared_tasks(entrants: Mapping[str, Entrant], asked: Task | None) -> list[Task]:
    """Those that every method does, the best first."""
    candidates = [asked] if asked else next(iter(entrants.values())).tasks
    shared = [task for task in candidates if all(task in entrant.tasks for entrant in entrants.values())]
    if not shared:
        offers = "; ".join(f"{name} does {' and '.join(entrant.tasks)}" for name, entrant in entrants.items())
        raise InputError(f"{f'not every method does {asked}' if asked else 'the methods share no task'}: {offers}")
    return shared


def _chosen_splits(present: set[str], asked: Sequence[str] | None, learned: bool) -> set[str]:
    """The splits that were asked for, or the first held-out one. Only methods that learn nothing may do without."""
    names = ",".join(sorted(present))
    if asked is None:
        held_out = [split for split in _HELD_OUT if split in present]
        if learned and not held_out:
            raise InputError(f"the data has no test or val split; to score what it has, give --splits {names}")
        return set(held_out[:1]) or present
    if list(asked) == ["all"]:
        return present
    if missing := [split for split in asked if split not in present]:
        raise InputError(f"the data has no split {missing[0]!r}; it has {names}")
    return set(asked)
