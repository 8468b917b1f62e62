"""The optimiser of one stage: its steps, the moving average of the weights, and the state that resuming needs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import nn

from lfgen_models.training.muon import Muon
from lfgen_models.training.settings import RunSettings
from lfgen_models.training.task import Batch, Stage
from simgen import SimgenError
from simgen.toolkit import derive_seed

_AVERAGE_RAMP_STEPS = 10
"""The moving average's decay is at most step / (step + this), so that it soon forgets the initial weights."""


class _Objective(nn.Module):
    """Wraps a stage's losses as a forward pass, since that is what accelerate autocasts and synchronises."""

    def __init__(self, model: nn.Module, stage: Stage, *, compiled: bool) -> None:
        super().__init__()
        self.model, self.stage = model, stage
        self._losses = torch.compile(stage.losses) if compiled else stage.losses

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        losses = self._losses(self.model, batch)
        if not self.stage.uses_every_parameter:
            # Muon and distributed training need a gradient for each parameter in every step, so the unused get zero.
            firsts = torch.cat([one.flatten()[:1] for one in self.model.parameters() if one.requires_grad])
            losses["loss"] = losses["loss"] + 0 * firsts.sum()
        return losses


@contextmanager
def _compiler_errors() -> Iterator[None]:
    try:
        yield
    except torch._dynamo.exc.BackendCompilerFailed as error:  # Importing it above would cost `infer` a second.
        cause = str(error.inner_exception).partition("\n")[0]
        raise SimgenError(f"torch.compile failed ({cause}); run again with --set loop.compile=false") from error


class StageOptimiser:
    """Trains the parts of ``model`` that the stage names, and freezes the rest."""

    def __init__(self, accelerator: Accelerator, model: nn.Module, stage: Stage, settings: RunSettings) -> None:
        self._accelerator, self._model, self._stage, self._seed = accelerator, model, stage, settings.seed
        frozen = [] if stage.uses_every_parameter else [one for one in model.parameters() if not one.requires_grad]
        model.requires_grad_(False).eval()
        self._parts = [part.requires_grad_(True).train() for part in stage.trained(model)]
        for parameter in frozen:
            parameter.requires_grad_(False)
        self._parameters = {name: value for name, value in model.named_parameters() if value.requires_grad}
        schedule = stage.schedule
        optimiser = (Muon if schedule.optimiser == "muon" else torch.optim.AdamW)(
            self._parameters.values(), schedule.rate, (0.9, schedule.beta2), weight_decay=schedule.weight_decay
        )
        objective = _Objective(model, stage, compiled=settings.loop.compile)
        self._objective, self._torch_optimiser = accelerator.prepare(objective, optimiser)
        self._averages = {name: value.detach().clone() for name, value in self._parameters.items() if schedule.average}
        self._first_scaling = accelerator.scaler.state_dict() if accelerator.scaler else {}

    def step(self, step: int, batches: Sequence[Batch]) -> dict[str, float]:
        """Take one optimiser step on its batches, and return the losses as means over all passes and processes."""
        accelerator, schedule = self._accelerator, self._stage.schedule
        passes = []
        for index, batch in enumerate(batches):
            # Seeding every pass makes resuming exact without storing the generator's state.
            torch.manual_seed(derive_seed(self._seed, self._stage.name, step, index, accelerator.process_index))
            # Gradients are exchanged between processes only in the last pass of a step.
            exchange = nullcontext() if index == len(batches) - 1 else accelerator.no_sync(self._objective)
            with exchange, _compiler_errors():
                losses = self._objective(
                    send_to_device(batch, accelerator.device, non_blocking=accelerator.device.type == "cuda")
                )
                accelerator.backward(losses["loss"] / len(batches))
            passes.append(torch.stack([value.detach().float() for value in losses.values()]))
        if schedule.clip_norm:
            accelerator.clip_grad_norm_(self._parameters.values(), schedule.clip_norm)
        for group in self._torch_optimiser.param_groups:
            group["lr"] = schedule.rate_at(step)
        self._torch_optimiser.step()
        self._torch_optimiser.zero_grad()
        decay = min(schedule.average, step / (step + _AVERAGE_RAMP_STEPS))
        for name, average in self._averages.items():
            average.lerp_(self._parameters[name].detach(), 1 - decay)
        return dict(zip(losses, accelerator.reduce(torch.stack(passes).mean(0), "mean").tolist(), strict=True))

    def is_finite(self, batch: Batch) -> bool:
        """Return whether the weights and a fresh loss are finite. The loss from ``step`` predates the last update."""
        with self._evaluating(), self._accelerator.autocast():
            loss = self._stage.losses(self._model, send_to_device(batch, self._accelerator.device))["loss"]
        faults = torch.stack([~value.isfinite().all() for value in (loss, *self._parameters.values())])
        return not self._accelerator.reduce(faults.sum(), "sum").item()

    @contextmanager
    def averaged_weights(self) -> Iterator[None]:
        """Within this context the model is in evaluation mode, with the averaged weights if there are any."""
        self._swap_averages()
        try:
            with self._evaluating():
                yield
        finally:
            self._swap_averages()

    def state(self) -> dict[str, torch.Tensor]:
        """Return what resuming needs beside the saved weights: the optimiser's state, and any unaveraged weights."""
        state = {f"raw/{name}": self._parameters[name].detach().clone() for name in self._averages}
        for name, parameter in self._parameters.items():
            state |= {f"{key}/{name}": value for key, value in self._torch_optimiser.state.get(parameter, {}).items()}
        if scaler := self._accelerator.scaler:
            # safetensors holds only tensors, so the fp16 loss scaler's state is stored as the bytes of its JSON.
            state["scaler/"] = torch.tensor(list(json.dumps(scaler.state_dict()).encode()), dtype=torch.uint8)
        return state

    def restore(self, state: Mapping[str, torch.Tensor]) -> None:
        """Resume from ``state``. The model must have held the checkpoint's weights when this object was made."""
        ordered = [parameter for group in self._torch_optimiser.param_groups for parameter in group["params"]]
        places = {parameter: place for place, parameter in enumerate(ordered)}
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for stored, value in state.items():
            key, _, name = stored.partition("/")
            if key == "raw":
                self._parameters[name].detach().copy_(value)
            elif key != "scaler":
                moments.setdefault(places[self._parameters[name]], {})[key] = value
            elif self._accelerator.scaler:
                self._accelerator.scaler.load_state_dict(json.loads(bytes(value.tolist())))
        self._torch_optimiser.load_state_dict(self._torch_optimiser.state_dict() | {"state": moments})

    def finish(self) -> None:
        """Leave the averaged weights in the model, so that the next stage starts just as it would after resuming."""
        self._swap_averages()
        if scaler := self._accelerator.scaler:
            scaler.load_state_dict(self._first_scaling)
        self._accelerator.free_memory()

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        self._model.eval()
        torch.manual_seed(self._seed)
        with torch.no_grad():
            yield
        for part in self._parts:
            part.train()

    def _swap_averages(self) -> None:
        for name, average in self._averages.items():
            parameter = self._parameters[name].detach()
            self._averages[name] = parameter.clone()
            parameter.copy_(average)
