"""One game played by several policies, a script and the keyboard in turn."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from ..actors.side_by_side import LocalGames
from ..config import RULES, PlayConfig, UserError
from ..envs.game import Game
from ..runtime.records import checkpoints
from ..runtime.scoring import first_stack, next_stack
from ..runtime.settings.resolve import FRAMES, require_same
from ..runtime.settings.values import flatten
from .agent import Agent, Moment
from .keyboard import pressed
from .script import Turn, read_script, turns

if TYPE_CHECKING:
    from ..runtime.display.window import Window

KEYBOARD = "keyboard"


class Mix:
    def __init__(self, options: PlayConfig) -> None:
        self._options = options
        self._agents: dict[str, Agent] = {}
        for given in options.policy or [f"policy={options.checkpoint}"]:
            name, _, checkpoint = (part.strip() for part in given.partition("="))
            if not re.fullmatch(r"[\w-]+", name) or not checkpoint:
                raise UserError(f"policy must be NAME=CHECKPOINT, not {given!r}.")
            config, state = checkpoints.load(path := checkpoints.find(checkpoint))
            checkpoints.to_stderr(f"{name} is {checkpoints.describe(path, state)}")
            self._add(name, Agent(config, state, options.allow, options.temperature))
        actions = self.first.spec.actions if self.first.spec.one_choice else ()
        script = Path(options.script).expanduser() if options.script else None
        self._script = read_script(script, list(self._agents), actions) if script else []

    @property
    def first(self) -> Agent:
        return next(iter(self._agents.values()))

    def _add(self, name: str, agent: Agent) -> None:
        if name.lower() in map(str.lower, [*self._agents, *agent.spec.actions, KEYBOARD]):
            raise UserError(f"policy: the name {name} is taken.")
        self._agents[name] = agent
        shared = (*RULES, *FRAMES)
        theirs = {setting: getattr(agent.config.game, setting) for setting in shared}
        require_same(theirs, flatten(self.first.config), shared, "the first policy")

    def help(self) -> list[str]:
        return [f"{n}: {name}" for n, name in enumerate(self._agents, 1)] + ["Arrows, space: you"]

    def play(self, episode: int, window: "Window | None") -> Iterator[Moment]:
        """A key ends the script. When the script runs out, its last policy plays on."""
        rules = self.first.rules(self._options.noops, self._options.max_frames)
        games = LocalGames(rules, self._options.seed, range(episode, episode + 1))
        with contextlib.closing(games):
            yield from self._play(games.games[episode], episode, window)

    def _play(self, game: Game, episode: int, window: "Window | None") -> Iterator[Moment]:
        options, names = self._options, list(self._agents)
        generator = torch.Generator().manual_seed(options.seed + episode)
        stack = first_stack(game.frame, game.spec.stack)
        score, script, driver = 0.0, turns(self._script), names[0]
        for agent in self._agents.values():
            agent.reset()
        while not game.ended():
            # Every policy watches, so that one with a memory is ready when its turn comes.
            outputs = {
                n: agent.consider(stack, options.greedy) for n, agent in self._agents.items()
            }
            if window and window.digit in range(1, len(names) + 1):
                driver, script = names[window.digit - 1], iter(())
            elif window and window.buttons and game.spec.one_choice:
                driver, script = KEYBOARD, iter(())
            turn: Turn = next(script, driver)
            if window and turn == KEYBOARD:
                turn = pressed(window.buttons, game.spec.actions)
            if isinstance(turn, int):
                moment = Moment(
                    episode, game, 0, turn, player=KEYBOARD if driver == KEYBOARD else "script"
                )
            else:
                driver, (actions, values, *_) = turn, outputs[turn]
                action = actions.sample(generator)[0].tolist()
                moment = Moment(episode, game, 0, action, actions.logits[0], values[0, 0], driver)
            score += game.step(moment.action)
            stack = next_stack(stack, game.frame)
            yield moment._replace(score=score)
