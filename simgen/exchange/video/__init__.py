"""Videos and folders of frames, through the sensor. docs/video.md is the manual."""

from simgen.exchange.video.importer import import_videos
from simgen.exchange.video.options import VideoOptions

__all__ = ["VideoOptions", "import_videos"]
