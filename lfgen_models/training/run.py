"""A run's folder and data, as every stage sees them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from accelerate import Accelerator
from torch import nn

from lfgen_models.training.checkpoint import MODEL_FILE, RESUME_FILE, RUN_FILE, STATE_PREFIX, SUFFIX, write_checkpoint
from lfgen_models.training.processes import on_main, say
from lfgen_models.training.records import Card, DataRecord, Progress, RunRecord
from lfgen_models.training.request import Request
from lfgen_models.training.settings import RunSettings
from lfgen_models.training.sources import Pool
from simgen.toolkit import write_text_atomically


@dataclass
class Run:
    request: Request
    record: RunRecord
    settings: RunSettings
    accelerator: Accelerator
    pool: Pool
    model: nn.Module
    progress: dict[str, Progress]
    started_s: float = field(default_factory=time.monotonic)

    def write_record(self) -> None:
        self.record = self.record.model_copy(update={"data": self.pool.record})
        text = self.record.model_dump_json(indent=2) + "\n"
        on_main(self.accelerator, lambda: write_text_atomically(self.request.out / RUN_FILE, text))

    def follow(self, step: int) -> None:
        """Take in new items, unless this step was passed before a kill. The record is stored before they are used."""
        if not self.request.follow or step % self.settings.loop.follow_every or step <= self.pool.record.looked_at_step:
            return
        before = len(self.pool.record.items)
        self.pool.record = on_main(self.accelerator, lambda: self._admit(step))
        if joined := len(self.pool.record.items) - before:
            say(self.accelerator, f"took in {joined} more at step {step}")
            if not self.accelerator.is_main_process:
                self.pool.look()
        self.write_record()

    def is_out_of_time(self) -> bool:
        if (minutes := self.request.minutes) is None:
            return False
        return on_main(self.accelerator, lambda: time.monotonic() - self.started_s >= 60 * minutes)

    def card(self) -> Card:
        return Card(
            **dict(self.record),
            parameters=sum(parameter.numel() for parameter in self.model.parameters()),
            device=self.accelerator.device.type,
            processes=self.accelerator.num_processes,
            stages=self.progress,
        )

    def save(self, state: Mapping[str, torch.Tensor], finished_stage: str | None) -> None:
        """The file to resume from goes first, since the others can be made from it after a kill."""
        tensors = self.model.state_dict() | {STATE_PREFIX + name: value for name, value in state.items()}
        write_checkpoint(self.request.out / RESUME_FILE, tensors, self.card())
        self.save_weights(self.card(), finished_stage)

    def save_weights(self, card: Card, finished_stage: str | None) -> None:
        for name in filter(None, (finished_stage and f"{finished_stage}{SUFFIX}", MODEL_FILE)):
            write_checkpoint(self.request.out / name, self.model.state_dict(), card)

    def _admit(self, step: int) -> DataRecord:
        self.pool.look()
        return self.pool.admit(step)
