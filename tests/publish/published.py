"""Reading a card as the Hub and its visitors do."""

import re
import shlex

import h5py
import numpy as np
import yaml

from simgen.dataset.format import layout
from tests.dataset import clips

REPO = "lab/streets"
ADDRESS = f"hf://datasets/{REPO}"


def write_streets(root, suffix="", attributes=None, **shape):
    """A clip in each split, with one key frame. Checking a clip costs in proportion to its arrays."""
    clips.write_manifest(root, clips.MANIFEST)
    for name, split in (("town", "train"), ("farm", "val"), ("port", "test")):
        clip = clips.full_clip(attributes={"map": name} | (attributes or {}), clip=name + suffix, split=split, **shape)
        entry = {"name": name + suffix, "split": split, "map": name, "region": 0, "duration_us": clip.head.duration_us}
        clips.write_plan(root, name, [entry])
        rgb, labels = clip.frames[0]
        clip.frames = {0: (rgb + ord(name[0]), {"depth": labels["depth"]})}
        clip.write(layout.shard_path(root, split, name, name + suffix))
    return root


def card(root):
    return (root / "README.md").read_text()


def metadata(root):
    return yaml.safe_load(card(root).split("\n---\n")[0])


def code(root, language):
    return re.search(rf"```{language}\n(.*?)\n```", card(root), re.DOTALL)[1]


def commands(root):
    """The arguments of each command that remakes it."""
    return [shlex.split(line)[1:] for line in code(root, "sh").replace("\\\n", "").splitlines()]


def run_example(root, monkeypatch):
    monkeypatch.chdir(root)
    exec(code(root, "python"), names := {})
    return names


def set_attributes(shard, **values):
    with h5py.File(shard, "r+") as file:
        file.attrs.update({name: np.bytes_(value) for name, value in values.items()})
    clips.reseal(shard)


def arrays(root):
    """Every array of every HDF5 file."""
    found = {}
    for path in root.glob("[!.]*/**/*.h5"):
        with h5py.File(path) as file:
            file.visit((names := []).append)
            datasets = (name for name in names if isinstance(file[name], h5py.Dataset))
            found |= {(path.relative_to(root), name): file[name][()].tobytes() for name in datasets}
    assert found
    return found
