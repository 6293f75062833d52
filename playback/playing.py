"""`play.py`: watch, record, score or export a checkpoint's policy or its search's route."""

import contextlib
import ctypes
import itertools
import json
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from ..config import SCORED_EPISODES, Config, GameConfig, PlayConfig, UserError, Values
from ..envs import make_exact_game
from ..envs.game import Pixels
from ..envs.names import game_name
from ..networks.actions import actions_of
from ..runtime.records import checkpoints, shared
from ..runtime.records.checkpoints import to_stderr
from ..runtime.records.folder import CHECKPOINTS
from ..runtime.scoring import summarise
from ..runtime.settings.resolve import default_rules
from ..runtime.settings.trust import require_allowed
from ..system.files import free_name, output_path
from ..system.video import write_video
from .agent import Agent, Moment
from .keyboard import record_route
from .mixing import Mix

if TYPE_CHECKING:
    from ..runtime.display.window import Window

NOT_FOR_DATASET = ("render", "record", "export", "route", "policy", "script", "game", "save_route")
NOT_BY_KEYBOARD = ("record", "export", "route", "policy", "script", "json", "episodes", "noops")


def play(options: PlayConfig) -> None:
    if options.record:
        output_path("record", options.record, (".gif", ".mp4"), options.overwrite)
    if options.dataset and (others := [n for n in NOT_FOR_DATASET if getattr(options, n)]):
        raise UserError(f"dataset is written on its own: leave out {others[0]}.")
    torch.set_num_threads(1)
    with _prints_to_stderr():
        if options.game or options.save_route:
            result = _play_by_keyboard(options)
        else:
            result = _play_mix(options) if options.policy or options.script else _play_one(options)
    if result:
        print(result)


@contextlib.contextmanager
def _prints_to_stderr() -> Iterator[None]:
    """Standard output is for the result, whatever an environment prints from Python or from C."""
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(original, 1)
        os.close(original)


def _play_one(options: PlayConfig) -> str:
    path = checkpoints.find(options.checkpoint, "search" if options.route else "learner")
    config, state = checkpoints.load(path)
    to_stderr(f"Loaded {checkpoints.describe(path, state)}")
    folder = path.parent.parent if path.parent.name == CHECKPOINTS else path.parent
    folder = Path() if path.name == shared.FILE else folder  # which may be in the Hub's cache
    if options.route:
        route = _route(config, checkpoints.part_of(state, "search")["route"], options)
        for score in Show(options, config, folder / "route.mp4").games(lambda _: route, 1):
            text = f"The route reaches {score:,.0f} without sticky actions."
            return json.dumps({"route_score": score}) if options.json else text
        return ""
    agent = Agent(config, state, options.allow, options.temperature)
    if options.export:
        agent.export(options.export, options.greedy, options.overwrite)
        to_stderr(f"Exported it to {options.export}")
        return ""
    if agent.aids:
        to_stderr(f"Its training used {', '.join(agent.aids)}.")
    rules = agent.rules(options.noops, options.max_frames)
    seed, greedy = options.seed, options.greedy
    if options.render or options.record:
        show = Show(options, config, folder / "play.mp4")
        scores = show.games(lambda e: agent.play(rules, range(e, e + 1), seed, greedy))
    elif options.dataset:
        from .dataset import write_dataset  # which loads Gymnasium

        scores = write_dataset(agent, rules, options)
        to_stderr(f"Wrote the dataset {options.dataset}")
    else:
        episodes = options.episodes or SCORED_EPISODES
        scores = score_with_progress(agent, rules, episodes, seed, greedy)["scores"]
    return _report(config.game.game, scores, options)


def score_with_progress(
    agent: Agent, rules: GameConfig, episodes: int, seed: int = 0, greedy: bool = False
) -> Values:
    console, columns = Console(stderr=True), (BarColumn(), MofNCompleteColumn(), "games")
    quiet = not console.is_terminal
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, disable=quiet
    ) as bar:
        task = bar.add_task("", total=episodes)
        return agent.evaluate(
            episodes, seed, greedy, rules, lambda n: bar.update(task, completed=n)
        )


def _play_mix(options: PlayConfig) -> str:
    if options.route or options.export:
        raise UserError("route and export are of one checkpoint: leave out policy and script.")
    mix = Mix(options)
    show = Show(options, mix.first.config, Path("play.mp4"), mix.help())
    scores = show.games(lambda episode: mix.play(episode, show.window))
    return _report(f"{mix.first.config.game.game}, mixed", scores, options)


def _play_by_keyboard(options: PlayConfig) -> str:
    if others := [name for name in NOT_BY_KEYBOARD if getattr(options, name)]:
        raise UserError(f"game and save_route are for playing by keyboard: leave out {others[0]}.")
    name = options.save_route or free_name(Path("route.json"))
    path = output_path("save_route", name, (".json",), options.overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):  # found out now, and not after the game
        raise UserError(f"save_route: {path.parent} cannot be written to.")
    if options.game:
        rules = default_rules(game_name(options.game))
    else:
        rules = checkpoints.load(checkpoints.find(options.checkpoint))[0].game
        require_allowed({"game": rules.game}, options.allow)
    if not (window := _open_window(rules.game)):
        raise UserError("Playing by keyboard needs a display, and there is none.")
    return record_route(rules, window, path)


def _report(title: str, scores: list[float], options: PlayConfig) -> str:
    if not scores:
        return ""
    result = summarise(scores)
    text = "Mean {mean:,.1f}, median {median:,.1f}, scores {scores}".format(**result)
    return json.dumps(result) if options.json else f"{title}: {text}"


def _route(config: Config, actions: list[int], options: PlayConfig) -> Iterator[Moment]:
    if not actions:
        raise UserError("The search has found no route that scores yet.")
    require_allowed({"game": config.game.game}, options.allow)
    game = make_exact_game(config.game)
    scores = itertools.accumulate(map(game.advance, actions))
    return (Moment(0, game, score, action) for score, action in zip(scores, actions, strict=True))


class Show:
    """Games one after another, in a window or not, of which the first may be recorded."""

    def __init__(
        self, options: PlayConfig, config: Config, fallback: Path, notes: list[str] | None = None
    ) -> None:
        self._episodes, self._notes = options.episodes or 1, notes or []
        self._record = Path(options.record).expanduser() if options.record else None
        self._scores: list[float] = []
        self.window = _open_window(config.game.game) if options.render else None
        if options.render and not self.window and not self._record:
            self._record = free_name(fallback)
            to_stderr("There is no display, so the game is recorded instead.")

    def games(self, game: Callable[[int], Iterator[Moment]], count: int = 0) -> list[float]:
        """The scores of those that were seen to the end."""
        for episode in range(count or self._episodes):
            moments = game(episode)
            first = next(moments)
            screens = self._screens(itertools.chain([first], moments), bool(self._record))
            if self._record:
                write_video(self._record, screens, first.game.spec.rate)
                to_stderr(f"Recorded {self._record}")
                self._record = None
            deque(screens, maxlen=0)
            if self.window and not self.window.open:
                break
        return self._scores

    def _screens(self, moments: Iterator[Moment], wanted: bool) -> Iterator[Pixels]:
        for step, moment in enumerate(moments, 1):
            if wanted:
                yield moment.game.screen()
            if self.window:
                self._draw(self.window, moment, step)
                if not self.window.open:
                    return
        self._scores.append(moment.score)

    def _draw(self, window: "Window", moment: Moment, step: int) -> None:
        spec, action = moment.game.spec, moment.action
        lines = [f"Score {moment.score:,.0f}", f"Step {step:,}"]
        if moment.player:
            lines += [f"Playing: {moment.player}", *self._notes]
        if moment.value is not None:
            lines.append(f"Value {moment.value:.2f}")
        if spec.continuous:
            shares = [(min(1, max(-1, number)) + 1) / 2 for number in action]
        elif moment.logits is None:
            shares = [float(n == action) for n in range(len(spec.actions))]
        else:
            shares = actions_of(moment.logits[None], spec).for_actors()[0].tolist()
        bars = dict(zip(spec.actions, shares, strict=True))
        chosen = spec.actions[action] if spec.one_choice else ""
        window.show_play(moment.game.screen(), lines, bars, chosen, spec.rate)


def _open_window(game: str) -> "Window | None":
    from ..runtime.display.window import Window, has_display  # only rendering loads pygame

    return Window(f"Joyride: {game}") if has_display() else None
