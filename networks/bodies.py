"""Convolutional bodies over `PixelInput`'s patches. A new one is a function and a line in BODIES."""

from collections.abc import Callable

from torch import Tensor, nn

from .pixels import PATCH


class Tiles(nn.Module):
    """Two layers whose windows do not overlap: 4x4 pixels, then 3x3 of those.

    Each is one matrix product, which a CPU trains far faster than a convolution.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.fine = nn.Linear(channels, 16)
        self.coarse = nn.Linear(3 * 3 * 16, 48)

    def forward(self, x: Tensor) -> Tensor:
        x = self.fine(x.permute(0, 2, 3, 1)).relu()  # [B, H, W, 16]
        if extra := -x.shape[1] % 3:
            x = nn.functional.pad(x, (0, 0, 0, extra, 0, extra))
        x = x.unflatten(2, (-1, 3)).unflatten(1, (-1, 3)).transpose(2, 3).flatten(3)
        return self.coarse(x).relu().permute(0, 3, 1, 2)


def small(channels: int) -> nn.Module:
    """The network of Mnih et al. 2013, as A3C used it."""
    return nn.Sequential(
        nn.Conv2d(channels, 16, 2), nn.ReLU(inplace=True),
        nn.Conv2d(16, 32, 4, stride=2), nn.ReLU(inplace=True),
    )  # fmt: skip


def nature(channels: int) -> nn.Module:
    """The network of Mnih et al. 2015."""
    return nn.Sequential(
        nn.Conv2d(channels, 32, 2), nn.ReLU(inplace=True),
        nn.Conv2d(32, 64, 4, stride=2), nn.ReLU(inplace=True),
        nn.Conv2d(64, 64, 3), nn.ReLU(inplace=True),
    )  # fmt: skip


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.ReLU(), nn.Conv2d(width, width, 3, padding=1),
            nn.ReLU(), nn.Conv2d(width, width, 3, padding=1),
        )  # fmt: skip

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


def impala(channels: int) -> nn.Module:
    """The deep network of Espeholt et al. 2018, which works on whole frames and not patches."""
    layers: list[nn.Module] = [nn.PixelShuffle(PATCH)]
    for before, width in ((channels // PATCH**2, 16), (16, 32), (32, 32)):
        layers += [nn.Conv2d(before, width, 3, padding=1), nn.MaxPool2d(3, stride=2, padding=1)]
        layers += [Residual(width), Residual(width)]
    return nn.Sequential(*layers, nn.ReLU())


# By name: the convolutions, and the width of the dense layer that follows them.
BODIES: dict[str, tuple[Callable[[int], nn.Module], int]] = {
    "tiles": (Tiles, 256),
    "small": (small, 256),
    "nature": (nature, 512),
    "impala": (impala, 256),
}
