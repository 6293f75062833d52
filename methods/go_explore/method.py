"""Go-Explore's two methods: the search alone, and the search followed by robustification."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from ...actors.buffers import Column, Unrolls
from ...actors.tasks import Role
from ...config import RULES, UserError, Values
from ...envs.names import family
from ...envs.profiles import NONE, PROFILES
from ...learner.batch import Steps
from ...networks.actions import Choice
from ...networks.policy import Outputs
from ..base import Method, Phase, Run
from ..ppo import PPO, PPOSettings
from .role import SearchRole
from .routes import given_route
from .search.phase import Searching
from .search.score_table import ScoreTable
from .search.search import require_searchable
from .settings import RouteSettings, SearchSettings

HARD_GAMES = ("MontezumaRevenge", "Pitfall", "PrivateEye")
CELLS = ("cells", "cell_width", "cell_height", "cell_depth", "cell_function")
POSITION_WEIGHT = 0.2  # of the loss that teaches the attention layer where the player is


def _has_profile(game: str, named: str | None) -> bool:
    """Found without importing it, for which playing has no leave."""
    return named != NONE if named else game in PROFILES


class Search(Method):
    """Finds a high-scoring route, and trains no network."""

    Settings: ClassVar[Any] = SearchSettings
    defaults = {"checkpoint_every": 300.0}
    fixed = CELLS
    files = ("route.json", "search.png", "map.png", "stages.md")
    charts = {"Best route's score": ["search/best_score"], "Cells": ["search/cells"]}
    learns = False

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        cells: Values = {"cells": "ram"}
        if "gym" in kinds:
            cells = {"cells": "observation", "cell_width": 21, "cell_height": 21, "cell_depth": 16}
        return super().presets(settings, kinds) | cells

    def check(self, ranks: int) -> None:
        own = family(self.config.game.game) == "gym"
        if own != (self.settings.cells == "observation"):
            raise UserError("cells are observation for a Gymnasium environment, and for no other.")
        if own and ranks > 1:  # they would have to unpickle each other's states
            raise UserError("A Gymnasium environment can be searched on one rank only.")
        require_searchable(self.config.game)

    def aids(self) -> list[str]:
        game = self.config.game
        used = {
            "restored states": True,
            "RAM": family(game.game) != "gym" and (self.learns or self.settings.cells == "ram"),
            "a profile": _has_profile(game.game, game.profile),
            "a cell function": game.cell_function,
            "a given route": self.config.method.get("from_route"),
        }
        return [name for name, is_used in used.items() if is_used]

    def describe(self) -> list[str]:
        search = f"searching {self.settings.cells} cells with restored states and no sticky actions"
        return [search, *super().describe()]

    @cached_property
    def _score_table(self) -> ScoreTable:
        return ScoreTable()

    def role(self) -> Role:
        return SearchRole(self.config.section(SearchSettings), self._score_table)

    def phase(self, run: Run, learning: Callable[..., Phase]) -> Phase:
        return Searching(run, self._score_table, run.resumed.get("search"), for_policy=False)


@dataclass(frozen=True)
class GoExploreSettings(RouteSettings, SearchSettings, PPOSettings):
    pass


class GoExplore(Search, PPO):
    """Searches, and then teaches a policy the route by PPO and imitation."""

    Settings = GoExploreSettings
    defaults = {
        "gamma": 0.9,
        "scenes": 48,
        "two_frames": True,
        "group_size": 16,
        "learning_rate": 7e-4,
        "unroll": 16,
        "gae_lambda": 0.8,
        "entropy": 0.0,
        "reward_clip": 0.0,
        "checkpoint_every": 60.0,
    }
    borrows = {"from_search": (*RULES, *CELLS)}
    charts = Search.charts | PPO.charts
    learns = cuts_games = True

    @classmethod
    def suits(cls, settings: Values) -> bool:
        its_own = settings.keys() & {"from_search", "from_route", "cell_function"}
        return settings["game"] in HARD_GAMES or bool(its_own)

    def check(self, ranks: int) -> None:
        super().check(ranks)
        if self.settings.from_route and self.settings.from_search:
            raise UserError("Give from_route or from_search, not both.")
        if self.settings.from_route and not self.config.launch.resume:
            given_route(self.config, self.spec)

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        return super().presets(settings, kinds) | {"glimpse": "gym" not in kinds}

    # Robustification loads SciPy, which other methods would wait for whenever `suits` is asked.
    def role(self) -> Role:
        from .robustify.role import RouteRole

        config = self.config
        trials = min(self.settings.trial_games, config.workers.group_size)  # half the games at most
        route = replace(config.section(RouteSettings), trial_games=trials)
        return RouteRole(config.section(SearchSettings), self._score_table, route, config.learner)

    def phase(self, run: Run, learning: Callable[..., Phase]) -> Phase:
        from .robustify.phase import SearchAndRobustify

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
