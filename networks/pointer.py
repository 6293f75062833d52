"""Finds the player on the screen, with no labels: it is the sprite whose moves tell the actions."""

import torch
from torch import Tensor, nn

from .distinct import Distinct, each_place

HEADS = ("pointer.logits", "pointer.mass", "pointer.effects")  # no head of a method has a dot
WIDTH = 16
SHARPNESS = 2  # times that in the loss, so that stray weight does not pull the view aside
# Adam moves all weights at one pace, and these have to settle before the policy does. So they are
# kept smaller than they count, by these factors.
LOOKS_PACE, PACE = 16, 128
MOST_HABIT = 4  # logits for or against a row or column: the player may go where it never was
REACH = 4  # patches around one, in which a move is measured
BRISK = 0.35  # patches in a step: a move that tells nearly all that a longer one would


class Pointer(nn.Module):
    def __init__(self, side: int, channels: int, actions: int) -> None:
        """The screen is `side` by `side` patches, whose last `channels` are the newest frame's."""
        super().__init__()
        self.looks, self.likeness = nn.Linear(channels, WIDTH), nn.Linear(WIDTH, 1, bias=False)
        self.likeness.weight.data *= 0.01
        self.habits = nn.Parameter(torch.zeros(2, side))  # by column and by row
        self.effects = nn.Parameter(torch.zeros(5, actions))  # of two moves and a constant

    def forward(self, patches: Tensor | Distinct) -> tuple[Tensor, dict[str, Tensor]]:
        """The player's column and row [B, 2] in patches, and the heads for `pointer_losses`."""
        logits, mass = each_place(self._judge, patches).unbind(3)
        by_column, by_row = MOST_HABIT * (PACE / MOST_HABIT * self.habits).tanh()
        logits = logits + (by_column + by_row[:, None])
        shares = (SHARPNESS * logits.detach()).flatten(1).softmax(1).view_as(logits)
        return centre(shares), dict(
            zip(HEADS, (logits, mass.detach(), PACE * self.effects), strict=True)
        )

    def _judge(self, patches: Tensor) -> Tensor:
        """A logit for each patch, and how much it differs from the background."""
        newest = patches[..., -self.looks.in_features :]
        mass = newest.square().sum(-1, keepdim=True) + 0.1
        likeness = LOOKS_PACE * self.likeness(self.looks(newest).relu())
        return torch.cat([likeness + mass.log(), mass], -1)


def centre(shares: Tensor) -> Tensor:
    """From [..., side, side] to the mean column and row, [..., 2]."""
    places = torch.arange(shares.shape[-1], device=shares.device, dtype=shares.dtype)
    return torch.stack([shares.sum(-2), shares.sum(-1)], -2) @ places


def pointer_losses(heads: dict[str, Tensor], actions: Tensor, most: int) -> dict[str, Tensor]:
    """From up to `most` of B sequences, whose `actions` are [T, B].

    "pointer" is how badly moves tell the actions, and "control" how much they tell. The moves of
    what lies under the pointer lead it to the player. Its own moves keep it on one spot of the
    sprite, but alone they would let a little weight on a distant shot swing it about.
    """
    *maps, effects = (heads[name] for name in HEADS)
    logits, mass = (x.unflatten(0, actions.shape)[:, :most] for x in maps)
    shares = logits.flatten(2).softmax(2)
    under = ((_centres(mass).diff(dim=0) / BRISK).tanh() * shares[:-1, :, None]).sum(3)
    own = (centre(shares.view_as(logits)).diff(dim=0) / BRISK).tanh()
    moves = torch.stack([under, own])  # [2, T - 1, B, 2]
    # A move may show a step late, so an action is told from the next two.
    moves = torch.cat([moves, nn.functional.pad(moves[:, 1:], (0, 0, 0, 0, 0, 1))], 3)
    taken = actions[:-1, :most].flatten().repeat(2)
    error = nn.functional.cross_entropy(moves.flatten(0, 2) @ effects[:-1] + effects[-1], taken)
    blind = -effects[-1].log_softmax(0)[taken].mean()
    return {"pointer": error, "control": (blind - error).detach()}


def _centres(mass: Tensor) -> Tensor:
    """From [T, B, side, side] to [T, B, 2, side²]: how far off the mass around each patch is."""
    places = torch.arange(mass.shape[-1], device=mass.device, dtype=mass.dtype)
    offsets = places[:, None] - places
    near = (REACH - offsets.abs()).relu()
    across, lever = mass @ near, near * offsets
    moments = torch.stack([near @ (mass @ lever), lever.T @ across], 2)
    return (moments / (near @ across)[:, :, None]).flatten(3)
