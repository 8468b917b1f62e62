"""Load batches that depend only on the seed, the stage and the step, so that a resumed run sees the same samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from torch.utils.data import DataLoader, Dataset

from lfgen_models.training.settings import Loop, Schedule
from lfgen_models.training.task import Batch, BatchRngs, Item, Sampler
from simgen import SimgenError
from simgen.toolkit import stream


@dataclass
class Batches(Dataset):
    """One process's share of each forward pass. Sample i of a step is the same for any number of processes."""

    sampler: Sampler
    items: Sequence[Item]
    seed: int
    stage: str
    schedule: Schedule
    process: int = 0
    processes: int = 1

    def __getitem__(self, index: int) -> Batch | SimgenError:
        """Return one forward pass's batch, or its error, since torch would add a traceback to a raised one's text."""
        step, part = divmod(index, self.schedule.accumulate)
        share = self.schedule.batch // self.processes
        first = part * self.schedule.batch + self.process * share
        samples = [stream(self.seed, self.stage, step, place) for place in range(first, first + share)]
        before = step * self.schedule.accumulate * self.schedule.batch
        rngs = BatchRngs(stream(self.seed, self.stage, step, "shared"), samples, before + first)
        try:
            return self.sampler(self.items, rngs)
        except SimgenError as error:
            return error

    def load(self, steps: range, loop: Loop, *, pinned: bool = False) -> Iterator[Batch]:
        """Yield the batches of ``steps`` in order, made by ``loop.workers`` loader processes.

        A GPU can fetch ``pinned`` batches while it still works on the one before.
        """
        passes = range(steps.start * self.schedule.accumulate, steps.stop * self.schedule.accumulate)
        context = loop.start_method if loop.workers else None
        options: dict[str, Any] = {
            "num_workers": loop.workers,
            "multiprocessing_context": context,
            "pin_memory": pinned,
        }
        for batch in DataLoader(self, None, sampler=passes, **options):
            if isinstance(batch, SimgenError):
                raise batch
            yield batch
