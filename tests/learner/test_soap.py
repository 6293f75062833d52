import copy

import pytest
import torch

from joyride.learner.optimizer import ClippedAdam
from joyride.learner.soap import PERIOD, Soap


def problem():
    """A regression whose inputs are so correlated that no scaling of single weights helps."""
    torch.manual_seed(0)
    turn = torch.linalg.qr(torch.randn(16, 16)).Q
    x = torch.randn(256, 16) * torch.logspace(0, -2, 16) @ turn
    return torch.nn.Linear(16, 4), x, x @ torch.randn(16, 4) * 0.3


def fit(layer, optimizer, x, y, steps):
    for left in range(steps, 0, -1):
        optimizer.rate.fill_(0.02 * left / steps)
        (loss := (layer(x) - y).square().mean()).backward()
        optimizer.step()
        optimizer.adapt()
    return loss.item()


def test_it_fits_correlated_inputs_far_sooner_than_adam():
    losses = {}
    for kind in (ClippedAdam, Soap):
        layer, x, y = problem()
        losses[kind] = fit(layer, kind(layer.parameters(), max_norm=1), x, y, 300)
    assert losses[Soap] < losses[ClippedAdam] / 10


def test_a_restored_optimizer_goes_on_in_the_same_basis():
    layer, x, y = problem()
    fit(layer, optimizer := Soap(layer.parameters(), 1), x, y, 2 * PERIOD)
    twin = copy.deepcopy(layer)
    (restored := Soap(twin.parameters(), 1)).load(optimizer.state)
    assert fit(twin, restored, x, y, 2 * PERIOD) == fit(layer, optimizer, x, y, 2 * PERIOD)


def test_a_nan_gradient_leaves_weights_and_bases_whole():
    layer, x, y = problem()
    optimizer, before = Soap(layer.parameters(), 1), layer.weight.clone()
    fit(layer, optimizer, x, y * torch.nan, 1)
    assert torch.equal(layer.weight, before)
    assert fit(layer, optimizer, x, y, 3 * PERIOD) < 0.01


@pytest.mark.parametrize("shape", [(), (3,), (1, 5), (5, 1), (4, 3, 2, 2), (4, 640), (700, 601)])
def test_weights_of_any_shape_descend(shape):
    weight = torch.nn.Parameter(torch.randn(shape, generator=torch.manual_seed(0)) + 3)
    optimizer, before = Soap([weight], 1), weight.norm().item()
    optimizer.rate.fill_(0.01)
    for _ in range(2 * PERIOD + 1):
        weight.square().sum().backward()
        optimizer.step()
        optimizer.adapt()
    assert weight.norm() < 0.95 * before
