"""Cards, indexes and uploads of data sets, benchmarks and training runs. docs/publishing.md is the manual."""

from simgen.publish.publisher import Published, publish

__all__ = ["Published", "publish"]
