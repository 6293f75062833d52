"""The actors' half of the search: return to a state, act at random, report what was seen."""

import random
from typing import NamedTuple

from ..config import SearchConfig
from ..envs.game import Game
from ..envs.profiles import Profile
from .cells import Cells, Region
from .merits import MeritTable, merit
from .states import StateCodec
from .trail import Place, Tracker, Trail


class Job(NamedTuple):
    """One rollout from each of some packed states."""

    starts: list[tuple[bytes, Trail]]
    cells: Cells
    first_state: bytes  # what the states are packed against
    seed: int


class Visit(NamedTuple):
    """A state that may be the best yet for its cell."""

    key: int
    state: bytes
    trail: Trail
    region: Region
    place: Place | None


class Rollout(NamedTuple):
    actions: bytes
    seen: set[int]
    visits: list[Visit]  # in the order in which they happened
    died: bool
    capped: bool  # it was cut for overstaying in a bonus room


def visit_here(key: int, tracker: Tracker, cells: Cells, codec: StateCodec) -> Visit:
    state = codec.pack(tracker.game.save())
    return Visit(key, state, tracker.trail(), cells.region(tracker), tracker.place())


class Explorer:
    def __init__(
        self, game: Game, profile: Profile | None, config: SearchConfig, merits: MeritTable
    ) -> None:
        """`game` has no sticky actions."""
        self.game = game
        self._tracker = Tracker(game, profile)
        self._config = config
        self._merits = merits

    def run(self, job: Job) -> list[Rollout]:
        rng, codec = random.Random(job.seed), StateCodec(job.first_state)
        rollouts = []
        for state, trail in job.starts:
            self.game.restore(codec.unpack(state))
            self._tracker.begin(trail)
            rollouts.append(self._roll_out(job.cells, codec, rng))
        return rollouts

    def _roll_out(self, cells: Cells, codec: StateCodec, rng: random.Random) -> Rollout:
        game, tracker, choices = self.game, self._tracker, len(self.game.spec.actions)
        actions, visits = bytearray(), []
        scores: dict[int, float] = {}  # a later visit is only better if it has scored since
        action, died = rng.randrange(choices), False
        for _ in range(self._config.rollout):
            if rng.random() >= self._config.hold:
                action = rng.randrange(choices)
            actions.append(action)
            tracker.note(game.advance(action))
            died = cells.dying(tracker) or game.ended()
            if died or tracker.farming:
                break
            key = cells.key(tracker)
            if key is None or (key in scores and scores[key] >= tracker.score):
                continue
            scores[key] = tracker.score
            if merit(tracker.trail()) > self._merits.get(key):
                visits.append(visit_here(key, tracker, cells, codec))
        alive = [v for v in visits if v.trail.steps + cells.margin <= tracker.steps]
        return Rollout(bytes(actions), set(scores), alive, died, tracker.farming)
