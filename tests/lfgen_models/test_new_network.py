"""A whole new network in one module, which needs only its line in ``MODELS`` to be trained and scored."""

import json

import numpy as np
import pytest
import torch
from torch.nn.functional import mse_loss

import lfgen_models
from lfgen_models.method import NetworkMethod
from lfgen_models.training import RunSettings, Schedule, Stage, Task, Validation
from simgen.cli import main
from simgen.evaluation import read_count_grid
from tests.evaluation.scenes import WINDOW_US, count_field, write_clip


class Settings(RunSettings):
    schedule: Schedule = Schedule(steps=40, batch=1, rate=0.1, decay="cosine")


PRESETS = {"tiny": Settings()}


def sample(items, rngs):
    grids = [read_count_grid(items[rng.integers(len(items))].source, (0, WINDOW_US)) for rng in rngs.samples]
    return {"views": torch.tensor(np.array(grids), dtype=torch.float32).flatten(0, 2)}


class CopyStage(Stage):
    def losses(self, model, batch):
        return {"loss": mse_loss(model(batch["views"]), batch["views"])}

    def validate(self, model, items):
        return Validation({})


class CopyTask(Task):
    def build(self, *, pretrained):
        return torch.nn.Conv2d(2, 2, 1, bias=False)

    def stages(self):
        return [CopyStage("copy", self.settings.schedule, sample)]


class CopyMethod(NetworkMethod):
    tasks = ("reconstruct",)

    @torch.no_grad()
    def reconstruct(self, counts):
        return self.network(self.to_device(counts).flatten(0, 1)).relu().cpu().numpy().reshape(counts.shape)


make_task = CopyTask


def load_method(weights, *, device):
    return CopyMethod(make_task(weights.settings(Settings)).build(pretrained=False)).load(weights, device)


@pytest.fixture
def simgen(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(lfgen_models.MODELS, "copy", __name__)
    monkeypatch.chdir(tmp_path)
    return lambda command: (main(command.split()), *capsys.readouterr())


def test_it_trains_and_its_scores_on_training_data_are_marked(simgen, tmp_path):
    write_clip(tmp_path / "town.h5", [count_field(3)], split="train")
    assert simgen("train copy town.h5 --set schedule.steps=60")[0] == 0
    copy, empty = json.loads(simgen("eval runs/copy,empty town.h5 --splits train --json")[1])["summary"]
    assert (copy["parameters"], copy["trained_on"], empty["trained_on"]) == (4, True, False)
    assert copy["psnr"] > empty["psnr"] + 15
    status, _, error = simgen("infer runs/copy town.h5 --out results")
    assert status == 2 and "defines no infer()" in error
