"""What each thing in the folder 0.2.0 gives a user. ``values.npz`` holds what these gave under that release.

Commit 1c61897 made them all, from synthetic data and the folder format-1. The checkpoints had two steps of each stage.
So that they compress, and every layer counts, their weights were then replaced by coarse random ones.
"""

import lzma
from pathlib import Path

import numpy as np

import simgen

STORED = Path(__file__).with_name("0.2.0")


def benchmark():
    from simgen.lightfield import find_scenes, make_pair, recipe_of

    scenes = find_scenes(STORED / "benchmark")
    for scene in scenes:
        field = scene.load(2)
        yield f"{scene.name}/views", field.views
        for number, variant in enumerate(recipe_of(scenes).variants()):
            low, target, disparity = make_pair(field, variant, name=scene.name, luma=True)
            yield from {f"{scene.name}/{number}/low": low, f"{scene.name}/{number}/target": target[0, 0]}.items()
            if disparity is not None:
                yield f"{scene.name}/{number}/disparity", disparity


def imported():
    (shard,) = simgen.open_dataset(STORED / "imported")
    for view, events in shard.events().items():
        yield from ((f"{view}/{name}", events[name]) for name in "xytp")
        yield f"{view}/frame times", shard.view_frame_times_us(view)
        yield f"{view}/frame", shard.nearest_rgb(30_000, [view])
    yield "valid", shard.valid()
    yield "counts", shard.count_maps()
    yield "intrinsics", shard.calibration().intrinsics
    yield "offsets", shard.calibration().offsets_m
    yield "start", shard.attributes["t_offset_us"]


def epit(folder):
    yield "large", _method("epit", folder).upscale(_pattern(3, 3, 6, 7) / 4, 2)


def s2d_lfe(folder):
    method, counts = _method("s2d-lfe", folder), _pattern(3, 3, 2, 8, 12) * 40
    yield "generated", method.generate(counts[::2, ::2], np.array([[0.5, 0.5]]), (0, 33_000), 0)
    yield "reconstructed", method.reconstruct(counts)[1]


def _method(model, folder):
    import lfgen_models

    path = folder / f"{model}.safetensors"
    path.write_bytes(lzma.decompress((STORED / f"{path.name}.xz").read_bytes()))
    return lfgen_models.load_method(path, device="cpu")


def _pattern(*shape):
    return (np.arange(np.prod(shape)) ** 2 % 13 % 5).reshape(shape).astype(np.float32)
