"""Pair a file of weights with the ``--network`` that it belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from lfgen_models.custom.naming import NamedNetwork
from lfgen_models.training import Checkpoint
from lfgen_models.training.pickled import read_state_dict
from lfgen_models.training.settings import Settings
from simgen import InputError

_PUBLISHED_NAME = re.compile(r"(?P<model>.+?)_(?P<views>\d+)x(?P=views)_(?P<scale>[234])x([_.].*)?")
"""How BasicLFSR names its checkpoints, such as LFT_5x5_4x_model.pth. Their contents say neither grid nor scale."""


@dataclass(frozen=True)
class CustomCheckpoint(Checkpoint):
    """A checkpoint of ``simgen train sr`` or ``events``, with the network that the user named for it."""

    network: NamedNetwork


@dataclass(frozen=True)
class CustomPickle:
    """A ``.pth`` file of a user's network, with the interface of ``Weights``."""

    path: Path
    network: NamedNetwork
    model: str = "sr"
    card: None = None

    def settings(self, kind: type[Settings]) -> Settings:
        """Return the defaults, with the grid and scale of the file's name. The schedule is never used."""
        found = _PUBLISHED_NAME.fullmatch(self.path.stem)
        assert found
        schedule = {"steps": 1, "batch": 1, "rate": 1}
        try:
            return kind.model_validate(
                {"views": int(found["views"]), "scale": int(found["scale"]), "schedule": schedule}
            )
        except ValueError:
            raise InputError(f"{self.path}: simgen takes no grid of {found['views']} views a side") from None

    def weights(self) -> dict[str, torch.Tensor]:
        return read_state_dict(self.path)


def pair_checkpoint(checkpoint: Checkpoint, networks: Sequence[NamedNetwork]) -> CustomCheckpoint:
    """Choose the network by its name. That its tensors fit would not do, since ablations often share their shapes."""
    name = checkpoint.card.settings.get("network_name")
    if network := _only([one for one in networks if one.name == name], checkpoint.path):
        return CustomCheckpoint(checkpoint.path, checkpoint.card, network)
    if networks:
        raise InputError(
            f"{checkpoint.path}: was trained as {name}, not {' or '.join(one.name for one in networks)}; "
            f"if it has been renamed, write --network {name}=MODULE:CLASS"
        )
    raise InputError(f"{checkpoint.path}: was trained as {name}; say where that code is, with --network MODULE:CLASS")


def pair_pickle(path: Path, networks: Sequence[NamedNetwork]) -> CustomPickle | None:
    """Choose the network whose module or class the file is named after, if there is one."""
    if not (found := _PUBLISHED_NAME.fullmatch(path.stem)):
        return None
    named = [one for one in networks if _plain(found["model"]) in map(_plain, one.name.split(":"))]
    network = _only(named, path)
    return CustomPickle(path, network) if network else None


def _plain(name: str) -> str:
    """LF-InterNet and LF_InterNet are one network."""
    return re.sub(r"[-_]", "", name).lower()


def _only(networks: Sequence[NamedNetwork], path: Path) -> NamedNetwork | None:
    if len(set(networks)) > 1:
        raise InputError(f"{path}: both {networks[0].source} and {networks[-1].source} go by its network's name")
    return networks[0] if networks else None
