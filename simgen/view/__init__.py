"""Pictures of data."""

from simgen.view.event_pictures import count_map_gif

__all__ = ["count_map_gif"]
