"""The formats that ``simgen convert`` writes: ours, and those that other repositories' loaders read.

To add one for another loader, write a module with ``make_files`` as in ``epit.py``, and give it a row in
``_FILE_MAKERS``. Its name also goes into ``manifest.Format`` and the choices of ``convert --format``.
"""

from pathlib import Path

from simgen.lightfield.benchmark.formats import basiclfsr, epit
from simgen.lightfield.benchmark.formats.base import BenchmarkFolder
from simgen.lightfield.benchmark.formats.external import ExternalFolder
from simgen.lightfield.benchmark.formats.native import NativeFolder
from simgen.lightfield.benchmark.manifest import Benchmark

_FILE_MAKERS = {"basiclfsr": basiclfsr.make_files, "epit": epit.make_files}


def benchmark_folder(root: Path, benchmark: Benchmark) -> BenchmarkFolder:
    if benchmark.format == "simgen":
        return NativeFolder(root, benchmark)
    return ExternalFolder(root, benchmark, _FILE_MAKERS[benchmark.format])
