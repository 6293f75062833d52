"""An auxiliary head: the network also learns to predict the next step's reward, as in UNREAL.

python train.py --game Pong --time 5m --method examples/reward_prediction.py:RewardPrediction
"""

from typing import Any

from torch import Tensor, nn

from joyride.config import setting
from joyride.learner.batch import Batch, Steps
from joyride.methods.ppo import PPO, PPOSettings
from joyride.networks.policy import Network, Outputs


class RewardPrediction(PPO):
    """PPO with a head that predicts rewards."""

    class Settings(PPOSettings):
        prediction_weight: float = setting(0.5, "weight of the reward prediction's loss", 0, 100)

    charts = PPO.charts | {"Reward prediction": ["losses/reward"]}

    def heads(self, features: int) -> dict[str, nn.Module]:
        return {"reward": nn.Linear(features, 1)}

    def targets(self, batch: Batch, network: Network) -> tuple[dict[str, Any], dict[str, Any]]:
        targets, curves = super().targets(batch, network)
        return targets | {"rewards": batch.unrolls.rewards}, curves  # [T, B, 1]

    def losses(self, outputs: Outputs, steps: Steps) -> dict[str, Tensor]:
        losses = super().losses(outputs, steps)
        losses["reward"] = (outputs.heads["reward"] - steps.rewards).square().sum(1)  # [N]
        losses["total"] = losses["total"] + self.settings.prediction_weight * losses["reward"]
        return losses
