"""A two-stage model of a few weights, which uses every source of randomness that a real one can."""

import numpy as np
import torch
from torch import nn

from lfgen_models.training import Loop, Request, RunSettings, Schedule, Stage, Task, Validation, open_checkpoint, train


class Settings(RunSettings):
    schedule: Schedule = Schedule(steps=12, batch=4, rate=0.05, decay="cosine", warmup_steps=2, average=0.9)
    loop: Loop = Loop(log_every=1, checkpoint_every=4, validate_every=8, follow_every=3)
    noise: float = 0.1


def sample(items, rngs):
    size = rngs.shared.integers(2, 5)
    frames = [items[rng.integers(len(items))] for rng in rngs.samples]
    offsets = torch.tensor([len(item.name) / 10 for item in frames])[:, None, None]
    return {"x": torch.tensor(np.array([rng.random((size, 3), np.float32) for rng in rngs.samples])) + offsets}


class ToyStage(Stage):
    def __init__(self, name, settings, hook):
        super().__init__(name, settings.schedule, sample)
        self.noise, self.hook = settings.noise, hook

    def trained(self, model):
        return [model[self.name]]

    def losses(self, model, batch):
        x = batch["x"]
        result = model["first"](x + self.noise * torch.randn_like(x))
        loss = (model["second"](result) - x).square().mean()
        return {"loss": self.hook(self.name, loss) if torch.is_grad_enabled() else loss}

    def validate(self, model, items):
        error = self.losses(model, {"x": torch.ones(1, 3)})["loss"].item()
        return Validation({"error": error, "items": len(items)}, {"sample": np.zeros((4, 6, 3), np.uint8)})


class Toy(Task):
    def __init__(self, settings, hook):
        self.settings, self.hook = settings, hook

    def build(self, *, pretrained):
        return nn.ModuleDict({"first": nn.Linear(3, 3), "second": nn.Linear(3, 3)})

    def stages(self):
        return [ToyStage(name, self.settings, self.hook) for name in ("first", "second")]


def train_toy(data, out, *changes, hook=lambda stage, loss: loss, **options):
    """``hook`` sees each training pass's loss, and may change it or raise."""
    request = Request("toy", data if isinstance(data, list) else [data], out, changes=changes, **options)
    return train(request, {"tiny": Settings()}, lambda settings: Toy(settings, hook))


def at_pass(number, action):
    """A hook that calls ``action(loss)`` in place of returning the loss of that pass, counted from 1."""
    passes = iter(range(1, 10**6))
    return lambda stage, loss: action(loss) if next(passes) == number else loss


def interrupt(loss):
    raise KeyboardInterrupt


def flat_weights(run):
    return torch.cat([value.flatten() for _, value in sorted(open_checkpoint(run).weights().items())])
