"""Go-Explore that learns as `replay` does, with most episodes starting along the route."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

from ....actors.buffers import Column
from ....actors.tasks import Role
from ....config import Values
from ....learner.batch import Batch
from ....networks.policy import Network
from ...base import Phase, Run
from ...replay import Replay
from ..method import GoExplore, Search
from ..role import SearchRole
from ..settings import SearchSettings
from .phase import SearchAndStart
from .role import OWN, StartsRole


class StartingOnRoute(GoExplore, Replay):
    charts = Search.charts | Replay.charts

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        return Replay.presets(settings, kinds)

    def check(self, ranks: int) -> None:
        super().check(ranks)
        Replay.check(self, ranks)

    def role(self) -> Role:
        return StartsRole(SearchRole(self.config.section(SearchSettings), self._score_table))

    def phase(self, run: Run, learning: Callable[..., Phase]) -> Phase:
        replaying = Replay.phase(self, run, partial(learning, at_once=False))
        return SearchAndStart(run, self._score_table, replaying)

    def columns(self) -> dict[str, Column]:
        return {"led": Column((), np.int64, OWN)}  # the route's action, if it was played instead

    def targets(self, batch: Batch, network: Network) -> tuple[dict[str, Any], dict[str, Any]]:
        (targets, curves), u = super().targets(batch, network), batch.unrolls
        actions = np.where(u.extras["led"] == OWN, u.actions, u.extras["led"])
        return targets | {"actions": actions}, curves
