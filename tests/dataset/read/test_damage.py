"""A flipped bit or a cut gives ``DamagedDataError`` or the right data."""

import h5py
import numpy as np
import pytest

from simgen.dataset.read.shard import Shard
from simgen.errors import DamagedDataError
from tests.dataset.clips import events, full_clip

# Each is read on its own, so that an error in one part cannot hide wrong data in another.
PARTS = {
    "events": lambda shard: list(shard.events(1).values()),
    "frames": lambda shard: [shard.light_field(frame) for frame in range(3)],
    "labels": lambda shard: [shard.labels(name, frame) for name in shard.label_names for frame in range(3)],
    "poses": lambda shard: list(shard.poses()),
    "calibration": lambda shard: list(shard.calibration()),
}


def write_sample(path):
    """A small shard with every kind of structure: long attributes, an indexed group, and arrays of many chunks."""
    attributes = {"settings": {"note": "long " * 1000}}
    clip = full_clip(20, attributes, np.array([[0, 1]]), rows=3, cols=3, width=4, height=3)
    clip.events[0, 0] = events(np.arange(330_000) // 16_500)
    return clip.write(path)


def read_parts(path):
    """What can be read without an error, by part."""
    try:
        shard = Shard(path)
    except DamagedDataError:
        return {}
    parts = {"contents": repr(vars(shard))}
    for name, read in PARTS.items():
        try:
            parts[name] = [(array.dtype, array.shape, array.tobytes()) for array in read(shard)]
        except DamagedDataError:
            continue
    return parts


def chunk_bytes(path):
    """Which of the file's bytes are arrays' data."""
    mask = np.zeros(path.stat().st_size, bool)

    def mark(_, node):
        if isinstance(node, h5py.Dataset):
            node.id.chunk_iter(lambda chunk: mask[chunk.byte_offset :][: chunk.size].fill(True))

    with h5py.File(path) as file:
        file.visititems(mark)
    return mask


@pytest.mark.parametrize(("in_chunks", "flips"), [(True, 50), (False, 250)], ids=["data", "metadata"])
def test_a_flipped_bit_never_gives_wrong_data(tmp_path, in_chunks, flips):
    path = write_sample(tmp_path / "a.h5")
    truth, sound, rng = read_parts(path), path.read_bytes(), np.random.default_rng(0)
    assert truth.keys() == {"contents", *PARTS}
    noticed = 0
    for offset in rng.choice(np.flatnonzero(chunk_bytes(path) == in_chunks), flips, replace=False):
        damaged = bytearray(sound)
        damaged[offset] ^= 1 << int(rng.integers(8))
        path.write_bytes(damaged)
        found = read_parts(path)
        assert [name for name in found if found[name] != truth[name]] == [], f"byte {offset}"
        noticed += len(found) < len(truth)
    assert noticed > flips / 2


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.999])
def test_a_truncated_shard_is_damaged(tmp_path, kept):
    path = write_sample(tmp_path / "a.h5")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(DamagedDataError, match=r"a\.h5: damaged"):
        Shard(path)
