"""The Muon optimiser (Jordan et al., 2024), with which small networks learn in fewer steps than with Adam.

torch's own Muon takes no convolutions and works in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
"""The coefficients of x, x^3 and x^5 in the polynomial that each iteration applies to the singular values."""
_ITERATIONS = 5
_ADAM_RMS = 0.2
"""Updates are scaled to about the size of Adam's, so that one learning rate serves both."""
_MIN_OUTPUTS = 4
"""A layer with fewer outputs than this is left to AdamW."""


class Muon(torch.optim.AdamW):
    """Uses orthogonalised Nesterov momentum for matrices and kernels, and AdamW for the other parameters."""

    def __init__(self, parameters: Iterable[Tensor], *arguments: Any, **options: Any) -> None:
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for parameter in parameters:
            (matrices if parameter.ndim > 1 and len(parameter) >= _MIN_OUTPUTS else others).append(parameter)
        super().__init__([{"params": matrices}, {"params": others}], *arguments, **options)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for parameter in group["params"]:
            # AdamW needs a "step" in any state that it loads. Clearing the gradient makes it skip this parameter.
            state = self.state[parameter] = self.state[parameter] or {
                "step": torch.tensor(0.0),
                "momentum": torch.zeros_like(parameter),
            }
            gradient, parameter.grad = parameter.grad, None
            state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
            update = _orthogonalised(gradient.lerp(state["momentum"], _MOMENTUM).flatten(1).contiguous())
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
            parameter.sub_(update.reshape(parameter.shape), alpha=group["lr"] * _ADAM_RMS * max(update.shape) ** 0.5)
        super().step()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Push the matrix's singular values towards 1 by Newton-Schulz iteration, keeping its singular vectors."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp_min(1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
