"""The actor-critic of A3C and GA3C. With one pass over fresh steps, PPO's loss is theirs."""

from .ppo import PPO


class A3C(PPO):
    """GA3C's actor-critic: one pass over 8-step returns."""

    defaults = {"unroll": 8, "batch": 256, "minibatch": 256, "epochs": 1}
    defaults |= {"gae_lambda": 1.0, "normalise_advantages": False}
