"""Public helpers for code that builds on simgen, such as the bundled trainers: safe files, seeds and suggestions."""

from simgen.dataset.check.fingerprints import clip_fingerprints
from simgen.dataset.check.safetensors_checksum import BLANK_SEAL, is_intact, sealed
from simgen.dataset.format.lineage import lineage_of
from simgen.dataset.read.hub import fetched, local_path
from simgen.dataset.write.atomic import (
    atomic_folder,
    atomic_path,
    sha256_of,
    write_bytes_atomically,
    write_text_atomically,
    writing,
)
from simgen.dataset.write.hdf5 import create_hdf5
from simgen.dataset.write.output_folder import check_output, claim_folder, claim_item, lies_in, remove_dead_temporaries
from simgen.errors import nearest
from simgen.parsing import load_json, load_yaml
from simgen.paths import as_utf8, utf8_path
from simgen.scenario.keys import Section, SettingsParser
from simgen.scenario.splits import town_of
from simgen.seeds import derive_seed, stream

__all__ = [
    "BLANK_SEAL",
    "Section",
    "SettingsParser",
    "as_utf8",
    "atomic_folder",
    "atomic_path",
    "check_output",
    "claim_folder",
    "claim_item",
    "clip_fingerprints",
    "create_hdf5",
    "derive_seed",
    "fetched",
    "is_intact",
    "lies_in",
    "lineage_of",
    "load_json",
    "load_yaml",
    "local_path",
    "nearest",
    "remove_dead_temporaries",
    "sealed",
    "sha256_of",
    "stream",
    "town_of",
    "utf8_path",
    "write_bytes_atomically",
    "write_text_atomically",
    "writing",
]
