"""Time each command that works on stored data, and its Python call, on a small and a larger clip.

    python -m scripts.benchmarks.benchmark_commands [COMMAND ...]

Times are processor times, with those of child processes. Every run gets a new copy of the data, so nothing that a
command keeps beside it helps. A first call on the small clip, which is not timed, imports and compiles what it needs.
"""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import lfgen_models
import simgen
from scripts.benchmarks.measuring import run_simgen
from scripts.benchmarks.reporting import report_row, run_benchmark
from simgen.dataset.summary import summarise
from simgen.dataset.verify import verify
from simgen.evaluation import Options, baseline, evaluate
from simgen.exchange import import_recordings
from simgen.exchange.export import export
from simgen.lightfield import convert, find_scenes
from simgen.publish import publish
from simgen.view.preview import write_preview

COMMON = {"regions": 1, "preview": False, "frames.rate_hz": 20}
SIZES = {
    "small": {"rig.width": 64, "rig.height": 48, "duration_s": 0.3},
    "larger": {"rig.width": 160, "rig.height": 120, "duration_s": 1.2},
}


class Files(NamedTuple):
    data: Path
    recording: Path
    """The clip's central view in DSEC's format."""
    model: Path
    """EPIT's preset ``tiny``, after one step."""
    out: Path


COMMANDS: dict[str, tuple[str, Callable[[Files], object]]] = {
    "verify": ("{data}", lambda files: verify(files.data)),
    "info": ("{data}", lambda files: summarise(files.data).to_text()),
    "view": ("{data} --out {out}", lambda files: write_preview(files.data, files.out)),
    "export": ("{data} --format dsec --out {out}", lambda files: export(files.data, "dsec", files.out)),
    "import": ("{recording} --out {out}", lambda files: import_recordings([files.recording], files.out)),
    "convert": ("{data} --workers 1 --out {out}", lambda files: convert(find_scenes(files.data), files.out, workers=1)),
    "label": ("{data} --rate 50", lambda files: simgen.label(files.data, 50)),
    "fit": ("{data} --out {out}.yaml", lambda files: simgen.fit_sensor(files.data)),
    "eval": (
        "plane-sweep {data} --splits train",
        lambda files: evaluate({"sweep": baseline("plane-sweep")}, files.data, Options(splits=["train"])),
    ),
    "infer": (
        "{model} {data} --reduce --views 3 --out {out}",
        lambda files: lfgen_models.infer(files.model, [files.data], files.out, reduce=True, views="3"),
    ),
    "publish": ("{data}", lambda files: publish(files.data)),
}
"""Each command's arguments, and its Python call. ``publish`` uploads nothing without a repository."""


def make_inputs(folder: Path) -> dict[str, Files]:
    """Make each size's files, unless the folder has them from an earlier run."""
    inputs, model = {}, folder / "model"
    for size, changes in SIZES.items():
        data, exported = folder / size, folder / f"{size}-dsec"
        if not exported.exists():
            simgen.run(simgen.load_scenario("lfe-syn", COMMON | changes), data, maps=["suburb"], quiet=True)
            run_simgen("export", data, "--format=dsec", "--view=2,2", "--out", exported)
        inputs[size] = Files(data, next(exported.rglob("events.h5")), model, Path())
    if not model.exists():
        run_simgen("train", "epit", inputs["small"].data, "--steps=1", "--out", model)
    return inputs


def command_s(name: str, files: Files) -> float:
    return run_simgen(name, *(word.format_map(files._asdict()) for word in COMMANDS[name][0].split())).cpu_s


def call_s(name: str, files: Files) -> float:
    before_s = sum(os.times()[:4])
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        COMMANDS[name][1](files)
    return sum(os.times()[:4]) - before_s


def on_a_copy(work: Callable[[Files], float], files: Files) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return work(files._replace(data=shutil.copytree(files.data, Path(folder, "data")), out=Path(folder, "out")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help=f"any of {', '.join(COMMANDS)}")
    parser.add_argument("--inputs", type=Path, help="a folder in which the inputs are kept for the next run")
    arguments = parser.parse_args()
    if unknown := set(arguments.commands) - set(COMMANDS):
        parser.error(f"{min(unknown)} is not one of {', '.join(COMMANDS)}")
    with tempfile.TemporaryDirectory() as scratch:
        inputs = make_inputs(arguments.inputs or Path(scratch))
        shards = [simgen.open_dataset(files.data)[0] for files in inputs.values()]
        events, frames = (
            [shard.event_counts().sum() / 1e6 for shard in shards],
            [len(shard.frame_times_us) for shard in shards],
        )
        report_row(
            "The small and the larger clip",
            "{:.1f} and {:.1f} million events; {} and {} key frames".format(*events, *frames),
        )
        for name in arguments.commands or COMMANDS:
            on_a_copy(partial(call_s, name), inputs["small"])
            times_s = [on_a_copy(partial(way, name), files) for way in (command_s, call_s) for files in inputs.values()]
            report_row(f"`{name}`", "{:.1f} and {:.1f} s; its Python call {:.2f} and {:.2f} s".format(*times_s))


if __name__ == "__main__":
    run_benchmark(main)
