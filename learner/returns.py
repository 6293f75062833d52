"""Advantages and value targets."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def advantages_and_returns(
    rewards: Floats,  # [T, B, K]
    discounts: Floats,  # [T, B, K], 0 where the episode is over
    values: Floats,  # [T + 1, B, K]
    weights: Floats,  # [T, B, 1]
    lambdas: Floats,  # [T, B, 1], with which each step's advantage reaches the one before
) -> tuple[Floats, Floats]:
    """V-trace (Espeholt et al. 2018) with both of its truncation levels at 1.

    `weights` are the truncated importance ratios, and the advantages come multiplied by them.
    With all of them 1 this is generalised advantage estimation. A weight of 0 masks a step: the
    one before it then bootstraps from the masked step's observation and from nothing later.
    """
    errors = rewards + discounts * values[1:] - values[:-1]
    advantages = np.empty_like(errors)
    later = np.zeros_like(errors[0])
    for t in reversed(range(len(errors))):
        advantages[t] = weights[t] * (errors[t] + discounts[t] * later)
        later = lambdas[t] * advantages[t]
    return advantages, values[:-1] + advantages
