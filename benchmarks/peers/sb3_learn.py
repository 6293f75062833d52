"""Trains Stable-Baselines3's PPO, exports it and prints its steps: sb3_learn.py GAME SECONDS FILE.

The settings are those with which CleanRL learns Pong soonest. Start-up is not counted.
"""

import sys
import time
from typing import Any

import numpy as np
import torch
from sb3_ppo import Games
from stable_baselines3 import PPO

GAMES, RATE = 16, 2.5e-4
DECAY, TEMPERATURE = 0.4, 0.5  # as Joyride's, since both raise the final score


class Lives(Games):
    """Each life is an episode. The environment has clipped the rewards."""

    lives = np.zeros(GAMES)

    def step_wait(self) -> Any:
        frames, rewards, over, cut, info = self.games.step(self.actions)
        lost, self.lives = info["lives"] < self.lives, info["lives"].copy()
        return frames, rewards.astype("float32"), over | cut | lost, [{} for _ in over]


class Logits(torch.nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.body, self.head = policy.features_extractor, policy.action_net

    def forward(self, stacks: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(stacks / 255)) / TEMPERATURE


def main(game: str, seconds: float, file: str) -> None:
    games, end = Lives("AtariVectorEnv", game, GAMES), time.monotonic() + seconds

    def rate(_: float) -> float:
        return RATE * min(1, max(0, end - time.monotonic()) / seconds / DECAY)

    model = PPO("CnnPolicy", games, rate, n_steps=128, batch_size=256, n_epochs=3, ent_coef=0.01)
    model.learn(10**9, lambda *_: time.monotonic() < end)
    example, batch = torch.zeros(2, 4, 84, 84, dtype=torch.uint8), {0: torch.export.Dim.DYNAMIC}
    program = torch.export.export(Logits(model.policy.cpu()), (example,), dynamic_shapes=[batch])
    torch.export.save(program, file)
    print(model.num_timesteps)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), sys.argv[3])
