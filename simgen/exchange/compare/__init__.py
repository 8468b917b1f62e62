"""Statistics that tell how alike two recordings are."""

from simgen.exchange.compare.comparison import compare
from simgen.exchange.compare.plots import write_plots

__all__ = ["compare", "write_plots"]
