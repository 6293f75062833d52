"""A recurrent layer, whose state is one flat vector for each game."""

import torch
from torch import Tensor, nn

WIDTH = 128
STATE_SIZES = {"none": 0, "gru": WIDTH, "lstm": 2 * WIDTH}


class Memory(nn.Module):
    """Adds to the features, so that what needs no memory is learned as fast as without one."""

    def __init__(self, kind: str, features: int) -> None:
        super().__init__()
        self.cell = (nn.GRUCell if kind == "gru" else nn.LSTMCell)(features, WIDTH)
        self.recall = nn.Linear(WIDTH, features)

    def forward(self, x: Tensor, state: Tensor, fresh: Tensor) -> tuple[Tensor, Tensor]:
        """Features [T * B, F] from a state [B, S], which is cleared wherever `fresh` [T, B] is."""
        outputs = []
        for step, clear in zip(x.unflatten(0, fresh.shape), fresh, strict=True):
            state = state * ~clear[:, None]
            if isinstance(self.cell, nn.GRUCell):
                state = self.cell(step, state)
            else:
                state = torch.cat(self.cell(step, state.chunk(2, 1)), 1)
            outputs.append(state[:, :WIDTH])
        return x + self.recall(torch.cat(outputs)), state
