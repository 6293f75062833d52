"""What an actor does in go-explore: most of its games practise the route, and a few are scored."""

from dataclasses import replace

from ....actors.actor import Actor
from ....actors.tasks import Task, WholeGame
from ....config import LearnerConfig
from ..role import SearchRole
from ..search.score_table import ScoreTable
from ..settings import RouteSettings, SearchSettings
from .course import Course
from .guide import Guide, Plan
from .task import RouteTask
from .waypoints import make_locator

LATE_START = 60  # most frames that a training episode waits after a reset


class TrialGame(WholeGame):
    """A whole game at the play temperature, to score a policy that trains on something else."""

    learned_from = False
    # A policy often stands still where its lessons end, and such a game would outlast the run.
    PATIENCE = 1000  # steps without a point or a new room

    def restart(self) -> None:
        super().restart()
        self._gains, self._gained_at, self._bonus_steps = (0.0, 0), 0, 0

    def over(self) -> bool:
        gains, profile = (self.score, len(self.rooms)), self.profile
        if gains[0] > self._gains[0] or gains[1] > self._gains[1]:
            self._gained_at = self.steps
        self._gains = gains
        if profile:
            # A bonus room whose timer has stopped pays without end, which is luck and not skill.
            self._bonus_steps = (self._bonus_steps + 1) * profile.in_bonus_room(self.game.ram())
            if profile.overstayed(self._bonus_steps):
                return True
        return self.steps - self._gained_at > self.PATIENCE or self.game.ended()


class RouteRole(SearchRole):
    def __init__(
        self,
        search: SearchSettings,
        table: ScoreTable,
        route: RouteSettings,
        learner: LearnerConfig,
    ) -> None:
        super().__init__(search, table)
        self._route, self._learner = route, learner

    def start(self, actor: Actor) -> None:
        self._guide = Guide(make_locator(self._search), actor.report)

    def task(self, actor: Actor, number: int, seed: int) -> Task:
        if number < self._route.trial_games:
            trial = TrialGame(actor.make_game(seed), actor.profile, actor.finish)
            trial.temperature = self._learner.temperature
            return trial
        game = actor.make_game(seed, replace(actor.rules, noops=max(actor.rules.noops, LATE_START)))
        return RouteTask(game, actor.profile, self._guide, self._route, self._learner, seed)

    def obey(self, actor: Actor, command: object) -> None:
        if isinstance(command, Course | Plan):
            self._guide.follow(command)
        super().obey(actor, command)
