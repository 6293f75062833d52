import ale_py
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import AtariPreprocessing

from joyride.config import GameConfig, UserError
from joyride.envs import make_game
from joyride.envs.names import game_name, rom_ids

gym.register_envs(ale_py)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Pong", {}),
        ("MontezumaRevenge", {"noops": 30}),
        ("Riverraid", {}),  # it scrolls, so nearly every pixel changes
        ("AirRaid", {}),  # a taller screen, and the PAL palette
        ("Seaquest", {"colour": True}),
        ("Breakout", {"frame_size": 64, "frame_skip": 3, "full_actions": True}),
        ("SpaceInvaders", {"frame_skip": 1, "sticky": 0.5, "mode": 2, "difficulty": 1}),
    ],
)
def test_plays_as_gymnasium_does(name, options):
    config = GameConfig(name, **options)
    game = make_game(config, seed=7)
    env = gym.make(
        f"ALE/{name}-v5",
        frameskip=1,
        repeat_action_probability=config.sticky,
        full_action_space=config.full_actions,
        mode=config.mode,
        difficulty=config.difficulty,
    )
    env = AtariPreprocessing(
        env, config.noops, config.frame_skip, config.frame_size, grayscale_obs=not config.colour
    )
    observation, _ = env.reset(seed=7)
    for action in np.random.default_rng(0).integers(env.action_space.n, size=200):
        expected = np.atleast_3d(observation).transpose(2, 0, 1)
        assert np.abs(game.frame.astype(int) - expected).max() <= (1 if options else 0)
        observation, reward, over, _, _ = env.step(action)
        assert (game.step(action), game.ended()) == (reward, over)
        if over:
            break


def test_every_game_starts_and_steps():
    registered = {id[4:-3] for id in gym.registry if id.startswith("ALE/") and id.endswith("-v5")}
    assert set(rom_ids()) == registered
    for name in registered:
        game = make_game(GameConfig(game_name(f"ALE/{name}-v5")), 0)
        for step in range(30):
            game.step(step % len(game.spec.actions))
        assert game.frame.shape == (1, 84, 84)
        assert game.frame.std() > 0, name


def test_the_frame_cap_is_a_time_out():
    game = make_game(GameConfig("Breakout", max_frames=100), 0)
    for _ in range(25):
        assert not game.ended()
        game.step(0)
    assert game.ended()
    assert game.timed_out()


@pytest.mark.parametrize(
    "typed", ["Pong", "pong", " PONG ", "ALE/Pong-v5", "PongNoFrameskip-v4", "PongDeterministic-v0"]
)
def test_names_of_pong(typed):
    assert game_name(typed) == "Pong"


@pytest.mark.parametrize(
    "typed", ["montezuma_revenge", "Montezuma's Revenge", "Montezuma\u2019s Revenge", "montezuma"]
)
def test_names_of_montezuma(typed):
    assert game_name(typed) == "MontezumaRevenge"


def test_a_typo_gets_the_nearest_names():
    with pytest.raises(UserError, match=r"'Brekout'.*nearest are: Breakout"):
        game_name("Brekout")


def test_a_mode_that_the_game_lacks_is_refused():
    with pytest.raises(UserError, match=r"mode must be one of \[0, 1\]"):
        make_game(GameConfig("Pong", mode=9), 0)
