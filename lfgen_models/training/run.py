"""The state of a run in progress, and the files that it saves."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from accelerate import Accelerator
from torch import nn

from lfgen_models.training.checkpoint import MODEL_FILE, RESUME_FILE, RUN_FILE, STATE_PREFIX, SUFFIX, write_checkpoint
from lfgen_models.training.data_pool import DataPool
from lfgen_models.training.distributed import on_main, print_on_main
from lfgen_models.training.records import Card, DataRecord, RunRecord, StageProgress
from lfgen_models.training.request import Request
from lfgen_models.training.task import Stage, Task
from simgen.toolkit import write_text_atomically


@dataclass
class Run:
    """What all the stages of a run share: its options, processes, data, model and progress."""

    request: Request
    record: RunRecord
    task: Task
    accelerator: Accelerator
    pool: DataPool
    model: nn.Module
    progress: dict[str, StageProgress]
    started_s: float
    stages: Sequence[Stage]
    """The stages to run, which ``--stage`` may have cut down to one."""

    def steps_done(self, stage: Stage) -> int:
        return self.progress.get(stage.name, StageProgress()).steps

    def last_step(self, stage: Stage) -> int:
        return self.request.steps or stage.schedule.steps

    def is_finished(self, stage: Stage) -> bool:
        return self.steps_done(stage) >= self.last_step(stage)

    def write_record(self) -> None:
        self.record = self.record.model_copy(update={"data": self.pool.record})
        text = self.record.model_dump_json(indent=2) + "\n"
        on_main(lambda: write_text_atomically(self.request.out / RUN_FILE, text))

    def follow(self, step: int) -> None:
        """With ``--follow``, add newly found items, unless the run had passed this step before it was killed.

        The record is written before the items are used, so that a resumed run adds them at the same step.
        """
        every = self.task.settings.loop.follow_every
        if not self.request.follow or step % every or step <= self.pool.record.looked_at_step:
            return
        before = len(self.pool.record.items)
        self.pool.record = on_main(lambda: self._add_new_items(step))
        if joined := len(self.pool.record.items) - before:
            print_on_main(f"took in {joined} more at step {step}")
            if not self.accelerator.is_main_process:
                self.pool.scan()
        self.write_record()

    def is_out_of_time(self) -> bool:
        """Return whether ``--minutes`` have passed. The main process decides, so that all stop at the same step."""
        minutes = self.request.minutes
        return minutes is not None and on_main(lambda: time.monotonic() - self.started_s >= 60 * minutes)

    def card(self) -> Card:
        return Card(
            **dict(self.record),
            parameters=sum(parameter.numel() for parameter in self.model.parameters()),
            device=self.accelerator.device.type,
            processes=self.accelerator.num_processes,
            stages=self.progress,
        )

    def save(self, state: Mapping[str, torch.Tensor], stage: Stage) -> None:
        """Write a checkpoint. The resume file goes first, since the others can be made from it after a kill."""
        tensors = self.model.state_dict() | {STATE_PREFIX + name: value for name, value in state.items()}
        write_checkpoint(self.request.out / RESUME_FILE, tensors, self.card())
        self.save_weights(self.card(), stage)

    def save_weights(self, card: Card, stage: Stage) -> None:
        """Write the latest weights. Where a task has several stages, each finished one also gets a file of its own."""
        stage_files = [f"{stage.name}{SUFFIX}"] if len(self.task.stages()) > 1 and self.is_finished(stage) else []
        for name in (*stage_files, MODEL_FILE):
            write_checkpoint(self.request.out / name, self.model.state_dict(), card)

    def _add_new_items(self, step: int) -> DataRecord:
        self.pool.scan()
        return self.pool.add_pending(step)
