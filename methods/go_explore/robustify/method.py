"""Go-Explore that teaches its route step by step, by PPO and imitation."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from ....actors.buffers import Column, Unrolls
from ....actors.tasks import Role
from ....config import Values
from ....learner.batch import Steps
from ....networks.actions import Choice
from ....networks.policy import Outputs
from ...base import Phase, Run
from ...ppo import PPO
from ..method import GoExplore, Search
from ..settings import RouteSettings, SearchSettings
from .phase import SearchAndRobustify
from .role import RouteRole

POSITION_WEIGHT = 0.2  # of the loss that teaches the attention layer where the player is


class FollowingRoute(GoExplore, PPO):
    defaults = {
        "gamma": 0.9,
        "scenes": 48,
        "two_frames": True,
        "group_size": 16,
        "learning_rate": 7e-4,
        "unroll": 16,
        "gae_lambda": 0.8,
        "entropy": 0.0,
        "temperature": 0.25,
        "reward_clip": 0.0,
        "search_share": 0.3,
    }
    charts = Search.charts | PPO.charts
    cuts_games = True

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        return PPO.presets(settings, kinds) | {"glimpse": "gym" not in kinds}

    def role(self) -> Role:
        config = self.config
        trials = min(self.settings.trial_games, config.workers.group_size)  # half the games at most
        route = replace(config.section(RouteSettings), trial_games=trials)
        return RouteRole(config.section(SearchSettings), self._score_table, route, config.learner)

    def phase(self, run: Run, learning: Callable[..., Phase]) -> Phase:
        return SearchAndRobustify(run, self._score_table, learning(at_once=False))

    def columns(self) -> dict[str, Column]:
        return {
            "idle": Column((), np.bool_),  # the action could make no difference, as in mid-air
            "advice": Column((len(self.spec.actions),)),  # weights of the actions to imitate
            "position": Column((2,), fill=-1),  # the player's x and y, as shares of the screen
            "temperature": Column((1,), fill=1),  # at which the action was sampled
        }

    def choices(self, unrolls: Unrolls) -> NDArray[np.bool_]:
        return unrolls.valid & ~unrolls.extras["idle"]

    def learnable(self, unrolls: Unrolls) -> NDArray[np.bool_]:
        """Idle steps teach only values, so one in four of them is enough."""
        every_fourth = np.arange(len(unrolls.valid))[:, None] % 4 == 0
        return self.choices(unrolls) | (unrolls.valid & every_fourth)

    def log_prob(self, outputs: Outputs, steps: Steps) -> Tensor:
        return Choice(outputs.actions.logits / steps.temperature).log_prob(steps.actions)

    def losses(self, outputs: Outputs, steps: Steps) -> dict[str, Tensor]:
        losses = super().losses(outputs, steps)
        assert isinstance(outputs.actions, Choice)
        losses["imitation"] = outputs.actions.cross_entropy(steps.advice)
        losses["total"] = losses["total"] + losses["imitation"]
        if (logits := outputs.heads.get("position")) is not None:  # [N, 2, side]
            side = logits.shape[2]
            patches = (steps.position * side).floor().long().clamp(-1, side - 1)
            errors = nn.functional.cross_entropy(
                logits.mT, patches, ignore_index=-1, reduction="none"
            )
            losses["total"] = losses["total"] + POSITION_WEIGHT * errors.mean(1)
        return losses
