"""Turn videos and folders of frames into events: decode them, find their times, and run the sensor on them."""

from simgen.exchange.video.importer import import_videos
from simgen.exchange.video.options import VideoOptions

__all__ = ["VideoOptions", "import_videos"]
