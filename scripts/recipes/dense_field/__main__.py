"""Refocus, see through a fence and estimate depth, with 4 views, with 25 generated ones and with the true 25."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

import simgen
from scripts.recipes.dense_field.fence import FencedWorld
from scripts.recipes.dense_field.field import Field
from scripts.recipes.dense_field.picture import draw
from scripts.recipes.dense_field.scores import Truth
from simgen.evaluation import BASELINES, WINDOW_US, GeneratedViews, baseline
from simgen.toolkit import sha256_of

MAPS = ("floating-lounge", "lobby", "lounge")
"""The near world's test maps, but for the table top, which is nearer than the fence."""
CHANGES = {"regions": 2, "duration_s": 0.06, "frames.rate_hz": 25, "rig.width": 128, "rig.height": 96}
CHANGES |= {"rig.baseline_m": 0.03}
HEADINGS = ("Refocusing: error, %", "Through the fence: correlation", "Depth: error, px", "Depth: right, %")
DECIMALS = (1, 3, 3, 1)


def open_model(model: str, network: str | None) -> tuple[Any, str, dict[str, str]]:
    """Return the method, its name, and what tells it from others of that name."""
    if model in BASELINES:
        return baseline(model), model, {}
    import lfgen_models

    method: Any = lfgen_models.load_method(model, network=network or ())
    return method, method.name, {"model_sha256": sha256_of(lfgen_models.open_checkpoint(model).path)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="the folder for the clips and pictures")
    parser.add_argument("model", nargs="?", default="plane-sweep", help="a run or a baseline (default: plane-sweep)")
    parser.add_argument("--network", metavar="MODULE:CLASS", help="the code of a run of `simgen train events`")
    options = parser.parse_args()
    method, name, details = open_model(options.model, options.network)
    if "events" not in method.tasks:
        parser.error(f"{options.model} does not generate event views")
    made = options.work / f"generated-{details.get('model_sha256', name)[:12]}"
    scenario = simgen.load_scenario("lfe-indoor", CHANGES)
    for folder, world in (("clear", None), ("fenced", FencedWorld())):
        simgen.run(scenario, options.work / folder, maps=MAPS, world=world)

    scores, others = defaultdict(list), []
    for shards in zip(*(simgen.open_dataset(options.work / folder) for folder in ("clear", "fenced")), strict=True):
        truth = Truth(*shards)
        generated = [
            simgen.Shard(
                GeneratedViews(method, shard, made / folder, name, span_us=truth.window, details=details).write()
            )
            for shard, folder in zip(shards, ("clear", "fenced"), strict=True)
        ]
        fields = {
            "4 corners": tuple(Field.read(shard, truth.window, 2) for shard in shards),
            "generated 25": tuple(Field.read(shard, (0, WINDOW_US), 5) for shard in generated),
            "true 25": tuple(Field.read(shard, truth.window, 5) for shard in shards),
        }
        for row, (clear, fenced) in fields.items():
            scores[row].append((truth.refocusing(clear), truth.seeing_through(fenced), *truth.depth(clear)))
        others.append((truth.seeing_through(Field.read(truth.fenced, truth.window, 1)), *truth.timing(generated[0])))
        draw(truth, fields, made / f"{truth.clear.header.clip}.png")

    print(f"| Views | {' | '.join(HEADINGS)} |\n|---{'|--:' * len(HEADINGS)}|")
    for row, values in scores.items():
        means = (f"{mean:.{decimals}f}" for mean, decimals in zip(np.mean(values, axis=0), DECIMALS, strict=True))
        print(f"| {row} | {' | '.join(means)} |")
    wins = (np.subtract(scores["generated 25"], scores["4 corners"]) * (-1, 1, -1, 1) > 0).sum(axis=0)
    print(f"| Clips in which {name} helps | {' | '.join(f'{count} of {len(others)}' for count in wins)} |")
    alone, written, even = np.mean(others, axis=0)
    print(f"\nThrough the fence, the central view alone has a correlation of {alone:.2f}.")
    print(f"Its generated maps of 4 ms have {written:.2f} with the true ones, or {even:.2f} with evenly spread times.")
    print(f"The pictures are in {made}")


if __name__ == "__main__":
    main()
