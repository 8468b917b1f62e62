"""Attention within a window of an epipolar-plane image. Tokens are ordered by pixel, and then by view."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from lfgen_models.epit.chunks import is_plain_cpu

_SPAN_PX = 8
"""Queries are taken this many pixels at a time, with only the keys that they can reach."""
_MAX_GPU_SPAN_PX = 64
"""On a GPU, one fused call on a whole training patch replaces several, of which each has a cost to launch."""


def attend(queries: Tensor, keys: Tensor, values: Tensor, views: int, reach_px: int | None) -> Tensor:
    """Map queries, keys and values (N, heads, tokens, D) to (N, tokens, heads, D)."""
    if reach_px is None:
        return scaled_dot_product_attention(queries, keys, values).transpose(1, 2)
    pixels = queries.shape[2] // views
    is_short = pixels <= (2 * (_SPAN_PX + reach_px) if queries.is_cpu else _MAX_GPU_SPAN_PX)
    results = [
        scaled_dot_product_attention(queries[:, :, own], keys[:, :, near], values[:, :, near], mask).transpose(1, 2)
        for own, near, mask in _spans(queries, pixels if is_short else _SPAN_PX, views, reach_px)
    ]
    return torch.cat(results, 1) if len(results) > 1 else results[0]


def window_mask(
    first_query_px: int, query_px: int, key_px: int, views: int, reach_px: int, device: torch.device
) -> Tensor:
    """Return the additive attention mask (queries, keys): 0 for keys within ``reach_px``, and -inf for the rest."""
    queries, keys = (torch.arange(count * views, device=device) // views for count in (query_px, key_px))
    return torch.where((queries[:, None] + first_query_px - keys).abs() <= reach_px, 0.0, -torch.inf)


_cached_mask = lru_cache(maxsize=32)(window_mask)


def _spans(queries: Tensor, span_px: int, views: int, reach_px: int) -> Iterator[tuple[slice, slice, Tensor]]:
    """Yield the tokens of each span of queries, those of the keys that it can reach, and its mask."""
    pixels, make_mask = queries.shape[-2] // views, window_mask if torch.compiler.is_compiling() else _cached_mask
    for start in range(0, pixels, span_px):
        stop = min(start + span_px, pixels)
        low, high = max(start - reach_px, 0), min(stop + reach_px, pixels)
        mask = make_mask(start - low, stop - start, high - low, views, reach_px, queries.device)
        yield slice(start * views, stop * views), slice(low * views, high * views), mask.to(queries)


def trains_in_loops(features: Tensor, heads: int, depth: int) -> bool:
    """Return whether ``WindowAttention`` stands in for ``attend``. Only gradients make it worth starting numba."""
    return features.requires_grad and is_plain_cpu(features) and heads == 8 and depth % 4 == 0


class WindowAttention(torch.autograd.Function):
    """Maps contiguous queries, keys and values (N, pixels, views, D, heads) to the same shape."""

    @staticmethod
    def forward(context: Any, queries: Tensor, keys: Tensor, values: Tensor, reach_px: int) -> Tensor:
        from simgen.window_attention import attend

        context.save_for_backward(queries, keys, values)
        context.reach_px, result = reach_px, torch.zeros_like(queries)
        _on_threads(partial(attend, reach_px=reach_px), queries, keys, values, result)
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        from simgen.window_attention import add_gradients

        inputs = context.saved_tensors
        gradients = [torch.zeros_like(one) for one in inputs]
        _on_threads(partial(add_gradients, reach_px=context.reach_px), *inputs, gradient.contiguous(), *gradients)
        return *gradients, None


def _on_threads(loop: Callable[..., None], *tensors: Tensor) -> None:
    """Share the EPIs among as many threads as PyTorch has."""
    first, *others = zip(
        *([part.numpy() for part in one.detach().chunk(torch.get_num_threads())] for one in tensors), strict=True
    )
    with ThreadPoolExecutor(max(len(others), 1)) as threads:
        pending = [threads.submit(loop, *arrays) for arrays in others]
        loop(*first)
    for one in pending:
        one.result()
