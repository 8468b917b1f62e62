"""The few pixels that need attention in a step. A vectorised pass flags them, and this lists them."""

import numpy as np

from simgen.jit import kernel

_WORD = 8
_GATHER_LOW_BITS = np.uint64(0x0102040810204080)
"""Multiplying by this collects the low bits of a little-endian word's eight bytes in its top byte."""
SET_BITS = np.array([sorted(range(_WORD), key=lambda bit: not byte >> bit & 1) for byte in range(256)], np.int32)
"""For each byte, the places of its set bits, and then of the others."""
_BIT_COUNTS = np.array([byte.bit_count() for byte in range(256)], np.uint8)


def new_flags(pixel_count: int) -> np.ndarray:
    """uint8, padded with zeros to whole words."""
    return np.zeros(-(-pixel_count // _WORD) * _WORD, np.uint8)


@kernel
def _list_flagged(words: np.ndarray, busy: np.ndarray, indices: np.ndarray) -> int:
    # No branch here depends on the flags, which no predictor could follow.
    busy_count = np.uint64(0)
    for word in range(len(words)):
        busy[busy_count] = word
        busy_count += np.uint64(words[word] != 0)
    count = np.uint64(0)
    for word in busy[:busy_count]:
        byte = (words[word] * _GATHER_LOW_BITS) >> np.uint64(56)
        for slot in range(_WORD):
            indices[count + np.uint64(slot)] = SET_BITS[byte, slot] + np.uint32(word * _WORD)
        count += _BIT_COUNTS[byte]
    return int(np.int64(count))


def flagged(flags: np.ndarray) -> np.ndarray:
    """uint32 indices of the flags that are 1, in order."""
    words, indices = flags.view(np.uint64), np.empty(len(flags), np.uint32)
    return indices[: _list_flagged(words, np.empty(len(words), np.uint32), indices)]
