"""Cards, indexes and uploads of data sets, benchmarks and training runs. See docs/guides/publishing.md."""

from simgen.publish.publisher import Published, publish

__all__ = ["Published", "publish"]
