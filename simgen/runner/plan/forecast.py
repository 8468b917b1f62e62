"""Forecast a whole run from the clips that have been timed: by the run itself as it goes, or by a dry run's sample."""

import heapq
import tempfile
import time
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from statistics import fmean

from simgen.errors import SimgenError
from simgen.runner.job import Job
from simgen.runner.plan.cost import Cost
from simgen.runner.plan.run_plan import RunPlan
from simgen.runner.slot import DiskFullError, OnJobProgress, Slot, on_each_slot

SAMPLED_CLIPS = 4
"""One map can cost twice as much as another, so a forecast rests on this many clips where it can."""
_SAMPLING_S = 30.0
"""After this long, a dry run starts no further sample."""
_SAMPLE_CLIP = "simgen.runner.record:sample_clip"


class Forecast:
    """The costs of a run's jobs. A clip that has not been timed is taken to cost the mean of those that have.

    It is thread-safe, since its one dict is only ever assigned to or copied.
    """

    def __init__(self, plan: RunPlan) -> None:
        self.plan = plan
        self.timed: dict[str, Cost] = {}
        """The latest cost of each clip that has one, by its name."""

    def mean_cost(self) -> Cost:
        """Return the mean of the timed clips, which is all zeros while there are none."""
        return Cost(*map(fmean, zip(*self.timed.copy().values() or [(0, 0, 0)], strict=True)))

    def cost_of(self, clip_name: str) -> Cost:
        return self.timed.get(clip_name) or self.mean_cost()

    def finishing_times_s(self) -> list[float]:
        """Return when the first, the second and each later job should be done, if each free slot takes the next."""
        free_s, ends_s = [0.0] * len(self.plan.slots), []
        for cost in self._costs():
            ends_s.append(free_s[0] + cost.seconds)
            heapq.heapreplace(free_s, ends_s[-1])
        return sorted(ends_s)

    def total_bytes(self) -> list[float]:
        """Return the disk space that is taken after the first, the second and each later job."""
        return list(accumulate(cost.disk_bytes for cost in self._costs()))

    def clips_per_s(self) -> float:
        """Return the speed of all slots together, or 0 while no clip has been timed."""
        seconds = self.mean_cost().seconds
        return len(self.plan.slots) / seconds if seconds else 0.0

    def _costs(self) -> list[Cost]:
        mean = self.mean_cost()
        return [self.timed.get(job.clip.name, mean) for job in self.plan.jobs]


def sample_run(plan: RunPlan) -> Forecast:
    """Record the start of a few of the plan's clips, and keep nothing but their costs.

    All slots work at once, so that they compete for the machine as they will in the run.
    """
    forecast, deadline_s = Forecast(plan), time.monotonic() + _SAMPLING_S
    jobs = iter(_sampled_jobs(plan))

    def sample_on(slot: Slot, on_report: OnJobProgress) -> None:
        for job in jobs:
            name, log = job.clip.name, Path(folder, f"{job.clip.name}.log")
            sample = replace(job, shard=log.with_suffix(".h5"))
            try:
                forecast.timed[name] = slot.run(_SAMPLE_CLIP, sample, log, on_report)
            except DiskFullError:
                raise SimgenError(
                    f"{Path(folder).parent}: no room for the dry run's sample; free some space, or set TMPDIR"
                ) from None
            except SimgenError as error:
                raise SimgenError(f"the sample of {name} failed: {slot.explain(error)}") from None
            if time.monotonic() > deadline_s:
                return

    with tempfile.TemporaryDirectory(prefix="simgen-sample-") as folder:
        on_each_slot(plan.slots, sample_on)
    return forecast


def _sampled_jobs(plan: RunPlan) -> list[Job]:
    """Choose a job for each slot, or a few, spread evenly over the maps, since neighbours in a list are often alike."""
    count = min(max(len(plan.slots), SAMPLED_CLIPS), len(plan.jobs))
    among = min(max(len(plan.plans), count), len(plan.jobs))  # The first jobs are one of each map.
    return [plan.jobs[int((index + 0.5) * among / count)] for index in range(count)]
