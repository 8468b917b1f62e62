"""Time `simgen convert` beside BasicLFSR's generators, and measure its disk and memory.

    python -m scripts.benchmarks.benchmark_convert SCENE [BASICLFSR_CHECKOUT]

SCENE is a light field of at least 5x5 views, such as EPFL's ISO chart. Both programs get it as the same `.mat` files,
and their start-up is not timed.
"""

import argparse
import contextlib
import io
import os
import runpy
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from unittest.mock import MagicMock

import h5py
import numpy as np
from scipy.io import savemat

from scripts.benchmarks.measuring import run_simgen, timed
from simgen.lightfield import RandomCrops, Recipe, Variant, convert, degraded_pair, find_scenes, to_float

VIEWS = 5
MANY_SCENES = 6
PATCHES = 512
UNUSED_BY_GENERATORS = ("option", "xlwt", "torch", "torch.nn", "torch.nn.functional", "skimage", "einops")


def basiclfsr_generators(checkout: Path, tree: Path, out: Path) -> Callable[[], None]:
    """Import BasicLFSR's generators now, so that their start-up is not timed, and return a function to run them."""
    sys.path.insert(0, str(checkout))
    sys.modules.update({name: MagicMock() for name in UNUSED_BY_GENERATORS})
    mains = {
        split: runpy.run_path(f"{checkout}/Generate_Data_for_{split.title()}.py")["main"]
        for split in ("training", "test")
    }
    for name in UNUSED_BY_GENERATORS:
        del sys.modules[name]
    out.mkdir()

    def generate() -> None:
        paths = {"src_data_path": f"{tree}/", "save_data_path": f"{out}/"}
        with contextlib.redirect_stdout(io.StringIO()):
            for split, main in mains.items():
                main(argparse.Namespace(angRes=VIEWS, scale_factor=2, data_for=split, **paths))

    return generate


def largest_difference(theirs: Path, ours: Path) -> float:
    largest = 0.0
    for path in theirs.rglob("*.h5"):
        with h5py.File(path) as one, h5py.File(ours / path.relative_to(theirs)) as other:
            largest = max(largest, *(np.abs(one[name][:] - other[name][:]).max() for name in one))
    return largest


def size_mb(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def peak_memory_mb(scene: Path, copies: int, work: Path) -> float:
    """Return the peak memory of `simgen convert` with one worker, on ``copies`` copies of the scene."""
    folder = work / f"copies{copies}"
    folder.mkdir()
    for number in range(copies):
        os.link(scene, folder / f"{number}.mat")
    return run_simgen("convert", folder, "--out", f"{folder}-out", "--workers", 1).memory_mb


def measure(scene: Path, checkout: Path | None, work: Path) -> None:
    views, tree = find_scenes(scene)[0].load(VIEWS).views, work / "datasets"
    # The converter refuses one scene in two splits, so training gets its negative, upside down.
    for split, light_field in (("training", 1 - to_float(views)[::-1, :, ::-1]), ("test", to_float(views))):
        (tree / "EPFL" / split).mkdir(parents=True)
        savemat(tree / "EPFL" / split / "scene.mat", {"LF": light_field})
    test_file = tree / "EPFL/test/scene.mat"
    degraded_pair(find_scenes(test_file)[0].load().crop(0, 0, 8, 8), Variant())  # start-up: loads the compiled kernel

    ours = timed(lambda: convert(find_scenes(tree), work / "ours", Recipe(scales=(2,)), "basiclfsr", workers=1))
    print(f"Training and test files at 2x, one worker: {ours[0]:.2f} s, {ours[1]:.2f} s of CPU")
    if checkout:
        theirs = timed(basiclfsr_generators(checkout, tree, work / "theirs"))
        print(f"BasicLFSR's generators: {theirs[0]:.2f} s, {theirs[1]:.2f} s of CPU")
        print(f"Speed-up: {theirs[0] / ours[0]:.1f}x, {theirs[1] / ours[1]:.1f}x in CPU time (target: 5x)")
        print(
            f"Largest difference in any file: {largest_difference(work / 'theirs', work / 'ours'):.1e} (target: 1e-6)"
        )
        shutil.rmtree(work / "theirs")

    convert(find_scenes(test_file), work / "stored", Recipe().changed(shears="-4..4"), workers=1)
    stored, variant = size_mb(work / "stored"), size_mb(work / "ours/data_for_test")
    print(f"9 shears at 2 scales: {stored:.1f} MB, {stored / variant:.0%} of one BasicLFSR test variant (target: 25%)")

    one, many = (peak_memory_mb(test_file, copies, work) for copies in (1, MANY_SCENES))
    print(f"Peak memory: {one:.0f} MB for 1 scene, {many:.0f} MB for {MANY_SCENES} (target: about the same)")

    crops = RandomCrops(find_scenes(work / f"copies{MANY_SCENES}-out") * PATCHES, 64)
    _, cpu = timed(lambda: [degraded_pair(crops[index], Variant(), luma=True) for index in range(PATCHES)])
    print(f"Training patches from the simgen format: {PATCHES / cpu:.0f} a second of CPU (target: 100)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene", type=Path)
    parser.add_argument("checkout", type=Path, nargs="?")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        measure(arguments.scene, arguments.checkout, Path(work))


if __name__ == "__main__":
    main()
