"""Scores after a short time, with the default settings, beside Stable-Baselines3."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

from joyride.config import SCORED_EPISODES, GameConfig
from joyride.envs import make_game
from joyride.playback.agent import first_stack, next_stack

from .harness import ROOT, Options, peer, train


def run(options: Options) -> None:
    for game in options.games:
        folder, file = options.keep / game, options.keep / f"{game}.pt2"
        steps = train(folder, game=game, time=options.budget, seed=1)["steps"]
        _say(f"{game}: Joyride", options.budget, steps, _score(folder))
        seconds = options.lead * options.budget
        steps = peer(options, "sb3_learn.py", game, seconds, file)
        _say(f"{game}: Stable-Baselines3", seconds, steps, _score_export(file, game))


def _say(name: str, seconds: float, steps: float, score: float) -> None:
    print(f"  {name:<36}{seconds:>6,.0f} s {steps:>11,.0f} steps, score {score:,.1f}", flush=True)


def _score(folder: Path) -> float:
    command = [sys.executable, ROOT / "play.py", f"--checkpoint={folder}", "--json"]
    return json.loads(subprocess.check_output(command))["mean"]


@torch.inference_mode()
def _score_export(file: Path, name: str) -> float:
    """The mean of the same whole games as `play.py --json` plays."""
    policy, total = torch.export.load(file).module(), 0.0
    games = [make_game(GameConfig(name), seed) for seed in range(SCORED_EPISODES)]
    stacks = {game: first_stack(game) for game in games}
    torch.manual_seed(0)
    while stacks:
        logits = policy(torch.from_numpy(np.stack(list(stacks.values()))))
        actions = torch.distributions.Categorical(logits=logits).sample().tolist()
        total += sum(game.step(action) for game, action in zip(stacks, actions, strict=True))
        stacks = {game: next_stack(stacks[game], game) for game in stacks if not game.ended()}
    return total / len(games)
