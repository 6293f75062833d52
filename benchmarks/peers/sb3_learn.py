"""Trains Stable-Baselines3 and prints its steps: sb3_learn.py PPO|DQN GAME SECONDS FILE.pt2.

The policy is exported to FILE.pt2, and its training games go to FILE.csv. PPO has the settings with
which CleanRL learns Pong soonest, and DQN those of the RL Zoo, but for an early start of learning.
Start-up is not counted.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_ppo import Games
from stable_baselines3 import DQN, PPO

GAMES, EPSILON = 16, 0.01
DECAY, TEMPERATURE = 0.4, 0.5  # as Joyride's PPO has them, since both raise the final score


class Lives(Games):
    """Each life is an episode, with clipped rewards. Whole games are noted with their raw score."""

    def __init__(self, game: str) -> None:
        super().__init__("AtariVectorEnv", game, GAMES, reward_clipping=False)
        self.lives, self.scores = np.zeros(GAMES), np.zeros(GAMES)
        self.began, self.rows = time.monotonic(), ["time,score"]

    def step_wait(self) -> Any:
        frames, rewards, over, cut, info = self.games.step(self.actions)
        lost, self.lives = info["lives"] < self.lives, info["lives"].copy()
        self.scores += rewards
        self.rows += [f"{time.monotonic() - self.began},{s}" for s in self.scores[over | cut]]
        self.scores[over | cut] = 0
        return frames, rewards.clip(-1, 1).astype("float32"), over | cut | lost, [{} for _ in over]


class Logits(torch.nn.Module):
    def __init__(self, body: torch.nn.Module, head: torch.nn.Module, greedy: bool) -> None:
        super().__init__()
        self.body, self.head, self.greedy = body.cpu(), head.cpu(), greedy

    def forward(self, stacks: torch.Tensor) -> torch.Tensor:
        out = self.head(self.body(stacks / 255))
        if self.greedy:
            return ((out == out.amax(1, keepdim=True)) + EPSILON / out.shape[1]).log()
        return out / TEMPERATURE


def train_ppo(games: Lives, left: Callable[[], float]) -> tuple[Any, Logits]:
    def rate(_: float) -> float:
        return 2.5e-4 * min(1, left() / DECAY)

    model = PPO("CnnPolicy", games, rate, n_steps=128, batch_size=256, n_epochs=3, ent_coef=0.01)
    model.learn(10**9, lambda *_: left() > 0)
    return model, Logits(model.policy.features_extractor, model.policy.action_net, greedy=False)


def train_dqn(games: Lives, left: Callable[[], float]) -> tuple[Any, Logits]:
    ratio = {"train_freq": 1, "gradient_steps": GAMES // 4, "target_update_interval": 1000}
    model = DQN("CnnPolicy", games, 1e-4, buffer_size=100_000, learning_starts=2000, **ratio)
    model.exploration_schedule = lambda _: max(EPSILON, 10 * left() - 9)
    model.learn(10**9, lambda *_: left() > 0)
    return model, Logits(model.q_net.features_extractor, model.q_net.q_net, greedy=True)


def main(algorithm: str, game: str, seconds: float, file: Path) -> None:
    games, train = Lives(game), {"PPO": train_ppo, "DQN": train_dqn}[algorithm]
    model, logits = train(games, lambda: max(0, 1 - (time.monotonic() - games.began) / seconds))
    example, batch = torch.zeros(2, 4, 84, 84, dtype=torch.uint8), {0: torch.export.Dim.DYNAMIC}
    torch.export.save(torch.export.export(logits, (example,), dynamic_shapes=[batch]), file)
    file.with_suffix(".csv").write_text("\n".join(games.rows))
    print(model.num_timesteps)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]), Path(sys.argv[4]))
