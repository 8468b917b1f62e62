"""Time our EPIT beside BasicLFSR's, with the same weights: a whole scene, a training step, and our loader alone.

    python -m scripts.benchmarks.benchmark_epit [--device cuda]

The size is that of the preset `paper`. On the CPU, times are processor time on one thread, in float32. On a card they
are wall time at the paper's batch, and ours is also timed with `precision=bf16` and with `compile=true`. Each network
takes its steps in a row, as in training. The first only warms up, and the best of the others counts.
"""

import argparse
import runpy
import sys
import tempfile
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from einops import rearrange
from torch import Tensor

import lfgen_models
from lfgen_models.epit import PRESETS, EpitMethod, make_task
from lfgen_models.training.batches import Batches
from scripts.benchmarks.measuring import given_or_made, timed
from scripts.benchmarks.reporting import peer_checkout, report_row, report_target, run_benchmark, skip

VIEWS, SCALE, TILE_PX, STRIDE_PX = 5, 2, 32, 16
SCENE_TARGET, LOADER_TARGET = 3.0, 100
STEP_TARGETS, STEPS, BATCHES = {"cpu": 1.5, "cuda": 2.0}, {"cpu": 3, "cuda": 20}, {"cpu": 1, "cuda": 4}
ON_A_CARD: dict[str, dict[str, bool]] = {
    ", in bf16": {"bf16": True},
    ", in bf16 and compiled": {"bf16": True, "compiled": True},
}
TO_MOSAIC = "b u v h w 1 -> b 1 (u h) (v w)"


def load_both(checkout: Path, device: str) -> tuple[torch.nn.Module, dict[str, Any], EpitMethod]:
    """Return BasicLFSR's network with random weights, its tiling functions, and our network with the same weights."""
    with mock.patch.dict(sys.modules, dict.fromkeys(("xlwt", "option", "skimage", "matplotlib.pyplot"), mock.Mock())):
        tools = runpy.run_path(str(checkout / "utils/utils.py"))
    build = runpy.run_path(str(checkout / "model/SR/EPIT.py"))["get_model"]
    theirs = build(SimpleNamespace(angRes_in=VIEWS, scale_factor=SCALE))
    with tempfile.TemporaryDirectory() as folder:
        torch.save({"epoch": 0, "state_dict": theirs.state_dict()}, path := Path(folder, "epit.pth"))
        ours = lfgen_models.load_method(path, device=device)
    assert isinstance(ours, EpitMethod)
    return theirs.to(device), tools, ours


def seconds(work: Callable[[], object], device: str) -> float:
    if device == "cpu":
        return timed(work)[1]
    torch.cuda.synchronize()
    return timed(work)[0] + timed(torch.cuda.synchronize)[0]


def whole_scene(theirs: torch.nn.Module, tools: dict[str, Any], ours: EpitMethod, side_px: int, device: str) -> None:
    low = torch.rand(1, VIEWS, VIEWS, side_px, side_px, 1)

    @torch.no_grad()
    def their_scene() -> torch.Tensor:
        tiles = tools["LFdivide"](rearrange(low, TO_MOSAIC)[0, 0], VIEWS, TILE_PX, STRIDE_PX).to(device)
        results = torch.stack([torch.stack([theirs.eval()(tile[None, None])[0, 0] for tile in row]) for row in tiles])
        return tools["LFintegrate"](results.cpu(), VIEWS, SCALE * TILE_PX, SCALE * STRIDE_PX, *[SCALE * side_px] * 2)

    # A card chooses its kernels in the first call.
    works, repeats = (their_scene, lambda: ours.upscale(low[0, ..., 0].numpy(), SCALE)), 1 if device == "cpu" else 3
    their_s, our_s = (min(seconds(work, device) for _ in range(repeats)) for work in works)
    report(f"A scene of {VIEWS}x{VIEWS}x{side_px}x{side_px}", their_s, our_s, device, SCENE_TARGET)


def train(
    network: torch.nn.Module, given: Tensor, target: Tensor, *, bf16: bool = False, compiled: bool = False
) -> tuple[float, Tensor]:
    """Train a copy of the network. Return its best step's time, and each step's loss."""
    network, device, losses = deepcopy(network).train().requires_grad_(True), given.device.type, []
    optimiser, forward = torch.optim.Adam(network.parameters(), 2e-4), torch.compile(network, disable=not compiled)

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=bf16):
            loss = (forward(given) - target).abs().mean()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())

    times_s = [seconds(step, device) for _ in range(STEPS[device])]
    return min(times_s[1:]), torch.tensor(losses)


def training_step(theirs: torch.nn.Module, ours: EpitMethod, batch: int, device: str) -> None:
    low, high = (torch.rand(batch, VIEWS, VIEWS, side, side, 1, device=device) for side in (TILE_PX, SCALE * TILE_PX))
    their_s, their_losses = train(theirs, rearrange(low, TO_MOSAIC), rearrange(high, TO_MOSAIC))
    for name, options in ({"": {}} | (ON_A_CARD if device == "cuda" else {})).items():
        our_s, our_losses = train(ours.network, low, high, **options)
        report(f"A training step at batch {batch}{name}", their_s, our_s, device, STEP_TARGETS[device])
        # cuDNN's convolutions round to 10 bits by default.
        error, allowed = (our_losses / their_losses - 1).abs().max(), 1e-4 if device == "cpu" else 2e-2
        report_target(f"Every step's loss is BasicLFSR's, within {allowed:g} ({error:.1e})", bool(error <= allowed))


def loader(data: Path) -> None:
    """Time the loader while it replaces its whole pool of scenes once, so that reading the scenes counts in full."""
    settings = PRESETS["paper"]
    task = make_task(settings)
    (stage,), items = task.stages(), [item for item in task.list_source(data).items if item.split == "train"]
    patches = settings.data.pool * settings.data.reuse
    steps = patches // stage.schedule.batch
    batches = Batches(stage.sampler, items, settings.seed, stage.name, stage.schedule)
    batches[0]
    _, cpu_s = timed(lambda: all(isinstance(batches[step], dict) for step in range(steps, 2 * steps)) or sys.exit(1))
    report_row("EPIT's loader, on one core", f"{patches / cpu_s:.0f} patches a second")
    report_target(f"{LOADER_TARGET} patches a second", patches / cpu_s >= LOADER_TARGET)


def report(job: str, their_s: float, our_s: float, device: str, target: float) -> None:
    job += f", on {torch.cuda.get_device_name()}" if device == "cuda" else ""
    report_row(job, f"{our_s:.3g} s", peer=f"BasicLFSR: {their_s:.3g} s", ratio=their_s / our_s)
    report_target(f"{job}: {target:g} times as fast as BasicLFSR", their_s / our_s >= target)


def main(device: str = "cpu") -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=BATCHES, default=device)
    parser.add_argument("--data", type=Path, help="RGB key frames for the loader; by default a clip is made")
    parser.add_argument("--side", type=int, default=48, help="the scene's side in input pixels")
    parser.add_argument("--batch", type=int, help="by default 1 on the CPU, and the paper's 4 on a card")
    parser.add_argument("--only", choices=("loader", "scene", "step"))
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        skip("PyTorch finds no CUDA card")
    torch.set_num_threads(1)
    theirs, tools, ours = load_both(peer_checkout("BasicLFSR"), options.device)
    if options.only in (None, "loader") and options.device == "cpu":
        with given_or_made(options.data, "downtown", "events=false", "duration_s=1") as data:
            loader(data)
    if options.only in (None, "scene"):
        whole_scene(theirs, tools, ours, options.side, options.device)
    if options.only in (None, "step"):
        training_step(theirs, ours, options.batch or BATCHES[options.device], options.device)


if __name__ == "__main__":
    run_benchmark(main)
