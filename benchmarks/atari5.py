"""Atari-5 (Aitchison et al. 2023): five games that estimate the median score over all 57."""

from joyride.envs.baselines import ATARI_5, atari5, human_normalised

from .harness import Options, train_and_score


def run(options: Options) -> None:
    for seed in options.seeds:
        scores = {g: human_normalised(g, train_and_score(options, g, seed)[1]) for g in ATARI_5}
        print(f"  Atari-5, seed {seed}: {atari5(scores):.1f}", flush=True)
