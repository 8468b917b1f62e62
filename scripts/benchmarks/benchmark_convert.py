"""Time `simgen convert` beside BasicLFSR's generators, and measure its disk and memory.

    python -m scripts.benchmarks.benchmark_convert [SCENE]

SCENE is a light field of at least 5x5 views, by default EPFL's ISO chart. Both programs get it as the same `.mat`
files. Times are processor times with one worker, the best of two. The Python calls leave out start-up. BasicLFSR's
commands start with a stand-in for `xlwt` and its options, which they import and do not use.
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

from scripts.benchmarks.measuring import run_command, run_simgen, timed
from scripts.benchmarks.reporting import peer_checkout, reference_data, report_row, report_target, run_benchmark
from simgen.lightfield import RandomCrops, Recipe, Variant, convert, degraded_pair, find_scenes, to_float

VIEWS = 5
SPLITS = "training", "test"
TARGET_RATIO = 15
MANY_SCENES = 6
PATCHES = 512
UNUSED_BY_GENERATORS = ("option", "xlwt", "torch", "torch.nn", "torch.nn.functional", "skimage", "einops")
RUN_SCRIPT = """
import runpy, sys, types
sys.modules.update(xlwt=types.ModuleType("xlwt"), option=types.SimpleNamespace(args=None))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def basiclfsr_generators(checkout: Path, tree: Path, out: Path) -> Callable[[], None]:
    """Import BasicLFSR's generators now, so that their start-up is not timed, and return a function to run them."""
    sys.path.insert(0, str(checkout))
    sys.modules.update({name: MagicMock() for name in UNUSED_BY_GENERATORS})
    mains = {split: runpy.run_path(f"{checkout}/Generate_Data_for_{split.title()}.py")["main"] for split in SPLITS}
    for name in UNUSED_BY_GENERATORS:
        del sys.modules[name]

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


def best_of_two_s(work: Callable[[], float], out: Path) -> float:
    """Return the shorter of the times that ``work`` returns, each time into an empty folder."""
    times_s = []
    for _ in range(2):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        times_s.append(work())
    return min(times_s)


def compare(tree: Path, checkout: Path, ours: Path, theirs: Path) -> None:
    def our_command_s() -> float:
        return run_simgen("convert", tree, "--format=basiclfsr", "--scales=2", "--workers=1", "--out", ours).cpu_s

    def their_commands_s() -> float:
        options = "--scale_factor=2", f"--src_data_path={tree}/", f"--save_data_path={theirs}/"
        scripts = (f"Generate_Data_for_{split.title()}.py" for split in SPLITS)
        return sum(
            run_command(sys.executable, "-c", RUN_SCRIPT, one, *options, folder=checkout).cpu_s for one in scripts
        )

    def our_call() -> None:
        convert(find_scenes(tree), ours, Recipe(scales=(2,)), "basiclfsr", workers=1)

    their_call = basiclfsr_generators(checkout, tree, theirs)
    jobs = {
        "the whole command": (our_command_s, their_commands_s),
        "the Python call": (lambda: timed(our_call)[1], lambda: timed(their_call)[1]),
    }
    for job, (our_work, their_work) in jobs.items():
        our_s, their_s = best_of_two_s(our_work, ours), best_of_two_s(their_work, theirs)
        peer = f"BasicLFSR: {their_s:.1f} s"
        report_row(
            f"BasicLFSR's training and test files at 2x: {job}", f"{our_s:.2f} s", peer=peer, ratio=their_s / our_s
        )
    report_target(f"The call is {TARGET_RATIO} times as fast as BasicLFSR's", their_s / our_s >= TARGET_RATIO)
    difference = largest_difference(theirs, ours)
    report_target(f"Every value is within 1e-6 of BasicLFSR's ({difference:.1e})", difference <= 1e-6)
    shutil.rmtree(theirs)


def measure(scene: Path, checkout: Path, work: Path) -> None:
    views, tree = find_scenes(scene)[0].load(VIEWS).views, work / "datasets"
    # The converter refuses one scene in two splits, so training gets its negative, upside down.
    for split, light_field in zip(SPLITS, (1 - to_float(views)[::-1, :, ::-1], to_float(views)), strict=True):
        (tree / "EPFL" / split).mkdir(parents=True)
        savemat(tree / "EPFL" / split / "scene.mat", {"LF": light_field})
    test_file = tree / "EPFL/test/scene.mat"
    compare(tree, checkout, work / "ours", work / "theirs")

    convert(find_scenes(test_file), work / "stored", Recipe().changed(shears="-4..4"), workers=1)
    stored, variant = size_mb(work / "stored"), size_mb(work / "ours/data_for_test")
    report_row(
        "Nine shears at two scales, in simgen's format", f"{stored:.0f} MB", peer=f"BasicLFSR: {variant:.0f} MB for one"
    )
    report_target("They take at most a quarter of one BasicLFSR variant", stored <= variant / 4)

    one, many = (peak_memory_mb(test_file, copies, work) for copies in (1, MANY_SCENES))
    report_row(f"Peak memory for 1 scene, and for {MANY_SCENES}", f"{one:.0f} and {many:.0f} MB")

    crops = RandomCrops(find_scenes(work / f"copies{MANY_SCENES}-out") * PATCHES, 64)
    _, cpu_s = timed(lambda: [degraded_pair(crops[index], Variant(), luma=True) for index in range(PATCHES)])
    report_row("Training patches from simgen's format", f"{PATCHES / cpu_s:.0f} a second")
    report_target("100 patches a second", PATCHES / cpu_s >= 100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene", type=Path, nargs="?")
    scene = parser.parse_args().scene or reference_data("lightfields/epfl_iso_chart_1")
    with tempfile.TemporaryDirectory() as work:
        measure(scene, peer_checkout("BasicLFSR"), Path(work))


if __name__ == "__main__":
    run_benchmark(main)
