"""Export clips to other tools' formats. Each row of ``formats.EXPORT_FORMATS`` names a writer in this folder."""

from simgen.exchange.export.exporter import FORMATS, export
from simgen.exchange.export.selection import ExportOptions

__all__ = ["FORMATS", "ExportOptions", "export"]
