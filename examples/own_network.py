"""A network that is used exactly as written: no input layer and no heads are added.

python train.py --game CartPole-v1 --time 30s --method examples/own_network.py:TwoTowers
"""

from torch import Tensor, nn

from joyride.config import setting
from joyride.methods.ppo import PPO, PPOSettings


def tower(inputs: int, width: int, outputs: int) -> nn.Module:
    hidden = nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


class ActorCritic(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.actor, self.critic = tower(inputs, width, outputs), tower(inputs, width, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.actor(observations), self.critic(observations)  # logits [N, A], values [N, 1]


class TwoTowers(PPO):
    """PPO with separate networks for the policy and the value, for vector observations."""

    class Settings(PPOSettings):
        width: int = setting(64, "units in each hidden layer", 1, 4096)

    fixed = ("width",)

    def network(self) -> nn.Module:
        return ActorCritic(self.spec.observation[0], self.settings.width, self.spec.outputs)
