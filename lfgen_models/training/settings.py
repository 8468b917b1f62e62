"""The settings that every network shares, and how ``--set`` changes a preset.

Checkpoints store every key. A key that is added later needs a default under which older checkpoints work as before.
"""

import math
from collections.abc import Sequence
from typing import Literal, TypeVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from simgen.toolkit import Section, SettingsParser


class Schedule(Section):
    """The optimiser and learning rate of one stage of training."""

    steps: PositiveInt
    """The number of optimiser steps."""
    batch: PositiveInt
    """The samples in one forward pass, shared equally among the processes."""
    accumulate: PositiveInt = 1
    """The forward passes in one optimiser step, so a step sees `batch * accumulate` samples."""
    rate: PositiveFloat
    """The peak learning rate."""
    warmup_steps: NonNegativeInt = 0
    """The steps over which the learning rate rises to its peak."""
    decay: Literal["constant", "halving", "cosine"] = "constant"
    """How the learning rate falls: not at all, by half every `halve_every` steps, or along a cosine."""
    halve_every: PositiveInt = 100_000
    """The steps between two halvings of the learning rate, if `decay` is `halving`."""
    final_fraction: float = Field(default=0.01, ge=0, le=1)
    """The fraction of the peak learning rate at which the cosine ends."""
    optimiser: Literal["adam", "muon"] = "adam"
    """`adam` is AdamW. `muon` orthogonalises the updates of matrices and kernels, and uses AdamW for the rest."""
    beta2: float = Field(default=0.999, gt=0, lt=1)
    """AdamW's decay rate for the mean of the squared gradients."""
    weight_decay: float = Field(default=0.0, ge=0)
    """The decoupled weight decay, as in AdamW."""
    clip_norm: PositiveFloat | None = None
    """If set, the gradient is scaled down to at most this norm."""
    average: float = Field(default=0.0, ge=0, lt=1)
    """The decay of an exponential moving average (EMA) of the weights, which is then what is validated and saved. 0
    turns it off.
    """

    @property
    def step_samples(self) -> int:
        return self.batch * self.accumulate

    def rate_at(self, step: int) -> float:
        """Return the learning rate of the step that follows ``step`` finished ones."""
        rate = self.rate * min(1.0, (step + 1) / (self.warmup_steps + 1))
        if self.decay == "halving":
            return rate * 0.5 ** (step // self.halve_every)
        if self.decay == "cosine":
            falling = (1 + math.cos(math.pi * min(1.0, step / self.steps))) / 2
            return rate * (self.final_fraction + (1 - self.final_fraction) * falling)
        return rate


class Loop(Section):
    """Settings that do not affect what is learnt, so they may change when a run resumes."""

    workers: NonNegativeInt = 0
    """The number of data loader processes for each training process."""
    start_method: Literal["fork", "spawn", "forkserver"] | None = None
    """How the loader processes are started. If unset, Python's default is used."""
    compile: bool = False
    """Whether `torch.compile` compiles the forward and backward passes. That takes minutes, and is meant for GPUs."""
    log_every: PositiveInt = 10
    """The steps between two rows of the training log."""
    checkpoint_every: PositiveInt = 100
    """The steps between two checkpoints. The last step and every validation also save one."""
    validate_every: PositiveInt = 500
    """The steps between two validations."""
    follow_every: PositiveInt = 100
    """With `--follow`, the steps between two searches for new shards."""


class Live(Section):
    """The replay buffer of `scenario:NAME`."""

    buffer_clips: PositiveInt | None = None
    """With `scenario:NAME`, the clips in the replay buffer. If unset it is 32, or as few as 4 where those would exceed
    4 GB.
    """
    samples_per_clip: PositiveInt | None = None
    """With `scenario:NAME`, the samples that are trained on for each new clip. If unset it is 128 for each of a clip's
    key frames, or with events 1,000 for each second.
    """


class RunSettings(Section):
    """The base class of every network's settings."""

    seed: NonNegativeInt = 0
    """Seeds the initial weights and every training sample."""
    precision: Literal["no", "bf16", "fp16"] | None = None
    """Mixed precision: `bf16`, or on a GPU `fp16`. If unset it follows `accelerate launch`, and is otherwise float32.
    """
    loop: Loop = Loop()
    live: Live = Live()


Settings = TypeVar("Settings", bound=RunSettings)


def apply_changes(settings: Settings, changes: Sequence[str]) -> Settings:
    """Return ``settings`` with each ``KEY=VALUE`` applied. If a key is given twice, the last value counts."""
    parser = SettingsParser(settings)
    entries = {entry.key: entry for change in changes for entry in parser.read_assignment(change)}
    return parser.validate(entries, settings)
