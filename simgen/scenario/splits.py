"""Decide whether a town is in train, val or test. That never depends on the other maps of a run."""

from typing import Literal, get_args

from simgen.seeds import derive_seed

Split = Literal["train", "val", "test"]
SPLITS: tuple[str, ...] = get_args(Split)

CARLA_TOWNS: dict[str, Split] = {
    "Town01": "train",
    "Town02": "val",
    "Town03": "train",
    "Town04": "train",
    "Town05": "test",
    "Town06": "train",
    "Town07": "train",
    "Town10HD": "train",
    "Town11": "train",
    "Town12": "train",
    "Town13": "train",
    "Town15": "train",
}
"""The split of each CARLA town. With the ``_Opt`` versions of the six base towns, these are 18 maps, split 14/2/2."""

_SHARES: tuple[Split, ...] = (*("train",) * 7, "val", "test")
"""Other towns are split 7:1:1."""


def town_of(map_name: str) -> str:
    """Return the name that a map shares with its other spellings and with its ``_Opt`` version."""
    return map_name.casefold().removesuffix("_opt")


def published_split(map_name: str) -> Split:
    """Return the split of a CARLA town or an OpenDRIVE file. Outside the table, a hash of the name decides."""
    town = town_of(map_name)
    table = {town_of(name): split for name, split in CARLA_TOWNS.items()}
    return table.get(town) or _SHARES[derive_seed("split", town) % len(_SHARES)]
