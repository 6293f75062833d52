"""Go-Explore's two methods: the search alone, and the search followed by robustification."""

from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, ClassVar

import numpy as np

from ...actors.tasks import Role
from ...config import PRESETS, RULES, Config, GameConfig, UserError, Values, section
from ...envs import blaming, make_exact_game
from ...envs.game import Spec, play_at_random
from ...envs.names import family
from ...envs.profiles import NONE, PROFILES
from ..base import Method, Phase, Run
from ..ppo import PPOSettings
from ..replay import ReplaySettings
from .role import SearchRole
from .routes import given_route
from .search.phase import Searching
from .search.score_table import ScoreTable
from .search.search import require_searchable
from .settings import RouteSettings, SearchSettings

HARD_GAMES = ("MontezumaRevenge", "Pitfall", "PrivateEye")
CELLS = ("cells", "cell_width", "cell_height", "cell_depth", "cell_function")
PROBE = 8000  # steps of random play in which to meet a reward


def _has_profile(game: str, named: str | None) -> bool:
    """Found without importing it, for which playing has no leave."""
    return named != NONE if named else game in PROFILES


class Search(Method):
    """Finds a high-scoring route, and trains no network."""

    Settings: ClassVar[Any] = SearchSettings
    defaults = {"checkpoint_every": 300.0}
    fixed: ClassVar[tuple[str, ...]] = CELLS
    files = ("route.json", "search.png", "map.png", "stages.md")
    charts = {"Best route's score": ["search/best_score"], "Cells": ["search/cells"]}
    learns = False

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        cells: Values = {"cells": "ram"}
        if "gym" in kinds:
            cells = {"cells": "observation", "cell_width": 21, "cell_height": 21, "cell_depth": 16}
        return cells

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
        return Searching(run, self._score_table, run.resumed.get("search"))


@dataclass(frozen=True)
class GoExploreSettings(RouteSettings, SearchSettings, PPOSettings, ReplaySettings):
    pass


class GoExplore(Search):
    """Searches, and then teaches a policy what was found, in one of two ways."""

    Settings = GoExploreSettings
    defaults = {"checkpoint_every": 60.0}
    fixed = (*CELLS, "teaching")
    borrows = {"from_search": (*RULES, *CELLS)}
    learns = True

    def __new__(cls, config: Config, spec: Spec) -> Any:
        return super().__new__(_taught_by(config.method["teaching"]))

    @classmethod
    def suits(cls, settings: Values) -> bool:
        its_own = settings.keys() & {"from_search", "from_route", "cell_function", "teaching"}
        return settings["game"] in HARD_GAMES or bool(its_own)

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        teaching = settings.get("teaching") or _choose_teaching(settings)
        way = _taught_by(teaching)
        values = Search.presets(settings, kinds) | way.presets(settings, kinds)
        return values | way.all_defaults() | {"teaching": teaching}

    def check(self, ranks: int) -> None:
        super().check(ranks)
        if self.settings.from_route and self.settings.from_search:
            raise UserError("Give from_route or from_search, not both.")
        if self.settings.from_route and not self.config.launch.resume:
            given_route(self.config, self.spec)

    def describe(self) -> list[str]:
        way = {"route": "the route", "starts": "by starts"}[self.settings.teaching]
        return [*super().describe(), f"teaching {way}"]


def _taught_by(teaching: str) -> type[GoExplore]:
    """Loaded only now: following a route needs SciPy, for which other methods should not wait."""
    if teaching == "starts":
        from .starts.method import StartingOnRoute

        return StartingOnRoute
    from .robustify.method import FollowingRoute

    return FollowingRoute


def _choose_teaching(settings: Values) -> str:
    """Where random play meets rewards, they teach more than the route's steps do."""
    game, for_ppo = settings["game"], {field.name for field in fields(PPOSettings)}
    asked = settings.keys() & {"from_route", "imitation", *for_ppo}
    if asked or game in HARD_GAMES or _has_profile(game, settings.get("profile")):
        return "route"
    rules = section(GameConfig, PRESETS.get(family(game), {}) | settings)
    with blaming(game), closing(make_exact_game(rules)) as probe:
        rewards = play_at_random(probe, np.random.default_rng(0), SearchSettings.hold)
        steps = PROBE if probe.spec.one_choice else 0  # `check` refuses the others
        varied = any(a != b for a, b in pairwise(islice(rewards, steps)))
    return "starts" if varied else "route"
