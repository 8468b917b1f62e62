"""Time our EPIT beside BasicLFSR's, with the same weights: a whole scene, a training step, and our loader alone.

    python -m scripts.benchmarks.benchmark_epit --basiclfsr CHECKOUT --data STILLS

Times are CPU time on one thread, at the size of the preset `paper`. A training step is the best of three.
"""

import argparse
import runpy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from einops import rearrange

import lfgen_models
from lfgen_models.epit import PRESETS, EpitMethod, make_task
from lfgen_models.training.batches import Batches
from scripts.benchmarks.measuring import timed

VIEWS, SCALE, TILE_PX, STRIDE_PX = 5, 2, 32, 16
SCENE_TARGET, STEP_TARGET, LOADER_TARGET = 3.0, 1.3, 100
ROUNDS = 3
TO_MOSAIC = "b u v h w 1 -> b 1 (u h) (v w)"


def load_both(checkout: Path) -> tuple[torch.nn.Module, dict[str, Any], EpitMethod]:
    """Return BasicLFSR's network with random weights, its tiling functions, and our network with the same weights."""
    with mock.patch.dict(sys.modules, dict.fromkeys(("xlwt", "option", "skimage", "matplotlib.pyplot"), mock.Mock())):
        tools = runpy.run_path(str(checkout / "utils/utils.py"))
    build = runpy.run_path(str(checkout / "model/SR/EPIT.py"))["get_model"]
    theirs = build(SimpleNamespace(angRes_in=VIEWS, scale_factor=SCALE))
    with tempfile.TemporaryDirectory() as folder:
        torch.save({"epoch": 0, "state_dict": theirs.state_dict()}, path := Path(folder, "epit.pth"))
        ours = lfgen_models.load_method(path, device="cpu")
    assert isinstance(ours, EpitMethod)
    return theirs, tools, ours


def whole_scene(theirs: torch.nn.Module, tools: dict[str, Any], ours: EpitMethod, side_px: int) -> None:
    low = torch.rand(1, VIEWS, VIEWS, side_px, side_px, 1)

    @torch.no_grad()
    def their_scene() -> torch.Tensor:
        tiles = tools["LFdivide"](rearrange(low, TO_MOSAIC)[0, 0], VIEWS, TILE_PX, STRIDE_PX)
        results = torch.stack([torch.stack([theirs.eval()(tile[None, None])[0, 0] for tile in row]) for row in tiles])
        return tools["LFintegrate"](results, VIEWS, SCALE * TILE_PX, SCALE * STRIDE_PX, *[SCALE * side_px] * 2)

    _, their_s = timed(their_scene)
    _, our_s = timed(lambda: ours.upscale(low[0, ..., 0].numpy(), SCALE))
    report(f"a scene of {VIEWS}x{VIEWS}x{side_px}x{side_px}", their_s, our_s, SCENE_TARGET)


def training_step(theirs: torch.nn.Module, ours: EpitMethod, batch: int) -> None:
    low, high = (torch.rand(batch, VIEWS, VIEWS, side, side, 1) for side in (TILE_PX, SCALE * TILE_PX))

    losses: list[float] = []

    def stepper(network: torch.nn.Module, given: torch.Tensor, target: torch.Tensor) -> Callable[[], None]:
        optimiser = torch.optim.Adam(network.train().requires_grad_(True).parameters(), 2e-4)

        def step() -> None:
            optimiser.zero_grad()
            loss = (network(given) - target).abs().mean()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())

        return step

    steps = stepper(theirs, rearrange(low, TO_MOSAIC), rearrange(high, TO_MOSAIC)), stepper(ours.network, low, high)
    rounds = [[timed(step) for step in steps] for _ in range(ROUNDS)]
    their_s, our_s = (min(cpu_s for _, cpu_s in turns) for turns in zip(*rounds, strict=True))
    their_loss, our_loss = losses[-2:]
    report(f"a training step at batch {batch}", their_s, our_s, STEP_TARGET)
    print(f"the last step's loss: BasicLFSR {their_loss:.6f}, simgen {our_loss:.6f}")


def loader(data: Path) -> None:
    """Time the loader while it replaces its whole pool of scenes once, so that reading the scenes counts in full."""
    settings = PRESETS["paper"]
    task = make_task(settings)
    (stage,), items = task.stages(), [item for item in task.list_source(data).items if item.split == "train"]
    patches = settings.data.pool * settings.data.reuse
    steps = patches // stage.schedule.batch
    batches = Batches(stage.sampler, items, settings.seed, stage.name, stage.schedule)
    batches[0]
    _, seconds = timed(lambda: all(isinstance(batches[step], dict) for step in range(steps, 2 * steps)) or sys.exit(1))
    print(f"the loader: {patches / seconds:.0f} patches a second on one core (target {LOADER_TARGET})")


def report(what: str, their_s: float, our_s: float, target: float) -> None:
    print(f"{what}: BasicLFSR {their_s:.2f} s, simgen {our_s:.2f} s, {their_s / our_s:.2f}x (target {target}x)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--basiclfsr", type=Path, help="a checkout of BasicLFSR")
    parser.add_argument("--data", type=Path, help="a data set with RGB key frames, for the loader")
    parser.add_argument("--side", type=int, default=48, help="the scene's side in input pixels")
    parser.add_argument("--batch", type=int, default=1, help="the paper's 4 needs about 10 GB")
    options = parser.parse_args()
    if not (options.basiclfsr or options.data):
        parser.error("give --basiclfsr, --data or both")
    torch.set_num_threads(1)
    if options.data:
        loader(options.data)
    if options.basiclfsr:
        theirs, tools, ours = load_both(options.basiclfsr)
        whole_scene(theirs, tools, ours, options.side)
        training_step(theirs, ours, options.batch)


if __name__ == "__main__":
    main()
