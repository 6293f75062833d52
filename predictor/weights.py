"""The hand-over of weights from the learner to the predictors."""

from collections import deque
from typing import NamedTuple

from torch import Tensor, nn

KEPT = 8  # versions, so that a game's end can still be matched to the weights that played it


class Published(NamedTuple):
    version: int
    tensors: dict[str, Tensor]


class Weights:
    """Holds a copy of the weights that is replaced whole, so no reader sees half an update."""

    def __init__(self, policy: nn.Module, version: int) -> None:
        self._source = policy.state_dict()
        self._recent: deque[Published] = deque(maxlen=KEPT)
        self.publish(self.snapshot(version))

    def snapshot(self, version: int) -> Published:
        return Published(version, {name: t.clone() for name, t in self._source.items()})

    def publish(self, snapshot: Published) -> None:
        self.latest = snapshot
        self._recent.append(snapshot)

    def of_version(self, version: int) -> Published | None:
        return next((kept for kept in self._recent.copy() if kept.version == version), None)
