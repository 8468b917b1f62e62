"""Publish data sets, benchmarks and training runs: write their cards, and upload them to the Hugging Face Hub."""

from simgen.publish.publisher import Published, publish

__all__ = ["Published", "publish"]
