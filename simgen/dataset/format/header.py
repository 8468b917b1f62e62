"""The attributes that every shard has."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt

from simgen.dataset.format.layout import View


class Header(BaseModel):
    """A clip's name, split, array size, image size and duration. ``kind`` tells how it was made."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["simulated", "recorded", "derived"] = "simulated"
    clip: str
    split: str
    rows: PositiveInt
    cols: PositiveInt
    width: PositiveInt
    height: PositiveInt
    duration_us: NonNegativeInt

    @property
    def views(self) -> list[View]:
        """Every (u, v) of the rig, row by row."""
        return [(u, v) for u in range(self.rows) for v in range(self.cols)]
