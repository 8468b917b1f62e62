"""The initial weights of ``start=comparing``, which are simgen's own and not in the paper."""

from itertools import pairwise

import torch
from torch import nn

from lfgen_models.epit.heads import LEAKY_RELU_SLOPE
from lfgen_models.epit.network import Epit
from lfgen_models.epit.transformer import Transformer

_OUTPUT_SHRINK = 0.1
"""Keeps the first residuals small, so that the network starts near plain interpolation (the head's ``base``)."""
_SHARPNESS = 0.7
"""The gain of the queries and keys, which sets how strongly attention prefers the best match."""


@torch.no_grad()
def initialise_comparing(network: Epit) -> None:
    """Set the weights so that the network compares views from its first step.

    From torch's default weights, a small network settles for enlarging each view alone, and is slow to use the others.
    """
    network.head.output.weight.mul_(_OUTPUT_SHRINK)
    for module in network.blocks.modules():
        if isinstance(module, Transformer):
            _subtract_matches(module)
        for layer, following in pairwise(module.children()):
            if isinstance(layer, nn.Conv2d) and isinstance(following, nn.LeakyReLU):
                nn.init.kaiming_normal_(layer.weight, LEAKY_RELU_SLOPE)


def _subtract_matches(transformer: Transformer) -> None:
    """Initialise a transformer to pass half the channels unchanged, and to subtract similar tokens from the rest.

    Queries and keys get equal weights, so a token attends most to the tokens that resemble it.
    """
    widen = nn.init.orthogonal_(transformer.widen.weight)
    transformer.narrow.weight.copy_(widen.T)
    query, key, value = transformer.query_key_value.weight.chunk(3)
    key.copy_(nn.init.orthogonal_(query, _SHARPNESS))
    compared = widen[:, : widen.shape[1] // 2]
    transformer.merge.weight.copy_(-compared @ compared.T @ nn.init.orthogonal_(value).T)
    nn.init.zeros_(transformer.feed_forward.get_parameter("3.weight"))
