"""A whole super-resolution network in one module, which needs only its line in ``MODELS`` to be trained and scored."""

import json

import numpy as np
import torch
from torch.nn import functional

import lfgen_models
from lfgen_models.light_field_task import LightFieldTask
from lfgen_models.method import NetworkMethod
from lfgen_models.training import RunSettings, Schedule, Stage, Validation
from simgen.cli import main
from simgen.lightfield import RandomCrops, Variant, degraded_pair
from tests.lfgen_models.epit.light_fields import write_planes


class Settings(RunSettings):
    schedule: Schedule = Schedule(steps=60, batch=2, rate=0.03, decay="cosine")


PRESETS = {"tiny": Settings()}


class Upscaler(torch.nn.Module):
    """Sharpens the bicubic enlargement of each view (..., h, w) with one convolution."""

    def __init__(self):
        super().__init__()
        self.detail = torch.nn.Conv2d(1, 4, 3, padding=1, padding_mode="replicate", bias=False)
        torch.nn.init.zeros_(self.detail.weight)

    def forward(self, low):
        images = low.reshape(-1, 1, *low.shape[-2:])
        edges = images - functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
        high = functional.interpolate(images, scale_factor=2, mode="bicubic")
        high = high + functional.pixel_shuffle(self.detail(edges), 2)
        return high.reshape(*low.shape[:-2], *high.shape[-2:])


def sample(items, rngs):
    # A real sampler would keep this between batches, as EPIT's does, since it holds scenes in memory.
    crops = RandomCrops([scene for item in items for scene in item.source], size_px=32, views=3)
    pairs = [degraded_pair(crops[n], Variant(2), rng, luma=True) for n, rng in enumerate(rngs.samples, rngs.first)]
    low, high = (torch.from_numpy(np.array([pair[n][..., 0] for pair in pairs])) for n in (0, 1))
    return {"low": low, "high": high}


class UpscaleStage(Stage):
    def losses(self, model, batch):
        return {"loss": functional.mse_loss(model(batch["low"]), batch["high"])}

    def validate(self, model, items):
        return Validation({})


class UpscaleTask(LightFieldTask):
    def build(self, *, pretrained):
        return Upscaler()

    def stages(self):
        return [UpscaleStage("upscale", self.settings.schedule, sample)]


class UpscaleMethod(NetworkMethod):
    tasks, scales = ("spatial",), (2,)

    @torch.no_grad()
    def upscale(self, low, scale):
        return self.network(self.to_device(low)).cpu().numpy()


make_task = UpscaleTask


def load_method(weights, *, device):
    return UpscaleMethod(Upscaler()).load(weights, device)


def test_it_beats_bicubic_on_held_out_maps_and_its_training_data_is_marked(tmp_path, monkeypatch, capsys):
    def scores(split):
        capsys.readouterr()
        assert main(["eval", "runs/upscaler,bicubic", "planes", "--scales=2", "--splits", split, "--json"]) == 0
        return json.loads(capsys.readouterr().out)["summary"]

    monkeypatch.setitem(lfgen_models.MODELS, "upscaler", __name__)
    monkeypatch.chdir(tmp_path)
    write_planes(tmp_path / "planes")
    assert main(["train", "upscaler", "planes"]) == 0
    ours, bicubic = scores("test")
    assert ours["psnr"] > bicubic["psnr"] + 0.5 and not ours["trained_on"]
    assert scores("train")[0]["trained_on"]
