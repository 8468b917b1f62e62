"""Independent random streams, each named by what it is for, so that drawing more from one changes no other."""

import hashlib
import json

import numpy as np


def derive_seed(*names: str | int) -> int:
    """Return a 63-bit seed that depends on ``names`` alone, such as (seed, map, region, purpose)."""
    digest = hashlib.sha256(json.dumps([name if isinstance(name, str) else int(name) for name in names]).encode())
    return int.from_bytes(digest.digest()[:8], "little") >> 1


def stream(*names: str | int) -> np.random.Generator:
    """Return a random generator that depends on ``names`` alone, on any machine and in any process."""
    return np.random.default_rng(derive_seed(*names))
