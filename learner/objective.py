"""What the learner minimises. Each method brings its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ..actors.buffers import Unrolls
from ..networks.policy import Network, Outputs
from .batch import Batch, Steps


class Objective:
    def learnable(self, unrolls: Unrolls) -> NDArray[Any]:
        """[T, B]: the steps that minibatches are drawn from."""
        return unrolls.valid

    def replay(self, played: Batch, most: int, rng: np.random.Generator) -> Batch | None:
        """What to learn from, now that a batch has been played. None is nothing yet.

        Ranks must take equally many minibatches, so count by `most`: the steps of the fullest.
        """
        return played

    def example(self, blank: Batch) -> Batch:
        """Something shaped like what `replay` returns, for a CUDA graph to be captured on."""
        return blank

    def targets(self, batch: Batch, network: Network) -> tuple[dict[str, Any], dict[str, Any]]:
        """Once for each batch: arrays [T, B, ...] to add to `Steps`, and numbers for curves."""
        raise NotImplementedError

    def losses(self, outputs: Outputs, steps: Steps) -> dict[str, Tensor]:
        """For each minibatch: tensors [N], whose means become curves. "total" is minimised.

        On a GPU this is captured in a CUDA graph, so it must not branch on a tensor's value.
        """
        raise NotImplementedError
