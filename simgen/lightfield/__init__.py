"""RGB light fields: find and read them, make inputs and targets from them, and convert them into benchmarks.

A light field is an array (U, V, H, W, C): U rows and V columns of views (sub-aperture images), each H by W pixels with
C channels.
"""

from simgen.lightfield import inferred
from simgen.lightfield.benchmark.conversion import convert
from simgen.lightfield.benchmark.manifest import Benchmark, is_benchmark, read_benchmark
from simgen.lightfield.benchmark.sheared_clips import shear_clips
from simgen.lightfield.benchmark.summary import summarise_benchmark
from simgen.lightfield.benchmark.verify import verify_benchmark
from simgen.lightfield.colour import rgb_to_y, rgb_to_ycbcr, ycbcr_to_rgb
from simgen.lightfield.crops import RandomCrops
from simgen.lightfield.field import LightField, to_float, to_uint8
from simgen.lightfield.fingerprints import FingerprintIndex, scene_fingerprints
from simgen.lightfield.pairs import Pair, degraded_pair, make_pair
from simgen.lightfield.resize import imresize
from simgen.lightfield.scene import LightFieldScene, Reading, with_unique_names
from simgen.lightfield.search import find_scenes, recipe_of, search_scenes
from simgen.lightfield.shearing import shear
from simgen.lightfield.variants import Recipe, Variant, parse_numbers

__all__ = [
    "Benchmark",
    "FingerprintIndex",
    "LightField",
    "LightFieldScene",
    "Pair",
    "RandomCrops",
    "Reading",
    "Recipe",
    "Variant",
    "convert",
    "degraded_pair",
    "find_scenes",
    "imresize",
    "inferred",
    "is_benchmark",
    "make_pair",
    "parse_numbers",
    "read_benchmark",
    "recipe_of",
    "rgb_to_y",
    "rgb_to_ycbcr",
    "scene_fingerprints",
    "search_scenes",
    "shear",
    "shear_clips",
    "summarise_benchmark",
    "to_float",
    "to_uint8",
    "verify_benchmark",
    "with_unique_names",
    "ycbcr_to_rgb",
]
