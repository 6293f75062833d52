"""A person plays by keyboard, with pause and rewind, and their actions become a route."""

import contextlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..config import GameConfig, UserError
from ..envs import blaming, make_exact_game, try_game
from ..envs.game import Game
from ..envs.route_file import write_route

if TYPE_CHECKING:
    from ..runtime.display.window import Window

HELP = ["Arrows, space: play", "P: pause", "Backspace: rewind", "Escape: save and leave"]


def pressed(buttons: set[str], actions: tuple[str, ...]) -> int:
    """The action with the most of these buttons, and no other."""
    needs = [set(re.findall(r"UP|DOWN|LEFT|RIGHT|FIRE|NOOP|\w+", a)) - {"NOOP"} for a in actions]
    return max(range(len(actions)), key=lambda n: len(needs[n]) if needs[n] <= buttons else -1)


class Step(NamedTuple):
    before: bytes  # the game's state
    action: int
    score: float  # after it


class Recording:
    def __init__(self, game: Game) -> None:
        self.game, self.paused = game, True
        self.steps: list[Step] = []

    @property
    def score(self) -> float:
        return self.steps[-1].score if self.steps else 0.0

    def obey(self, buttons: set[str], commands: set[str]) -> None:
        """Do what the keys say for the time of one step. Any button ends a pause."""
        actions = self.game.spec.actions
        if "rewind" in commands:
            self.paused = True
            return self._take_back()
        self.paused = not self.paused if "pause" in commands else self.paused and not buttons
        waits = "NOOP" not in actions and buttons.isdisjoint(
            actions
        )  # it has no way to stand still
        if not (self.paused or waits or self.game.ended()):
            before, action = self.game.save(), pressed(buttons, actions)
            self.steps.append(Step(before, action, self.score + self.game.advance(action)))

    def _take_back(self) -> None:
        if self.steps:
            self.game.restore(self.steps.pop().before)
        if self.steps:  # a state does not hold its screen, so the step to it is played again
            self.game.restore(self.steps[-1].before)
            self.game.advance(self.steps[-1].action)

    def show(self, window: "Window") -> None:
        spec = self.game.spec
        state = "Game over" if self.game.ended() else "Paused" if self.paused else ""
        lines = [f"Score {self.score:,.0f}", f"Step {len(self.steps):,}", state, *HELP]
        chosen = spec.actions[self.steps[-1].action] if self.steps else ""
        bars = {name: float(name == chosen) for name in spec.actions}
        window.show_play(self.game.screen(), lines, bars, chosen, spec.rate)


def record_route(rules: GameConfig, window: "Window", path: Path) -> str:
    """However it ends, what has been played is saved."""
    if not try_game(rules).spec.one_choice:
        raise UserError(f"Keys give a choice of actions, and {rules.game} takes numbers.")
    with blaming(rules.game), contextlib.closing(make_exact_game(rules)) as game:
        recording = Recording(game)
        try:
            while window.open:
                recording.obey(window.buttons, window.commands)
                recording.show(window)
        finally:
            if steps := recording.steps:
                write_route(path, rules, recording.score, [step.action for step in steps])
    if not steps:
        return "Nothing was played, so no route was saved."
    return f"Saved {path}: a route that reaches {recording.score:,.0f} in {len(steps):,} steps."
