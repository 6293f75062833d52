"""Time to a score, and scores at equal times: the default settings beside Stable-Baselines3."""

import csv
import json
import math
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

from joyride.config import SCORED_EPISODES, GameConfig
from joyride.envs import make_game
from joyride.runtime.agent import first_stack, next_stack
from joyride.runtime.metrics import RECENT

from .harness import ROOT, Options, peer, train

LEAD = 10  # the peer is stopped when it has had this many times as long


def race(options: Options) -> None:
    """To a training score of 0 on Pong."""
    folder = options.keep / "Pong-race"
    summary = train(folder, game="Pong", time=options.budget, seed=1)
    ours = _seconds_to(0, folder)
    print(f"  Joyride: 0 after {ours:.0f} s", flush=True)
    print(f"  Joyride: {_score(folder):.1f} after {summary['steps']:,} steps", flush=True)
    if math.isfinite(ours):
        file = options.keep / "Pong-race.pt2"
        seconds, steps, score = peer(options, "sb3_learn.py", "Pong", LEAD * ours, 0, file)
        print(f"  Stable-Baselines3: {score:.1f} after {seconds:.0f} s and {steps:,} steps")
        print(f"  {'more than ' * (score < 0)}{seconds / ours:.1f}x")


def equal_time(options: Options) -> None:
    for game in options.games:
        folder, file = options.keep / game, options.keep / f"{game}.pt2"
        steps = train(folder, game=game, time=options.budget, seed=1)["steps"]
        print(f"  {game}: Joyride {_score(folder):,.1f} after {steps:,} steps", flush=True)
        _, steps, _ = peer(options, "sb3_learn.py", game, options.budget, math.inf, file)
        theirs = _score_export(file, game)
        print(f"  {game}: Stable-Baselines3 {theirs:,.1f} after {steps:,} steps", flush=True)


def _seconds_to(goal: float, folder: Path) -> float:
    with (folder / "episodes.csv").open() as file:
        games = list(csv.DictReader(file))
    for end in range(RECENT, len(games) + 1):
        if statistics.fmean(float(game["score"]) for game in games[end - RECENT : end]) >= goal:
            return float(games[end - 1]["time"])
    return math.inf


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
