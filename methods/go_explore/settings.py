"""Go-Explore's settings. Actors are given them too, so they stand apart from the method."""

from dataclasses import dataclass
from typing import Literal

from ...config import setting


@dataclass(frozen=True)
class SearchSettings:
    cells: Literal["auto", "ram", "pixels", "observation"] = setting(
        "auto", "auto is ram, or observation for Gymnasium"
    )
    cell_width: int = setting(11, "columns of a pixel cell", 1, 80)
    cell_height: int = setting(8, "rows of a pixel cell", 1, 80)
    cell_depth: int = setting(8, "gray levels of a pixel cell, or levels of each number", 2, 256)
    refit: bool = setting(True, "re-fit pixel cells to the game as the search goes")
    rollout: int = setting(40, "steps without a new cell that end a rollout", 10, 1000)
    hold: float = setting(0.9, "chance of keeping the action for another step", 0, 0.999)
    max_cells: int = setting(1_000_000, "the least promising cells go beyond this", 100, 10**9)
    selection: Literal["frontier", "counts"] = setting("frontier", "how cells are chosen")
    seen_weight: float = setting(0.3, "counts: weight of times seen", 0, 1000)
    seen_power: float = setting(0.5, "counts: power of times seen", 0, 4)
    chosen_weight: float = setting(0.1, "counts: weight of times chosen", 0, 1000)
    chosen_power: float = setting(0.5, "counts: power of times chosen", 0, 4)
    fruitless_weight: float = setting(0.1, "counts: weight of times chosen in vain", 0, 1000)
    fruitless_power: float = setting(0.5, "counts: power of times chosen in vain", 0, 4)


@dataclass(frozen=True)
class RouteSettings:
    from_search: str | None = setting(None, "start from the search in this run or checkpoint")
    from_route: str | None = setting(None, "teach this route.json, such as play.py --game saves")
    teaching: Literal["auto", "route", "starts"] = setting(
        "auto",
        "follow the route, or only start along it; auto is starts if random play gets points",
    )
    search_share: float = setting(
        0.2, "most of the budget for the first search, as a share", 0, 0.9
    )
    progress_pay: float = setting(0.05, "reward for coming one step nearer the route's end", 0, 10)
    failure_penalty: float = setting(1.2, "charge for failing in a well-learned stage", 0, 100)
    patience: int = setting(80, "steps without progress that end an episode", 5, 10**5)
    episode_steps: int = setting(100, "an episode this long ends with its stage", 1, 10**6)
    drill_steps: int = setting(32, "length of an episode that starts within a stage", 2, 10**6)
    imitation: float = setting(1.0, "weight of imitating the actions that have done best", 0, 100)
    variety: float = setting(0.02, "weight of imitating all actions, to keep them tried", 0, 100)
    trial_games: int = setting(2, "games of each actor that play whole games, for the score", 1, 64)
