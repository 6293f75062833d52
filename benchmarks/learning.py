"""Scores after a short time beside Stable-Baselines3, and a plot of score against time."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from joyride.config import SCORED_EPISODES, GameConfig
from joyride.envs import make_game
from joyride.runtime.records.episodes import RECENT
from joyride.runtime.records.folder import EPISODES
from joyride.runtime.scoring import first_stack, next_stack

from .harness import Options, peer, report_score, train_and_score

ALGORITHMS = ("PPO", "DQN")


def run(options: Options) -> None:
    figure = Figure(figsize=(7, 3.4 * len(options.games)), layout="constrained")
    panels = figure.subplots(len(options.games), squeeze=False)[:, 0]
    for game, axes in zip(options.games, panels, strict=True):
        _draw(axes, train_and_score(options, game, options.seeds[0])[0] / EPISODES, "Joyride")
        for algorithm in ALGORITHMS:
            name, file = f"Stable-Baselines3 {algorithm}", options.keep / f"{game}-{algorithm}.pt2"
            seconds = options.lead * options.budget
            steps = peer(options, "sb3_learn.py", algorithm, game, seconds, file)
            report_score(f"{game}: {name}", seconds, steps, _score_export(file, game))
            _draw(axes, file.with_suffix(".csv"), name)
        axes.set(title=game, xlabel="minutes", ylabel=f"mean of the last {RECENT} training games")
        axes.legend()
    figure.savefig(options.keep / "learning.png")


def _draw(axes: Axes, episodes: Path, label: str) -> None:
    games = np.genfromtxt(episodes, delimiter=",", names=True, ndmin=1)
    means = [games["score"][: n + 1][-RECENT:].mean() for n in range(len(games))]
    axes.plot(games["time"] / 60, means, label=label)


@torch.inference_mode()
def _score_export(file: Path, name: str) -> float:
    """The mean of the same whole games as `play.py --json` plays."""
    policy, total = torch.export.load(file).module(), 0.0
    games = [make_game(GameConfig(name), seed) for seed in range(SCORED_EPISODES)]
    stacks = {game: first_stack(game.frame, game.spec.stack) for game in games}
    torch.manual_seed(0)
    while stacks:
        logits = policy(torch.from_numpy(np.stack(list(stacks.values()))))
        actions = torch.distributions.Categorical(logits=logits).sample().tolist()
        total += sum(game.step(action) for game, action in zip(stacks, actions, strict=True))
        stacks = {game: next_stack(stacks[game], game.frame) for game in stacks if not game.ended()}
    return total / len(games)
