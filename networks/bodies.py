"""Convolutional bodies over `PixelInput`'s patches, and their names."""

from collections.abc import Callable

from torch import Tensor, nn

from .pixels import PATCH


def small(channels: int) -> nn.Module:
    """The network of Mnih et al. 2013."""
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
    "small": (small, 256),
    "nature": (nature, 512),
    "impala": (impala, 256),
}
# For those that `Distinct.through` can compute, the share of distinct patches up to which it is the
# faster way.
FEW = {"small": 0.2, "nature": 0.4}
