"""Pictures of data."""

from simgen.view.figures.events import count_map_gif

__all__ = ["count_map_gif"]
