"""Atari-5 (Aitchison et al. 2023): five games that estimate the median score over all 57."""

import math

from joyride.envs.baselines import human_normalised

from .harness import Options, train_and_score

WEIGHTS = {
    "BattleZone": 0.3820,
    "DoubleDunk": 0.0679,
    "NameThisGame": 0.3108,
    "Phoenix": 0.1241,
    "Qbert": 0.0805,
}


def estimate(scores: dict[str, float]) -> float:
    """In per cent of the way from random play to the human tester's."""
    percents = {game: max(0, 100 * human_normalised(game, scores[game])) for game in WEIGHTS}
    return math.prod((1 + percents[game]) ** weight for game, weight in WEIGHTS.items()) - 1


def run(options: Options) -> None:
    for seed in options.seeds:
        scores = {game: train_and_score(options, game, seed)[1] for game in WEIGHTS}
        print(f"  Atari-5, seed {seed}: {estimate(scores):.1f}", flush=True)
