"""Saving and restoring Gymnasium environments."""

import numpy as np
import pytest
from gymnasium import spaces

from helpers import VAULT
from joyride.config import GameConfig
from joyride.envs import make_game
from joyride.envs.spaces import Observations
from joyride.runtime.settings.resolve import default_rules


def wander(game, steps=30):
    seen = []
    while len(seen) < steps and not game.ended():
        game.step(1 if len(seen) % 4 < 2 else 0)
        seen.append(game.frame.tolist())
    return seen


@pytest.mark.parametrize("name", [VAULT, "FrozenLake8x8-v1"])
def test_a_state_brings_its_frame_and_its_luck_until_reseeded(name):
    game, other = (make_game(default_rules(name), seed) for seed in (0, 1))
    wander(game, 3)
    assert game.screen().any()  # which leaves pygame's surfaces in the lake
    frame, state = game.frame.copy(), game.save()
    expected = wander(game)
    other.restore(state)
    assert (other.frame == frame).all()
    assert wander(other) == expected
    assert other.screen().any()
    futures = []
    for _ in range(2):
        other.restore(state)
        other.reseed()
        futures.append(wander(other))
    assert expected != futures[0] != futures[1]


@pytest.mark.parametrize(("name", "limit"), [(VAULT, 500), ("MountainCar-v0", 200)])
def test_a_state_brings_its_place_in_the_time_limit(name, limit):
    game = make_game(default_rules(name), 0)
    wander(game, 50)
    state = game.save()
    for _ in range(2):
        assert len(wander(game, 1000)) == limit - 50
        assert game.timed_out()
        game.restore(state)


@pytest.mark.parametrize(
    ("space", "same", "different"),
    [
        (spaces.Box(0, 8, (1,)), (0.1, 0.9), (0.9, 1.1)),
        (spaces.Box(0, 1000, (1,), int), (7, 7), (7, 8)),
        (spaces.Box(-np.inf, np.inf, (1,)), (900, 901), (0.1, 0.9)),
        (spaces.Box(-3.4e38, 3.4e38, (1,)), (900, 901), (-0.1, 0.1)),
    ],
)
def test_a_vectors_cell_follows_its_bounds(space, same, different):
    observations = Observations(space, GameConfig())

    def cells(numbers):
        return len({observations.coarse(np.float32([n]), 8) for n in numbers})

    assert (cells(same), cells(different)) == (1, 2)
