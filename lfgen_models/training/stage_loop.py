"""The loop over one stage's steps, with its logging, validation and checkpoints."""

import math
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from statistics import fmean

import torch
from tqdm import tqdm

from lfgen_models.training.batches import Batches
from lfgen_models.training.data_pool import TRAIN, VAL
from lfgen_models.training.distributed import on_main
from lfgen_models.training.logs import Logs
from lfgen_models.training.optimiser import StageOptimiser
from lfgen_models.training.records import StageProgress
from lfgen_models.training.run import Run
from lfgen_models.training.task import Batch, Item, Stage
from simgen import SimgenError
from simgen.toolkit import derive_seed

_LOG_FILE_INTERVAL_S = 30
"""How often the progress bar is drawn when stderr is not a terminal."""


class StageLoop:
    """Trains one stage of a run, from its last checkpoint to its last step."""

    def __init__(self, run: Run, stage: Stage) -> None:
        self._run, self._stage, self._end = run, stage, run.last_step(stage)
        # The data pool counts steps from the start of the run. All other steps count from the start of the stage.
        self._earlier_steps = sum(done.steps for name, done in run.progress.items() if name != stage.name)
        self._earlier_samples = sum(done.samples for name, done in run.progress.items() if name != stage.name)
        self._progress = run.progress.setdefault(stage.name, StageProgress())
        self._first = self._saved_step = self._progress.steps
        # The clocks' readings at the stage's start, had it never been paused.
        self._started_s = time.monotonic() - self._progress.seconds
        self._started_cpu_s = time.process_time() - self._progress.cpu_seconds
        if not self._first:
            torch.manual_seed(derive_seed(run.task.settings.seed, stage.name))
            stage.begin(run.model.eval(), self._training_items(0))
        self._optimiser = StageOptimiser(run.accelerator, run.model, stage, run.task.settings)
        if run.accelerator.is_main_process:
            self._logs = Logs(run.request.out / "logs" / stage.name, self._first)

    def train(self, state: Mapping[str, torch.Tensor]) -> bool:
        """Train on from the optimiser's ``state``, which is empty at first. Returns False if the time ran out."""
        run, loop, main = self._run, self._run.task.settings.loop, self._run.accelerator.is_main_process
        self._optimiser.restore(state)
        recent: list[dict[str, float]] = []
        with self._progress_bar() as bar:
            for step, batches in enumerate(self._steps(), self._first + 1):
                recent.append(self._optimiser.step(step - 1, batches))
                if not math.isfinite(recent[-1]["loss"]):
                    raise self._divergence_error(step)
                bar.set_postfix(loss=f"{recent[-1]['loss']:.4g}", refresh=False)
                bar.update()
                self._record_progress(step)
                paused = step < self._end and run.is_out_of_time()
                last = paused or step == self._end
                if last or step % loop.log_every == 0:
                    if main:
                        self._log(step, recent)
                    recent.clear()
                validate = last or step % loop.validate_every == 0
                if validate or step % loop.checkpoint_every == 0:
                    self._checkpoint(step, batches[-1], validate=validate)
                if paused:
                    return False
        self._optimiser.finish()
        return True

    def _steps(self) -> Iterator[list[Batch]]:
        """Yield each step's batches. The loader is restarted only when the data has changed."""
        run, stage, stop = self._run, self._stage, self._first
        for step in range(self._first, self._end):
            run.follow(self._earlier_steps + step)
            if step == stop or run.pool.grows_at(self._earlier_steps + step):
                items, stop = self._training_items(step), self._buffer_changes_at(step)
                place = run.accelerator.process_index, run.accelerator.num_processes
                batches = Batches(stage.sampler, items, run.task.settings.seed, stage.name, stage.schedule, *place)
                loaded = batches.load(
                    range(step, stop), run.task.settings.loop, pinned=run.accelerator.device.type == "cuda"
                )
            yield list(islice(loaded, stage.schedule.accumulate))

    def _training_items(self, step: int) -> Sequence[Item]:
        live = self._run.pool.in_buffer(self._samples_before(step))
        if live:
            self._run.write_record()
        return [*self._items(step, TRAIN), *live]

    def _buffer_changes_at(self, step: int) -> int:
        """Return the next step that has another replay buffer, or the stage's end."""
        if not (live := self._run.pool.live):
            return self._end
        left = live.plan.turn_samples - self._samples_before(step) % live.plan.turn_samples
        return min(step + math.ceil(left / self._stage.schedule.step_samples), self._end)

    def _samples_before(self, step: int) -> int:
        return self._earlier_samples + step * self._stage.schedule.step_samples

    def _items(self, step: int, split: str) -> Sequence[Item]:
        return self._run.pool.at(self._earlier_steps + step, split)

    def _record_progress(self, step: int) -> None:
        progress, schedule = self._progress, self._stage.schedule
        progress.steps, progress.samples = step, step * schedule.step_samples
        progress.seconds = time.monotonic() - self._started_s
        progress.cpu_seconds = time.process_time() - self._started_cpu_s

    def _log(self, step: int, recent: Sequence[Mapping[str, float]]) -> None:
        means = {name: fmean(losses[name] for losses in recent) for name in recent[0]}
        means |= {"rate": self._stage.schedule.rate_at(step - 1), "seconds": self._progress.seconds}
        self._logs.write_row("train", step, means)

    def _checkpoint(self, step: int, batch: Batch, *, validate: bool) -> None:
        if not self._optimiser.is_finite(batch):
            raise self._divergence_error(step)
        on_main(lambda: self._save(step, validate=validate))
        self._saved_step = step

    def _save(self, step: int, *, validate: bool) -> None:
        run, stage, state = self._run, self._stage, self._optimiser.state()
        with self._optimiser.averaged_weights():
            if validate and (items := self._items(step - 1, VAL)):
                validation = stage.validate(run.model, items)
                self._logs.write_validation(step, validation)
                self._progress.validation = {name: float(score) for name, score in validation.scores.items()}
                self._progress.validated_at_step = step
                tqdm.write(f"{stage.name} step {step}: {describe_scores(validation.scores)}", sys.stderr)
            run.save(state, stage)

    def _divergence_error(self, step: int) -> SimgenError:
        kept = f"the checkpoint of step {self._saved_step} is kept" if self._saved_step else "nothing of it was saved"
        return SimgenError(
            f"the loss of {self._stage.name} turned NaN or infinite at step {step}, and {kept}; "
            "start another run with a lower rate or without fp16"
        )

    def _progress_bar(self) -> tqdm:
        return tqdm(
            desc=self._stage.name,
            total=self._end,
            initial=self._first,
            unit="step",
            mininterval=0.5 if sys.stderr.isatty() else _LOG_FILE_INTERVAL_S,
            maxinterval=_LOG_FILE_INTERVAL_S,
            disable=not self._run.accelerator.is_main_process,
        )


def describe_scores(scores: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.4f}" for name, value in scores.items())
