"""An ensemble of small reward networks, fitted to comparisons (Christiano et al. 2017)."""

import math

import torch
from torch import Tensor, nn

from ...envs.game import Spec

MEMBERS, CHANNELS, HIDDEN = 3, 8, 32
SLIPS = 0.1  # the share of labels taken to be random
GRAY = 32  # gray levels that count as one unit of input


class RewardModel(nn.Module):
    """The members share no weights, but are laid side by side so that one pass serves all."""

    mean: Tensor
    scale: Tensor

    def __init__(self, spec: Spec, hidden_top: float, hidden_bottom: float) -> None:
        super().__init__()
        self._spec = spec
        blank = torch.zeros(1, *spec.frame)
        height = spec.frame[1] if spec.visual else 0
        self._rows = slice(
            math.ceil(height * hidden_top), height - math.ceil(height * hidden_bottom)
        )
        view = self.view(blank).float()
        self.register_buffer("mean", view[0].clone())
        self.register_buffer("scale", view[0].clone())
        self.first: nn.Module = nn.Linear(2 * spec.frame[0], MEMBERS * HIDDEN)
        if spec.visual:
            self.first = nn.Conv2d(2 * spec.frame[0], MEMBERS * CHANNELS, 3, stride=3)
        self.first.bias.data *= 0  # type: ignore[union-attr]
        width = self.first(torch.cat([view, view], 1)).numel() // MEMBERS
        self.second = nn.Parameter(torch.randn(MEMBERS, width, HIDDEN) / width**0.5)
        self.action = nn.Linear(len(spec.actions), MEMBERS * HIDDEN)
        self.action.weight.data *= 0.1
        self.last = nn.Parameter(torch.randn(MEMBERS, HIDDEN, 1) * 0.1 / HIDDEN**0.5)

    def view(self, frames: Tensor) -> Tensor:
        """All that the model may see of frames: half their size, and not the score."""
        if not self._spec.visual:
            return frames
        x = frames[..., self._rows, :].short()
        x = x[..., :-1:2, :] + x[..., 1::2, :]
        return ((x[..., ::2] + x[..., 1::2]) >> 2).byte()

    def calibrate(self, views: Tensor) -> None:
        """Fix the input's centre and scale, from the first views [N, ...]."""
        if not self.scale.any():
            self.mean.copy_(views.float().mean(0))
            self.scale[:] = 1 / (GRAY if self._spec.visual else views.std(0).clamp(min=1e-3))

    def forward(self, views: Tensor, actions: Tensor) -> Tensor:
        """Rewards [MEMBERS, N, L] from views [N, L + 1, ...] and actions [N, L]."""
        x = (views - self.mean) * self.scale
        x = torch.cat([x[:, 1:], x[:, 1:] - x[:, :-1]], 2).flatten(0, 1)
        x = self.first(x).relu().view(len(x), MEMBERS, -1).transpose(0, 1)
        if not self._spec.continuous:
            sizes = self._spec.parts or (len(self._spec.actions),)
            parts = zip(actions.reshape(*actions.shape[:2], -1).unbind(2), sizes, strict=True)
            actions = torch.cat([nn.functional.one_hot(*part) for part in parts], 2)
        acted = self.action(actions.flatten(0, 1).float()).view(-1, MEMBERS, HIDDEN).transpose(0, 1)
        hidden = torch.baddbmm(acted, x, self.second).relu()
        return (hidden @ self.last).view(MEMBERS, *actions.shape[:2])


def preference_losses(left: Tensor, right: Tensor, targets: Tensor) -> Tensor:
    """Bradley-Terry's, from the clips' summed rewards. A target is 1 for left, 0.5 for a tie."""
    chance = (1 - SLIPS) * torch.sigmoid(left - right) + SLIPS / 2
    return -(targets * chance.log() + (1 - targets) * (1 - chance).log())
