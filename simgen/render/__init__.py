"""A software rasteriser for camera arrays. docs/renderer.md explains how it works."""
