"""Work out a scene's set and split from the folders around it."""

from dataclasses import replace
from pathlib import Path

from simgen.dataset.provenance.lineage import export_above
from simgen.lightfield.scene import SPLIT_NAMES, LightFieldScene

LOADER_FOLDER = "data_for_"
"""Starts the names of the folders that BasicLFSR's and EPIT's loaders read, such as ``data_for_test``."""


def with_set_and_split(scene: LightFieldScene, path: Path, top: Path) -> LightFieldScene:
    """Fill in the set and split of the scene at ``path``, in the source ``top``. An export keeps its clip's split."""
    set_folder, split = _set_folder_and_split(path, top)
    scene = replace(scene, set=set_folder.name if set_folder and set_folder != Path.home() else "")
    if export := export_above(path):
        return replace(scene, split=export.split, map=export.map)
    return replace(scene, split=scene.split or split)


def _set_folder_and_split(path: Path, top: Path) -> tuple[Path | None, str]:
    for folder in path.parents[:4]:  # data_for_test/SR_5x5_2x/SET/scene.h5
        if folder.name.startswith(LOADER_FOLDER) and folder.name.removeprefix(LOADER_FOLDER) in SPLIT_NAMES:
            return path.parent, SPLIT_NAMES[folder.name.removeprefix(LOADER_FOLDER)]
    # SET/training/scene.mat, as in BasicLFSR's datasets, or training/SET/scene.mat
    searched = [folder for folder in path.parents if folder.is_relative_to(top)]
    for folder in searched or path.parents[:1]:
        if folder.name.lower() in SPLIT_NAMES and (searched or _is_in_tree(folder)):
            is_set_above = folder == path.parent or folder.parent.parent.name == "datasets"
            return folder.parent if is_set_above else path.parent, SPLIT_NAMES[folder.name.lower()]
    return path.parent if searched else None, ""


def _is_in_tree(split_folder: Path) -> bool:
    """Return whether a folder above the source is a split's, and not just one that someone called "test"."""
    around = split_folder.parent
    return around.parent.name == "datasets" or sum((around / name).is_dir() for name in SPLIT_NAMES) > 1
