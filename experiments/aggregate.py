"""Experiments over all their games: one scale for the scores, and the estimates on it."""

from typing import NamedTuple

import numpy as np

from ..config import UserError
from ..envs.baselines import ATARI_5, RANDOM_AND_HUMAN
from .estimates import Estimate, Sample
from .runs import Experiments

HUMAN, RAW, RANGE = (
    "human-normalised score",
    "score",
    "score, from the worst run (0) to the best (1)",
)
IQM, IMPROVEMENT, FIVE = "IQM", "probability of improvement", "Atari-5"


class Aggregate(NamedTuple):
    games: list[str]
    scale: str
    baseline: str
    samples: dict[str, Sample]
    estimates: dict[str, dict[str, Estimate]]  # by experiment, and then by statistic


def aggregate(experiments: Experiments, baseline: str | None) -> Aggregate:
    """Over the set of games that takes in most experiments and games."""
    named = _find(experiments, baseline) if baseline else None
    sets = [frozenset(games) for games in experiments.values()]
    shared = frozenset.intersection(*sets)
    options = [s for s in dict.fromkeys([shared, *sets]) if not named or s <= {*experiments[named]}]
    games = sorted(max(options, key=lambda s: len(s) * sum(s <= other for other in sets) ** 2))
    chosen = {name: own for name, own in experiments.items() if own.keys() >= {*games}}
    scale, bounds = _scale(chosen, games)
    rng, samples = np.random.default_rng(0), {}
    for name, own in chosen.items():
        scores = {
            g: [(run.score - low) / (high - low) for run in own[g]]
            for g, (low, high) in bounds.items()
        }
        samples[name] = Sample(scores, rng)
    named, estimates = named or next(iter(chosen)), {}
    for name, sample in samples.items():
        estimates[name] = {IQM: sample.iqm()}
        if name != named:
            estimates[name][IMPROVEMENT] = sample.improvement(samples[named])
        if scale == HUMAN and ATARI_5.keys() <= {*games}:
            estimates[name][FIVE] = sample.atari5()
    return Aggregate(games, scale, named, samples, estimates)


def _find(experiments: Experiments, text: str) -> str:
    found = [name for name in experiments if name == text.strip()]
    found = found or [name for name in experiments if text.strip() in name]
    if len(found) != 1:
        raise UserError(f"baseline must pick one of: {'; '.join(found or experiments)}.")
    return found[0]


def _scale(
    experiments: Experiments, games: list[str]
) -> tuple[str, dict[str, tuple[float, float]]]:
    """Its name, and the scores of each game that count as 0 and as 1."""
    runs = {game: [run for own in experiments.values() for run in own[game]] for game in games}
    if all(game in RANDOM_AND_HUMAN and run.standard for game in games for run in runs[game]):
        return HUMAN, {game: RANDOM_AND_HUMAN[game] for game in games}
    if len(games) == 1:
        return RAW, {games[0]: (0, 1)}
    scores = {game: [run.score for run in own] for game, own in runs.items()}
    # Where all the runs are equal, each is as good as the best.
    return RANGE, {g: (min(s) - (min(s) == max(s)), max(s)) for g, s in scores.items()}
