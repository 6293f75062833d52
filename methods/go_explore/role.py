"""What an actor does in a search: it runs the rollouts that it is sent."""

from typing import NamedTuple

from ...actors.actor import Actor
from ...actors.tasks import Role
from ...envs import make_exact_game
from .search.rollouts import Explorer, Job, Rollout
from .search.score_table import ScoreTable
from .settings import SearchSettings


class Explored(NamedTuple):
    """Event: a job's rollouts."""

    rollouts: list[Rollout]


class SearchRole(Role):
    def __init__(self, settings: SearchSettings, score_table: ScoreTable) -> None:
        self._search, self._score_table = settings, score_table
        self._explorer: Explorer | None = None

    def obey(self, actor: Actor, command: object) -> None:
        if not isinstance(command, Job):
            return
        if not self._explorer:
            game = make_exact_game(actor.rules)
            self._explorer = Explorer(game, actor.profile, self._search, self._score_table)
        rollouts = []
        for rollout in self._explorer.run(command):
            rollouts.append(rollout)
            actor.beat()
        actor.report(Explored(rollouts))
        actor.show([self._explorer.game])
