"""The actors' half of the search: return to a state, act at random, report what was seen."""

import math
import random
from collections.abc import Iterator
from typing import NamedTuple

from ....envs.game import Game
from ....envs.profiles import Profile
from ..cells import END, NOVEL, Cells
from ..novelty import Buckets
from ..settings import SearchSettings
from ..trail import Place, Tracker, Trail
from .score_table import ScoreTable, priority
from .states import StateCodec

LONGEST = 3  # times the usual length, for a rollout that keeps finding new cells
PROBES = 3  # actions that are tried to see whether the player is in control
PASSING = 1 / 8  # how much a feature counts as seen when the player is not


class Job(NamedTuple):
    """One rollout from each of some packed states."""

    starts: list[tuple[bytes, Trail]]
    cells: Cells
    first_state: bytes  # what the states are packed against
    seed: int
    found: Profile | None = None  # in place of a profile that the actors have


class Visit(NamedTuple):
    """A state that may be the best yet for its cell."""

    key: int
    state: bytes
    trail: Trail
    progress: float
    area: int
    place: Place | None


class Rollout(NamedTuple):
    actions: bytes
    seen: set[int]
    visits: list[Visit]  # in the order in which they happened
    died: bool
    capped: bool  # it was cut for overstaying in a bonus room
    probes: int = 0  # steps that were played besides its actions
    scenes: tuple[int, ...] = ()


def visit_here(key: int, scene: int, tracker: Tracker, cells: Cells, codec: StateCodec) -> Visit:
    state = codec.pack(tracker.game.save())
    return Visit(key, state, tracker.trail(), *cells.standing(tracker, scene), tracker.place())


class Explorer:
    def __init__(
        self, game: Game, profile: Profile | None, config: SearchSettings, score_table: ScoreTable
    ) -> None:
        """`game` has no sticky actions."""
        self.game = game
        self._profile, self._tracker = profile, Tracker(game, profile, enemies=False)
        self._config = config
        self._score_table = score_table
        self._probes = 0

    def run(self, job: Job) -> Iterator[Rollout]:
        rng, codec = random.Random(job.seed), StateCodec(job.first_state)
        self._tracker.profile = self._profile or job.found
        for state, trail in job.starts:
            self.game.restore(codec.unpack(state))
            self._tracker.begin(trail)
            yield self._roll_out(job.cells, codec, rng)

    def _roll_out(self, cells: Cells, codec: StateCodec, rng: random.Random) -> Rollout:
        game, tracker, choices = self.game, self._tracker, len(self.game.spec.actions)
        actions, visits, scenes = bytearray(), [], set()
        scores: dict[int, float] = {}  # a later visit is only better if it has scored since
        action, died = rng.randrange(choices), False
        length = patience = self._config.rollout
        while len(actions) < length:
            if rng.random() >= self._config.hold:
                action = rng.randrange(choices)
            actions.append(action)
            tracker.note(reward := game.advance(action))
            died = cells.dying(tracker) or game.ended()
            if died or tracker.farming:
                break
            key, scene, news = cells.look(tracker, self._score_table.novelty)
            if key is None:
                continue
            scenes.add(scene)
            again = key in scores and scores[key] >= tracker.score
            if again and not len(news):
                continue
            best = self._score_table.get(key)
            better = not again and priority(tracker.trail()) > best
            scores[key] = tracker.score
            if better or len(news):
                visits.append((visit_here(key, scene, tracker, cells, codec), news))
            if better and best == -math.inf:
                length = min(len(actions) + patience, LONGEST * patience)
        won = game.ended() and reward > 0 and not cells.dying(tracker)
        ending = [visit_here(END, 0, tracker, cells, codec)] if won else []
        self._probes = 0
        alive = [
            self._with_news(visit, news, codec, rng) if len(news) else visit
            for visit, news in visits
            if visit.trail.steps + cells.margin <= tracker.steps
        ] + ending
        return Rollout(
            bytes(actions), set(scores), alive, died, tracker.farming, self._probes, tuple(scenes)
        )

    def _with_news(
        self, visit: Visit, news: Buckets, codec: StateCodec, rng: random.Random
    ) -> Visit:
        """Make the visit the cell of a new feature, if the player controls what follows."""
        novelty, score = self._score_table.novelty, visit.trail.score
        if not len(news := novelty.still_new(news, score)):
            return visit
        free = self._in_control(codec.unpack(visit.state), rng)
        novelty.record(news, score, 1 if free else PASSING)
        return visit._replace(key=int(news[0]) + 1, area=visit.area | NOVEL) if free else visit

    def _in_control(self, state: bytes, rng: random.Random) -> bool:
        """Whether the next screen depends on the action, as it does not in a jump or a fall."""
        first, choices = b"", range(len(self.game.spec.actions))
        for action in rng.sample(choices, min(PROBES, len(choices))):
            self.game.restore(state)
            self.game.advance(action)
            self._probes += 1
            screen = self.game.gray_screen().tobytes()
            if screen != (first := first or screen):
                return True
        return False
