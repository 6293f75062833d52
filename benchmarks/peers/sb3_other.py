"""The same for other games: sb3_other.py GAME MEMORY GAMES BATCH MINIBATCH EPOCHS SECONDS."""

import sys
from typing import Any

import torch
from sb3_contrib import RecurrentPPO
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


def main(
    game: str, memory: str, games: int, batch: int, minibatch: int, epochs: int, seconds: float
) -> None:
    sizes = {"n_steps": batch // games, "batch_size": minibatch, "n_epochs": epochs}
    if "-Genesis" in game:
        env = VecFrameStack(SubprocVecEnv([lambda: console(game)] * games), 4)
        model = PPO("CnnPolicy", env, **sizes)
    else:
        torch.set_num_threads(1)  # faster than two for so small a network
        env = make_vec_env(game, games)
        if memory == "lstm":
            one = {"lstm_hidden_size": 128, "shared_lstm": True, "enable_critic_lstm": False}
            model = RecurrentPPO("MlpLstmPolicy", env, device="cpu", policy_kwargs=one, **sizes)
        else:
            model = PPO("MlpPolicy", env, device="cpu", **sizes)
    print_rate(model, batch, seconds)


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(int, sys.argv[3:7]), float(sys.argv[7]))
