"""Prints Stable-Baselines3's steps per second: sb3_ppo.py KIND GAME GAMES MINIBATCH SECONDS."""

import sys
from typing import Any

import vectors
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv
from timing import print_rate


class Games(VecEnv):
    """Threaded C++ environments: the fastest that Stable-Baselines3 can be given."""

    def __init__(self, kind: str, game: str, count: int, **more: Any) -> None:
        self.games = vectors.make(kind, game, count, **more)
        super().__init__(count, *vectors.spaces(self.games))

    def reset(self) -> Any:
        return self.games.reset()[0]

    def step_async(self, actions: Any) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        frames, rewards, over, cut, _ = self.games.step(self.actions)
        return frames, rewards.astype("float32"), over | cut, [{} for _ in over]

    def get_attr(self, *_: Any, **__: Any) -> list[Any]:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


def main(kind: str, game: str, games: int, minibatch: int, seconds: float) -> None:
    batch = 4 * minibatch
    env = Games(kind, game, games)
    model = PPO("CnnPolicy", env, n_steps=batch // games, batch_size=minibatch, n_epochs=1)
    print_rate(model, batch, seconds)


if __name__ == "__main__":
    main(*sys.argv[1:3], int(sys.argv[3]), int(sys.argv[4]), float(sys.argv[5]))
