"""`play.py`: watch, record, score or export a checkpoint's policy or its search's route."""

import json
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from ..config import SCORED_EPISODES, Config, PlayConfig, UserError
from ..envs import make_exact_game
from ..envs.game import Pixels
from ..explore.routes import follow
from . import checkpoints
from .agent import Agent, Moment, summarise
from .video import FRAME_RATE, check_video_name, write_video

if TYPE_CHECKING:
    from .window import Window


def play(options: PlayConfig) -> None:
    record = Path(options.record).expanduser() if options.record else None
    if record:
        check_video_name(record)
    if options.export and not options.export.endswith(".pt2"):
        raise UserError(f"export must end in .pt2, not {options.export!r}.")
    torch.set_num_threads(1)
    path = checkpoints.find(options.checkpoint)
    config, state = checkpoints.load(path)
    if options.route:
        scores = _show(
            [_route(config, checkpoints.search_in(state)["route"])], config, options, record, path
        )
        if scores:
            text = f"The route reaches {scores[0]:,.0f} without sticky actions."
            print(json.dumps({"route_score": scores[0]}) if options.json else text)
        return
    agent = Agent(config, checkpoints.policy_weights(state))
    if options.export:
        agent.export(options.export, options.greedy)
        _say(f"Exported {path} to {options.export}")
        return
    rules = agent.rules(options.noops, options.max_frames)
    if options.render or record:
        episodes = (range(e, e + 1) for e in range(options.episodes or 1))
        games = (agent.play(rules, episode, options.seed, options.greedy) for episode in episodes)
        scores = _show(games, config, options, record, path)
    else:
        count = options.episodes or SCORED_EPISODES
        scores = agent.evaluate(count, options.seed, options.greedy, rules)["scores"]
    if scores:
        result = summarise(scores)
        text = "Mean {mean:,.1f}, median {median:,.1f}, scores {scores}".format(**result)
        print(json.dumps(result) if options.json else f"{config.game.game}: {text}")


def _route(config: Config, actions: list[int]) -> Iterator[Moment]:
    if not actions:
        raise UserError("The search has found no route that scores yet.")
    steps = follow(make_exact_game(config.game), None, bytes(actions))
    return (Moment(0, t.game, t.score, action) for t, action in zip(steps, actions, strict=False))


def _show(
    games: Iterable[Iterator[Moment]],
    config: Config,
    options: PlayConfig,
    record: Path | None,
    checkpoint: Path,
) -> list[float]:
    """Play games one after another, recording the first. Returns the scores of those finished."""
    window = _open_window(config) if options.render else None
    if options.render and not window and not record:
        record = checkpoint.with_name(f"{'route' if options.route else 'play'}.mp4")
        if checkpoint.parent.name == "checkpoints":
            record = checkpoint.parent.with_name(record.name)
        _say("There is no display, so the game is recorded instead.")
    scores: list[float] = []
    for moments in games:
        screens = _screens(moments, window, FRAME_RATE / config.game.frame_skip, scores)
        if record:
            write_video(record, screens, config.game.frame_skip)
            _say(f"Recorded {record}")
            record = None
        deque(screens, maxlen=0)
        if window and not window.open:
            break
    return scores


def _screens(
    moments: Iterator[Moment], window: "Window | None", rate: float, scores: list[float]
) -> Iterator[Pixels]:
    """A game's screens, shown as they pass. Its score joins `scores` if it is seen to the end."""
    for step, moment in enumerate(moments, 1):
        screen, names = moment.game.screen(), moment.game.spec.actions
        yield screen
        if window:
            lines = [f"Score {moment.score:,.0f}", f"Step {step:,}"]
            shares = [float(name == names[moment.action]) for name in names]
            if moment.logits is not None and moment.value is not None:
                lines.append(f"Value {moment.value:.2f}")
                shares = moment.logits.softmax(0).tolist()
            bars = dict(zip(names, shares, strict=True))
            window.show_play(screen, lines, bars, names[moment.action], rate)
            if not window.open:
                return
    scores.append(moment.score)


def _open_window(config: Config) -> "Window | None":
    from .window import Window, has_display  # only rendering loads pygame

    return Window(f"Joyride: {config.game.game}") if has_display() else None


def _say(message: str) -> None:
    print(message, file=sys.stderr)  # standard output is for the result
