"""A changed loss: PPO with a KL penalty in place of the clip.

python train.py --game CartPole-v1 --time 30s --method examples/kl_penalty.py:KLPenalty --beta 2
"""

from torch import Tensor

from joyride.config import setting
from joyride.methods.ppo import PPO, PPOSettings


class KLPenalty(PPO):
    """PPO with a fixed KL penalty."""

    class Settings(PPOSettings):
        beta: float = setting(1.0, "weight of the KL penalty", 0, 100)

    defaults = {"epochs": 4}

    def policy_loss(self, ratios: Tensor, advantages: Tensor) -> Tensor:
        kl = ratios - 1 - ratios.log()
        return -ratios * advantages + self.settings.beta * kl
