"""Decide which clips live data draws, and which of them the buffer holds at each sample. No clock has a say in it."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from simgen import machine
from simgen.errors import InputError
from simgen.runner.job import Job, manifest_of
from simgen.runner.slot import Slot, SlotPool, SlotRequirements
from simgen.scenario.loading import Scenario
from simgen.scenario.plan import plan_map
from simgen.scenario.settings import Settings
from simgen.seeds import derive_seed, stream
from simgen.slots.options import open_pool
from simgen.streaming.memory import key_frame_bytes
from simgen.streaming.source import scenario_in_world
from simgen.worlds.interface import MapInfo, SupportsClipCheck, World
from simgen.worlds.maps import check_overrides, find_maps, flatten_names
from simgen.worlds.registry import rendered_world

Changes = Mapping[str, Any] | Iterable[str]

_TURNS_PER_BUFFER = 4
"""A quarter of the buffer is replaced at a time, since each change restarts the loaders and empties their caches."""
_BUFFER_BYTES, _LARGEST_CLIP_BYTES = 4e9, 0.5e9
_FEWEST_CLIPS, _MOST_CLIPS = 4, 32
_SAMPLES_PER_KEY_FRAME, _SAMPLES_PER_SECOND = 128, 1000
_EVENT_BYTES_PER_PIXEL_S = 110
"""40 events a second, of 2.7 bytes each."""
_STORED_SHARE = 0.5
"""Of a key frame's bytes, after compression."""
_SEED_LIMIT = 1 << 48
"""Seeds stay exact in any JSON reader."""
_ENDLESS = 1 << 30
_RUN_OPTIONS = {
    "--workers": "producers",
    "--gpus": "producer GPUs",
    "--device cuda": "a producer on a GPU",
    "--device cpu": "a producer on a core",
    ", or --carla-launch PATH": "",
}


@dataclass(frozen=True)
class Producers:
    """What makes the clips. The arguments mean what they do for ``simgen.run``."""

    count: int | None = None
    """How many work at once, each on one core, GPU or server. By default half the cores, or all that are named."""
    gpus: str | Sequence[int | str] = ()
    """Make the clips on these GPUs, each of which is first checked against the CPU."""
    carla: str | Sequence[str] = ()
    world: World | None = None
    shared_by: int = 1
    """The number of buffers among which the default share of the cores is divided."""

    @property
    def on_cores(self) -> bool:
        return not (flatten_names(self.gpus) or flatten_names(self.carla))

    def open_pool(self, settings: Settings) -> AbstractContextManager[SlotPool]:
        carla, gpus = flatten_names(self.carla), flatten_names(self.gpus)
        world = self.world or (None if carla else rendered_world(settings.world))
        return open_pool(world, carla, gpus=gpus, device="cuda" if gpus else "cpu")

    def start(self, pool: SlotPool, settings: Settings, maps: Sequence[MapInfo]) -> Sequence[Slot]:
        slots = pool.start(SlotRequirements(settings, maps, Path(), _ENDLESS, self.count))
        if not self.on_cores:
            # By default a GPU has one producer, since the trainer may need the rest of its memory.
            return slots[: self.count or len({slot.name for slot in slots})]
        for slot in slots:
            slot.threads = 1  # The other cores are the trainer's.
        return slots[: self.count or max(machine.cores() // (2 * self.shared_by), 1)]


def as_producers(error: Exception) -> str:
    """Return a message of the runner's without the options that only ``simgen run`` has."""
    line = str(error)
    for option, words in _RUN_OPTIONS.items():
        line = line.replace(option, words)
    return line


@contextmanager
def _errors_of_producers() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(as_producers(error)) from None


class LiveRecord(BaseModel):
    """What a checkpoint stores of live data. It names every clip that was drawn, and holds no path."""

    model_config = ConfigDict(frozen=True)

    scenario: str
    settings: dict[str, Any]
    """The scenario's, as a data set stores them. The validation clips have their ``seed``."""
    world_revision: int
    sensor_revision: int
    maps: list[str]
    """The training maps. Each seed draws one clip of each."""
    buffer_clips: int
    samples_per_clip: int
    first_seed: int
    last_seed: int
    clips: int
    """The number of training clips that have entered the buffer."""


@dataclass(frozen=True)
class LivePlan:
    """An endless sequence of training clips, numbered from 0, and fixed validation clips, numbered down from -1.

    The training clips come in rounds of one for each map, in a shuffled order. Round r has the seed ``first_seed + r``
    and the region ``r % regions``, so ``simgen run`` or ``simgen.stream`` can make any of them again.
    """

    scenario: Scenario
    world: World
    training_maps: Sequence[MapInfo]
    validation_maps: Sequence[MapInfo]
    held_out: Mapping[str, str]
    """The split of each of the scenario's maps that is not for training."""
    first_seed: int
    buffer_clips: int
    samples_per_clip: int
    producers: Producers
    slots: int
    """The number of producers that work at once."""

    @property
    def turn_clips(self) -> int:
        """The number of clips that enter the buffer together."""
        return max(self.buffer_clips // _TURNS_PER_BUFFER, 1)

    @property
    def turn_samples(self) -> int:
        """The number of samples between two changes of the buffer."""
        return self.turn_clips * self.samples_per_clip

    @property
    def clips_ahead(self) -> int:
        """How many clips are made before the buffer needs them."""
        return max(self.turn_clips, self.slots)

    @property
    def memory_bytes(self) -> float:
        """An estimate of the most memory that the clips take."""
        clips = self.buffer_clips + self.clips_ahead + len(self.validation_maps)
        return clips * _clip_bytes(self.scenario.settings)

    def numbers_at(self, sample: int) -> range:
        """Return the clips in the buffer after so many samples. It fills during the first turns."""
        stop = (sample // self.turn_samples + 1) * self.turn_clips
        return range(max(stop - self.buffer_clips, 0), stop)

    @property
    def validation_numbers(self) -> range:
        return range(-1, -1 - len(self.validation_maps), -1)

    def job(self, number: int, folder: Path) -> Job:
        """Return the job that records a clip in ``folder``."""
        settings = self.scenario.settings
        if number < 0:
            info, region = self.validation_maps[-1 - number], 0
        else:
            rounds, place = divmod(number, len(self.training_maps))
            settings = settings.model_copy(update={"seed": self.first_seed + rounds})
            order = stream(settings.seed, "live maps").permutation(len(self.training_maps))
            info, region = self.training_maps[order[place]], rounds % settings.regions
        clip, manifest = plan_map(settings, info.name, info.split)[region], manifest_of(self.world, settings)
        shard = folder / f"{clip.name}.h5"
        return Job(self.world, settings, info, clip, self.scenario.script, manifest=manifest, shard=shard)

    def record(self, sample: int = 0) -> LiveRecord:
        """Describe the clips that have been drawn up to a sample."""
        manifest, clips = manifest_of(self.world, self.scenario.settings), self.numbers_at(sample).stop
        return LiveRecord(
            scenario=self.scenario.name,
            **manifest.model_dump(include={"settings", "world_revision", "sensor_revision"}),
            maps=[info.name for info in self.training_maps],
            buffer_clips=self.buffer_clips,
            samples_per_clip=self.samples_per_clip,
            first_seed=self.first_seed,
            last_seed=self.first_seed + (clips - 1) // len(self.training_maps),
            clips=clips,
        )


@_errors_of_producers()
def plan_live(
    scenario: Scenario | str | os.PathLike[str],
    changes: Changes = (),
    *,
    seed: int = 0,
    buffer_clips: int | None = None,
    samples_per_clip: int | None = None,
    producers: Producers = Producers(),
) -> LivePlan:
    """Plan live data, or raise ``InputError`` for whatever would keep it from starting.

    Args:
        scenario: A shipped scenario's name, a YAML or Python file, or the result of ``load_scenario``.
        changes: Keys to change in a named scenario or a file. Unless they give ``duration_s``, clips that would take
            more than about 0.5 GB are cut to fewer seconds.
        seed: With the scenario's own seed, it decides the training clips.
        buffer_clips: How many clips the buffer holds. By default 32, or as few as 4 where those would exceed 4 GB.
        samples_per_clip: The samples drawn for each new clip. By default 128 for each of its key frames, or with events
            1,000 for each second.
        producers: What makes the clips.
    """
    scenario = _loaded(scenario, changes, producers)
    settings = scenario.settings
    with producers.open_pool(settings) as pool:
        maps = find_maps(pool.world, settings.maps, settings.splits)
        check_overrides(settings, pool.world, [info.name for info in maps])
        training, validation = ([info for info in maps if info.split == split] for split in ("train", "val"))
        if not training:
            raise InputError(f"{scenario.name}: none of its maps is in the train split, and only those are drawn")
        if isinstance(pool.world, SupportsClipCheck):
            for info in (*training, *validation):
                pool.world.check_clips(info, plan_map(settings, info.name, info.split)[:1])
        slots = producers.start(pool, settings, maps)
    fitting = min(max(int(_BUFFER_BYTES / _clip_bytes(settings)), _FEWEST_CLIPS), _MOST_CLIPS)
    per_second = math.ceil(settings.duration_s * _SAMPLES_PER_SECOND)
    return LivePlan(
        scenario=scenario,
        world=pool.world,
        training_maps=training,
        validation_maps=validation,
        held_out={info.name: info.split for info in maps if info.split != "train"},
        first_seed=derive_seed(settings.seed, seed, "live") % _SEED_LIMIT,
        buffer_clips=buffer_clips or fitting,
        samples_per_clip=samples_per_clip
        or (per_second if settings.events else _key_frames(settings) * _SAMPLES_PER_KEY_FRAME),
        producers=producers,
        slots=len(slots),
    )


def _loaded(source: Scenario | str | os.PathLike[str], changes: Changes, producers: Producers) -> Scenario:
    changes = changes if isinstance(changes, Mapping) else [changes] if isinstance(changes, str) else list(changes)
    scenario = scenario_in_world(source, changes, in_carla=bool(flatten_names(producers.carla)), world=producers.world)
    settings, keys = scenario.settings, {change.partition("=")[0].strip() for change in changes}
    # A script or a recorded path needs its whole length.
    if isinstance(source, Scenario) or "duration_s" in keys or scenario.script or settings.motion.file:
        return scenario
    fitting_s = max(math.floor(settings.duration_s * _LARGEST_CLIP_BYTES / _clip_bytes(settings)), 1)
    duration_s = min(float(fitting_s), settings.duration_s)
    return replace(scenario, settings=settings.model_copy(update={"duration_s": duration_s}))


def _key_frames(settings: Settings) -> int:
    return math.ceil(settings.duration_s * settings.frames.rate_hz)


def _clip_bytes(settings: Settings) -> float:
    rig = settings.rig
    pixel_seconds = rig.rows * rig.cols * rig.width * rig.height * settings.duration_s
    events = pixel_seconds * _EVENT_BYTES_PER_PIXEL_S if settings.events else 0
    return events + _key_frames(settings) * key_frame_bytes(settings) * _STORED_SHARE
