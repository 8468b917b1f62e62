"""EPIT's transformer. It works on epipolar-plane images (EPIs): one line of pixels, as a row of views sees it."""

from typing import Any

import torch
from einops import rearrange
from torch import Tensor, nn

from lfgen_models.epit.attention import WindowAttention, attend, trains_in_loops, window_mask
from lfgen_models.epit.chunks import is_plain_cpu


class _Variance(torch.autograd.Function):
    """The variance (N, 1) of each row, in fewer passes over memory than ``torch.var`` and its gradient take."""

    @staticmethod
    def forward(context: Any, rows: Tensor) -> Tensor:
        context.save_for_backward(centred := rows - rows.mean(1, keepdim=True))
        return torch.linalg.vector_norm(centred, dim=1, keepdim=True).square() / rows.shape[1]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (centred,) = context.saved_tensors
        return centred * (gradient * (2 / centred.shape[1]))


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
        weight, merge, depth = self.query_key_value.weight, self.merge.weight.T, tokens.shape[1] // self.heads
        if self.reach_px is not None and trains_in_loops(features, self.heads, depth):
            # The loops want the heads last, and it costs least to reorder the weights.
            order = "(parts heads d) c -> (parts d heads) c"
            weight, merge = (rearrange(one, order, heads=self.heads, d=depth) for one in (weight, merge))
            parts = (part.view(*epis.shape[:3], -1, self.heads) for part in self._project(features, tokens, weight))
            attended = WindowAttention.apply(*parts, self.reach_px)
        else:
            queries, keys, values = (self._by_head(part, epis) for part in self._project(features, tokens, weight))
            attended = attend(queries, keys, values, epis.shape[2], self.reach_px)
        tokens = torch.addmm(tokens, attended.reshape(tokens.shape), merge)
        # The feed-forward's last layer and ``narrow`` are both linear, so fusing their weights saves work.
        weight = self.narrow.weight @ self.feed_forward.get_parameter("3.weight")
        return torch.addmm(self.narrow(tokens), self.feed_forward[:3](tokens), weight.T).view(epis.shape)

    def attention(self, epis: Tensor) -> Tensor:
        """Return each query's weight on each key, averaged over the heads: (N, pixels, views, pixels, views)."""
        count, pixels, views, _ = epis.shape
        features = epis.flatten(0, 2)
        parts = self._project(features, self.widen(features), self.query_key_value.weight)
        queries, keys, _ = (self._by_head(part, epis) for part in parts)
        scores = queries @ keys.mT / queries.shape[-1] ** 0.5
        if self.reach_px is not None:
            scores = scores + window_mask(0, pixels, pixels, views, self.reach_px, scores.device)
        return scores.softmax(-1).mean(1).view(count, pixels, views, pixels, views)

    def _project(self, features: Tensor, tokens: Tensor, weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return queries, keys and values (tokens, width). As in the authors' code, values skip the norm."""
        query, key, value = weight.chunk(3)
        widen, norm = self.widen.weight, self.norm
        if is_plain_cpu(features) and tokens.shape[1] > features.shape[1]:
            # Apart from dividing by the deviation, the norm is linear. So it folds into weights that start from the
            # narrower features. The keys' bias adds the same to all of a query's scores, and is left out.
            variance = _Variance.apply(tokens)
            scaled, centred = features * (variance + norm.eps).rsqrt(), norm.weight[:, None] * (widen - widen.mean(0))
            queries, keys = torch.addmm(query @ norm.bias, scaled, (query @ centred).T), scaled @ (key @ centred).T
        else:
            normalised = norm(tokens)
            queries, keys = normalised @ query.T, normalised @ key.T
        return queries, keys, features @ (value @ widen).T

    def _by_head(self, part: Tensor, epis: Tensor) -> Tensor:
        return rearrange(part, "(n t) (heads d) -> n heads t d", n=len(epis), heads=self.heads)
