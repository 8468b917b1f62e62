"""Independent random streams, each named by what it is for."""

import hashlib
import json

import numpy as np


def derive_seed(*names: str | int) -> int:
    """A 63-bit seed that depends on ``names`` alone, such as (seed, map, region, purpose)."""
    digest = hashlib.sha256(json.dumps([name if isinstance(name, str) else int(name) for name in names]).encode())
    return int.from_bytes(digest.digest()[:8], "little") >> 1


def stream(*names: str | int) -> np.random.Generator:
    """The random stream that ``names`` stand for."""
    return np.random.default_rng(derive_seed(*names))
