"""Trains Stable-Baselines3's PPO and exports it: sb3_learn.py GAME SECONDS GOAL FILE.

The settings are those with which CleanRL learns Pong soonest. Training ends early if the recent
games reach GOAL. Prints the seconds taken, the steps made and the mean of those games.
"""

import json
import statistics
import sys
import time
from collections import deque
from typing import Any

import numpy as np
import psutil
import torch
from sb3_ppo import Games
from stable_baselines3 import PPO

GAMES, RECENT, TEMPERATURE = 16, 20, 0.5  # the last two are Joyride's


class Scored(Games):
    """Keeps whole games' scores. The learner gets clipped rewards, and an episode for each life."""

    def __init__(self, game: str) -> None:
        super().__init__("AtariVectorEnv", game, GAMES, reward_clipping=False)
        self.recent: deque[float] = deque(maxlen=RECENT)
        self._scores, self._lives = np.zeros(GAMES), np.zeros(GAMES)

    def step_wait(self) -> Any:
        frames, rewards, over, cut, info = self.games.step(self.actions)
        over, self._scores = over | cut, self._scores + rewards
        self.recent.extend(self._scores[over])
        self._scores[over] = 0
        lost, self._lives = info["lives"] < self._lives, info["lives"].copy()
        return frames, np.sign(rewards).astype("float32"), over | lost, [{} for _ in over]

    def score(self) -> float:
        return statistics.fmean(self.recent) if self.recent else -np.inf


class Logits(torch.nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.body, self.head = policy.features_extractor, policy.action_net

    def forward(self, stacks: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(stacks / 255)) / TEMPERATURE


def main(game: str, seconds: float, goal: float, file: str) -> None:
    games, began = Scored(game), psutil.Process().create_time()
    model = PPO("CnnPolicy", games, 2.5e-4, n_steps=128, batch_size=256, n_epochs=3, ent_coef=0.01)
    model.learn(10**9, lambda *_: time.time() - began < seconds and games.score() < goal)
    result = [time.time() - began, model.num_timesteps, games.score()]
    example, batch = torch.zeros(2, 4, 84, 84, dtype=torch.uint8), {0: torch.export.Dim.DYNAMIC}
    program = torch.export.export(Logits(model.policy.cpu()), (example,), dynamic_shapes=[batch])
    torch.export.save(program, file)
    print(json.dumps(result))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), float(sys.argv[3]), sys.argv[4])
