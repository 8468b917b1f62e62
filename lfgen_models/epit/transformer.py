"""EPIT's transformer. It works on epipolar-plane images (EPIs): one line of pixels, as a row of views sees it."""

from functools import lru_cache

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

_SPAN_PX = 8
"""Queries are taken this many pixels at a time, with only the keys that they can reach."""


class Transformer(nn.Module):
    """Each token attends to every view, at the pixels within ``reach_px`` of its own. None makes attention global."""

    def __init__(self, channels: int, width: int, heads: int, reach_px: int | None) -> None:
        super().__init__()
        self.heads, self.reach_px = heads, reach_px
        self.widen = nn.Linear(channels, width, bias=False)
        self.norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.merge = nn.Linear(width, width, bias=False)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width, bias=False),
            nn.ReLU(inplace=True),
            nn.Linear(2 * width, width, bias=False),
        )
        self.narrow = nn.Linear(width, channels, bias=False)

    def forward(self, epis: Tensor) -> Tensor:
        """Map EPIs (N, pixels, views, C) to the same shape."""
        features = epis.reshape(-1, epis.shape[-1])
        tokens = self.widen(features)
        queries, keys, values = self._project(features, tokens, len(epis))
        attended = _attend(queries, keys, values, epis.shape[2], self.reach_px)
        tokens = torch.addmm(tokens, attended.reshape(tokens.shape), self.merge.weight.T)
        # The feed-forward's last layer and ``narrow`` are both linear, so fusing their weights saves work.
        weight = self.narrow.weight @ self.feed_forward.get_parameter("3.weight")
        return torch.addmm(self.narrow(tokens), self.feed_forward[:3](tokens), weight.T).view(epis.shape)

    def attention(self, epis: Tensor) -> Tensor:
        """Return each query's weight on each key, averaged over the heads: (N, pixels, views, pixels, views)."""
        count, pixels, views, _ = epis.shape
        features = epis.flatten(0, 2)
        queries, keys, _ = self._project(features, self.widen(features), count)
        scores = queries @ keys.mT / queries.shape[-1] ** 0.5
        if self.reach_px is not None:
            scores = scores + _mask(0, pixels, pixels, views, self.reach_px, scores.device)
        return scores.softmax(-1).mean(1).view(count, pixels, views, pixels, views)

    def _project(self, features: Tensor, tokens: Tensor, epis: int) -> list[Tensor]:
        """Return queries, keys and values (N, heads, tokens, D). As in the authors' code, values skip the norm."""
        query, key, value = self.query_key_value.weight.chunk(3)
        normalised = self.norm(tokens)
        parts = normalised @ query.T, normalised @ key.T, features @ (value @ self.widen.weight).T
        return [rearrange(part, "(n t) (heads d) -> n heads t d", n=epis, heads=self.heads) for part in parts]


def _attend(queries: Tensor, keys: Tensor, values: Tensor, views: int, reach_px: int | None) -> Tensor:
    """Compute windowed attention, as (N, tokens, heads, D).

    Tokens are ordered by pixel, so the keys that a span of queries can reach are one slice.
    """
    if reach_px is None:
        return scaled_dot_product_attention(queries, keys, values).transpose(1, 2)
    pixels = queries.shape[2] // views
    span_px = pixels if pixels <= 2 * (_SPAN_PX + reach_px) else _SPAN_PX
    results = []
    for start, span in zip(range(0, pixels, span_px), queries.split(span_px * views, 2), strict=True):
        low, high = max(start - reach_px, 0), min(start + span_px + reach_px, pixels)
        mask = _mask(start - low, span.shape[2] // views, high - low, views, reach_px, span.device).to(span)
        near = slice(low * views, high * views)
        results.append(scaled_dot_product_attention(span, keys[:, :, near], values[:, :, near], mask).transpose(1, 2))
    return torch.cat(results, 1) if len(results) > 1 else results[0]


@lru_cache(maxsize=32)
def _mask(first_query_px: int, query_px: int, key_px: int, views: int, reach_px: int, device: torch.device) -> Tensor:
    """Return the additive attention mask (queries, keys): 0 for keys within ``reach_px``, and -inf for the rest."""
    queries, keys = (torch.arange(count, device=device).repeat_interleave(views) for count in (query_px, key_px))
    return torch.where((queries[:, None] + first_query_px - keys).abs() <= reach_px, 0.0, -torch.inf)
