"""The same for other games: sb3_other.py GAME GAMES BATCH MINIBATCH EPOCHS SECONDS."""

import sys
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.atari_wrappers import MaxAndSkipEnv, WarpFrame
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack
from timing import print_rate


def console(game: str) -> Any:
    import stable_retro

    actions = stable_retro.Actions.DISCRETE
    return WarpFrame(
        MaxAndSkipEnv(stable_retro.make(game, use_restricted_actions=actions, render_mode=None))
    )


def main(game: str, games: int, batch: int, minibatch: int, epochs: int, seconds: float) -> None:
    sizes = {"n_steps": batch // games, "batch_size": minibatch, "n_epochs": epochs}
    if "-Genesis" in game:
        env = VecFrameStack(SubprocVecEnv([lambda: console(game)] * games), 4)
        model = PPO("CnnPolicy", env, **sizes)
    else:
        torch.set_num_threads(1)  # faster than two for so small a network
        model = PPO("MlpPolicy", make_vec_env(game, games), device="cpu", **sizes)
    print_rate(model, batch, seconds)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:6]), float(sys.argv[6]))
