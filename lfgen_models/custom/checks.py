"""Check what a user's network returns, and try it out before a run starts."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from lfgen_models.custom.naming import NamedNetwork
from simgen import InputError

ASSUMED_CHANNELS = 64
"""The width of a network's features, which sizes its tiles. Most published networks have this many."""
_SEAM_TOLERANCE = 1e-4


def checked_result(network: NamedNetwork, result: Any, shape: Sequence[int], given: str) -> Tensor:
    """Return ``result`` if it is a tensor of ``shape``. ``given`` describes the input, for the message."""
    if isinstance(result, Tensor) and result.shape == tuple(shape):
        return result.float()
    made = f"the shape {tuple(result.shape)}" if isinstance(result, Tensor) else f"a {type(result).__name__}"
    raise InputError(f"{network.name} returns {made} for {given}, but must return a tensor of the shape {tuple(shape)}")


def declared_reach_px(network: NamedNetwork, model: nn.Module) -> int | None:
    """Return the network's attribute ``reach_px``, if it has one."""
    reach_px = getattr(model, "reach_px", None)
    if reach_px is not None and not (isinstance(reach_px, int) and reach_px >= 0):
        raise InputError(f"{network.name} has the reach_px {reach_px!r}, which must be a whole number from 0")
    return reach_px


@torch.no_grad()
def check_reach(network: NamedNetwork, forward: Callable[[Tensor], Tensor], images: Tensor, reach_px: int) -> None:
    """Refuse a ``reach_px`` that ``forward`` exceeds on images (B, U, V, H, W, planes), which would leave seams."""

    def seeded(given: Tensor) -> Tensor:
        with torch.random.fork_rng([given.device] if given.is_cuda else []):
            torch.manual_seed(0)
            return forward(given)

    changed = images.clone()
    changed[:, :, :, 0] = changed[:, :, :, :, 0] = 1
    difference = seeded(changed) - seeded(images)
    beyond = (reach_px + 1) * difference.shape[3] // images.shape[3]
    if difference[..., beyond:, beyond:, :].abs().max() > _SEAM_TOLERANCE:
        raise InputError(f"{network.name} looks further than its reach_px of {reach_px}; raise or remove that")


def own_loss(network: NamedNetwork, compute: Callable[[], Any], advice: str = "") -> Tensor:
    """Return the loss that the user's code computes."""
    with network.blamed(f"fails in its own loss{advice}"):
        loss = compute()
    if not isinstance(loss, Tensor) or loss.numel() != 1:
        raise InputError(f"{network.name} must return its loss as a tensor of one number")
    return loss.reshape(())


def try_out(
    network: NamedNetwork, model: nn.Module, apply: Callable[[], object], compute_loss: Callable[[], Tensor]
) -> None:
    """Refuse a network that cannot be applied, or cannot learn from a trial batch. This changes ``model``."""
    built = dict(model.named_parameters())
    if others := [name for name, value in model.state_dict().items() if not isinstance(value, Tensor)]:
        raise InputError(f"{network.name} has {others[0]} in its state_dict, but a checkpoint holds only tensors")
    model.eval()
    with torch.no_grad():
        apply()
    model.train()
    loss = compute_loss()
    if not loss.isfinite():
        raise InputError(f"{network.name} gives a loss of {loss.item()} before any training")
    if later := [name for name, one in model.named_parameters() if one.requires_grad and name not in built]:
        raise InputError(f"{network.name} makes {later[0]} only in forward(), so it would never learn")
    if loss.requires_grad:
        with network.blamed("fails in its backward pass"):
            loss.backward()
    if all(one.grad is None for one in built.values()):
        raise InputError(f"{network.name} gives a result that no gradient leads back from")
