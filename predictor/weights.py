"""The hand-over of weights from the learner to the predictors."""

from typing import NamedTuple

from torch import Tensor, nn


class Published(NamedTuple):
    version: int
    tensors: list[Tensor]


class Weights:
    """Holds a copy of the weights that is replaced whole, so no reader sees half an update."""

    def __init__(self, policy: nn.Module, version: int) -> None:
        self._source = list(policy.state_dict().values())
        self.latest = self.snapshot(version)

    def snapshot(self, version: int) -> Published:
        return Published(version, [tensor.clone() for tensor in self._source])
