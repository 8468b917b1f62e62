"""Set up accelerate, and coordinate the processes of a distributed run."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState, PartialState
from accelerate.utils import InitProcessGroupKwargs, broadcast_object_list, gather_object

from simgen import InputError, SimgenError

Result = TypeVar("Result")

_MAX_WAIT = timedelta(hours=6)
"""How long the others wait while the main process lists data, validates or saves. NCCL's own limit is ten minutes."""


@contextmanager
def accelerated(precision: str | None) -> Iterator[Accelerator]:
    """Yield an ``Accelerator`` on the GPUs if there are any, with deterministic kernels where torch has them."""
    # accelerate joins several CPU processes into one group only with cpu=True.
    on_cpu = not torch.accelerator.is_available()
    try:
        accelerator = Accelerator(
            mixed_precision=precision,
            cpu=on_cpu,
            gradient_accumulation_steps=1,  # The schedule decides this, whatever `accelerate launch` was told.
            kwargs_handlers=[InitProcessGroupKwargs(timeout=_MAX_WAIT)],
        )
        if accelerator.mixed_precision == "fp16" and accelerator.device.type == "cpu":
            raise InputError("fp16 needs a GPU; on the CPU use --set precision=bf16")
        if accelerator.device.type == "cuda":
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS is deterministic only with this.
            torch.use_deterministic_algorithms(True, warn_only=True)
            # That mode would also fill every new tensor with NaN, which is only an aid to debugging.
            torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        yield accelerator
        accelerator.end_training()
    finally:
        # accelerate keeps its state for the life of the process, which would bind the next run to this precision.
        AcceleratorState._reset_state(reset_partial_state=True)


def on_main(work: Callable[[], Result]) -> Result:
    """Run ``work`` in the main process, and return its result or raise its error in every process."""
    outcome: list = [None, None]
    if PartialState().is_main_process:
        try:
            outcome[0] = work()
        except (SimgenError, OSError) as error:
            outcome[1] = error
    result, failure = broadcast_object_list(outcome)
    if failure:
        raise failure
    return result


def on_each_machine(work: Callable[[], Result]) -> Result:
    """Run ``work`` in each machine's first process, and share its result on that machine, or its error with all."""
    state, result, failure = PartialState(), None, None
    if state.is_local_main_process:
        try:
            result = work()
        except (SimgenError, OSError) as error:
            failure = error
    outcomes = gather_object([(result, failure)])
    for _, failure in outcomes:
        if failure:
            raise failure
    return outcomes[state.process_index - state.local_process_index][0]


def print_on_main(line: str) -> None:
    """Print a line to stderr once, however many processes there are."""
    if PartialState().is_main_process:
        print(line, file=sys.stderr, flush=True)
