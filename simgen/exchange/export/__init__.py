"""Shards in the formats of other tools. docs/export.md is the manual."""

from simgen.exchange.export.exporter import FORMATS, export
from simgen.exchange.export.selection import ExportOptions

__all__ = ["FORMATS", "ExportOptions", "export"]
