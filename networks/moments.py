"""A running mean and variance, by Welford's method."""

from torch import Tensor

from .process_group import ALONE, ProcessGroup


def update_moments(
    count: Tensor, mean: Tensor, variance: Tensor, x: Tensor, group: ProcessGroup = ALONE
) -> None:
    """Count in the samples [N, ...], in place. Every rank of `group` brings equally many."""
    count += len(x) * group.size
    share, before = len(x) * group.size / count, x - mean
    group.average([shift := before.mean(0)])
    mean += share * shift
    group.average([spread := (before * (x - mean)).mean(0)])
    variance.lerp_(spread, share)
