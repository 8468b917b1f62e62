"""Apply a layer to a few views or EPIs at a time, so that its temporary tensors stay small."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

_CPU_CHUNK_VALUES = 1 << 17
"""The number of tensor elements in a chunk, per thread. So few stay in a core's cache."""
_GPU_CHUNK_VALUES = 1 << 24


def is_plain_cpu(tensor: Tensor) -> bool:
    """Return whether layers run on it in float32 on a CPU, and not compiled. Our faster formulas are for that."""
    is_float32 = tensor.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return tensor.is_cpu and is_float32 and not torch.compiler.is_compiling()


def map_chunks(function: Callable[[Tensor], Tensor], items: Tensor) -> Tensor:
    """Apply ``function`` to ``items`` (..., a, b, c) in batches (N, a, b, c). It must treat each item independently."""
    *outer, inner = leading = items.shape[:-3]
    # Compiling would unroll a loop over many small chunks.
    is_small = items.is_cpu and not torch.compiler.is_compiling()
    budget = _CPU_CHUNK_VALUES * torch.get_num_threads() if is_small else _GPU_CHUNK_VALUES
    if is_small and torch.is_grad_enabled():
        budget *= 2  # Each chunk then also adds to the gradient of every weight.
    count = max(1, budget // math.prod(items.shape[-3:]))
    if items.numel() <= budget:
        return function(items.flatten(0, -4)).unflatten(0, leading)
    if torch.is_grad_enabled():
        # With indexing as below, autograd would allocate a gradient of the whole tensor's size for every chunk.
        return torch.cat([function(part) for part in items.flatten(0, -4).split(count)]).unflatten(0, leading)
    results = None
    for index in np.ndindex(*outer):
        for start in range(0, inner, count):
            part = function(items[index][start : start + count])
            if results is None:
                # empty_like keeps a permuted input's memory order, so that permuting back needs no copy.
                same = part.shape[1:] == items.shape[-3:]
                results = torch.empty_like(items) if same else part.new_empty((*leading, *part.shape[1:]))
            results[index][start : start + count] = part
    assert results is not None
    return results


def map_views(function: Callable[[Tensor], Tensor], views: Tensor) -> Tensor:
    """Apply a torch layer, which takes (N, C, H, W), to each of ``views`` (..., H, W, C). Channels stay last."""
    return map_chunks(lambda part: function(part.contiguous().permute(0, 3, 1, 2)).permute(0, 2, 3, 1), views)
