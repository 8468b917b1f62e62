"""Networks as users would write them, and some with the mistakes that they would make."""

import torch
from torch import nn
from torch.nn import functional


class Sharpen(nn.Module):
    """Adds detail to the bicubic enlargement of each view."""

    layout = "(b u v) c h w"
    reach_px = 2

    def __init__(self, scale, learns=True):
        super().__init__()
        self.scale, self.gain = scale, float(learns)
        self.detail = nn.Conv2d(1, scale**2, 3, padding=1, padding_mode="replicate", bias=False)
        nn.init.zeros_(self.detail.weight)

    def forward(self, views):
        edges = views - functional.avg_pool2d(views, 3, 1, 1, count_include_pad=False)
        large = functional.interpolate(views, scale_factor=self.scale, mode="bicubic")
        return large + self.gain * functional.pixel_shuffle(self.detail(edges), self.scale)


class Awkward(Sharpen):
    """Has tied, frozen and unused weights, an infinite buffer, dropout, and a buffer that appears in forward()."""

    def __init__(self, scale, views):
        super().__init__(scale)
        self.tied, self.unused = self.detail, nn.Linear(4, 4)
        self.frozen = nn.Parameter(torch.ones(1), requires_grad=False)
        self.register_buffer("mask", torch.full((2,), -torch.inf))

    def forward(self, views):
        self.register_buffer("cache", torch.ones(1))
        return self.frozen * super().forward(functional.dropout(views, 0.1, self.training))


class Repeat(nn.Module):
    """Repeats each pixel, and adds 10 times its view's row and 1 times its column."""

    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(1))

    def forward(self, field):
        rows, cols = field.shape[2:4]
        places = (10 * torch.arange(rows)[:, None] + torch.arange(cols))[..., None, None]
        return self.gain * field.repeat_interleave(2, -1).repeat_interleave(2, -2) + places


class Spread(nn.Module):
    """Angular super-resolution."""

    layout = "b (u v c) h w"

    def __init__(self, views):
        super().__init__()
        self.mix = nn.Conv2d(4, views**2, 1)

    def forward(self, corners):
        return self.mix(corners)


class OwnLoss(Sharpen):
    def training_loss(self, low, high):
        return (self.detail.weight - 1).square().mean()


class Farsighted(Sharpen):
    def forward(self, views):
        return super().forward(views) + views.mean()


class Needy(Sharpen):
    def __init__(self, scale, channels):
        super().__init__(scale)


class TwoInputs(Sharpen):
    def forward(self, views, more):
        return views


class Pair(Sharpen):
    def forward(self, views):
        return super().forward(views), views


class Detached(Sharpen):
    def forward(self, views):
        return super().forward(views).detach()


class Infinite(Sharpen):
    def forward(self, views):
        return super().forward(views) / 0


class Broken(Sharpen):
    def forward(self, views):
        return views.view(7, -1)


def plain():
    return 3


class Blend(nn.Module):
    """Event view synthesis: the bilinear blend of the corners, with a learned contrast, which starts too low."""

    def __init__(self, contrast=0.2, noise=0):
        super().__init__()
        self.contrast, self.noise = nn.Parameter(torch.tensor(float(contrast))), noise

    def forward(self, corners, coordinates):
        down, across = (torch.stack([1 - axis, axis], 1) for axis in coordinates.T)
        ink = 1 - torch.einsum("nuvchw,nu,nv->nchw", corners, down, across)
        return 1 - self.contrast * ink - self.noise * torch.rand_like(ink)


class Grey(Blend):
    def forward(self, corners, coordinates):
        return super().forward(corners, coordinates)[:, :1]


class Strided(Blend):
    """Looks at most 40 pixels away, through a grid of 32-pixel cells."""

    reach_px = 40

    def forward(self, corners, coordinates):
        assert (not corners.shape[-1] % 64 and not corners.shape[-2] % 64) or self.training
        self.widest_px = max(getattr(self, "widest_px", 0), corners.shape[-1])
        blend = functional.avg_pool2d(super().forward(corners, coordinates), 9, 1, 4)
        return blend * functional.interpolate(functional.avg_pool2d(blend, 32), scale_factor=32)


class Nearsighted(Strided):
    reach_px = 20


class Attending(Repeat):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)

    def forward(self, field):
        tokens = field.reshape(-1, 16, 8)
        return super().forward(self.attention(tokens, tokens, tokens, need_weights=False)[0].reshape(field.shape))
