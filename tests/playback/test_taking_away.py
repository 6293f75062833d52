import ale_py
import gymnasium as gym
import minari
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.wrappers import AtariPreprocessing
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack

import joyride
from helpers import TINY, TOYS
from joyride.cli import main

gym.register_envs(ale_py)


def train(folder, game, steps=64, **settings):
    run = joyride.train(
        game=game, steps=steps, run_dir=folder, single_process=True, **TINY | settings
    )
    return joyride.load(run, allow=[str(TOYS), "minigrid"])


def test_evaluate_policy_runs_ours_and_its_state_carries_the_memory(tmp_path):
    sizes = {"group_size": 8, "unroll": 10, "batch": 160, "minibatch": 80}
    agent = train(tmp_path, f"{TOYS}:Recall-v0", "8k", memory="gru", **sizes)
    mean, _ = evaluate_policy(agent, make_vec_env(lambda: gym.make("Recall-v0"), 3), 30)
    assert mean > 0.9  # without the state it is 0.5
    seen, _ = gym.make("Recall-v0").reset(seed=0)
    action, state = agent.predict(seen)
    assert action.shape == () and int(action) in (5, 6) and state[1].shape == (1, 128)
    with pytest.warns(UserWarning, match="Pass predict the state"):
        agent.predict(seen)


@pytest.mark.parametrize(
    "game", ["Pendulum-v1", "FrozenLake-v1", f"{TOYS}:Dashboard-v0", f"{TOYS}:Switches-v0"]
)
def test_a_batch_gets_the_actions_that_its_observations_get_singly(game, tmp_path):
    agent = train(tmp_path, game)
    envs = gym.vector.SyncVectorEnv([lambda: gym.make(game.rpartition(":")[2])] * 16)
    batch, _ = envs.reset(seed=0)
    actions, _ = agent.predict(batch, deterministic=True)
    assert envs.action_space.contains(actions)
    for action, seen in zip(
        actions, gym.vector.utils.iterate(envs.observation_space, batch), strict=True
    ):
        single, _ = agent.predict(seen, None, True, deterministic=True)
        assert single == pytest.approx(action, abs=1e-5) and envs.single_action_space.contains(
            single[()]
        )


def test_atari_stacks_are_taken_with_their_channels_first_or_last(pong):
    agent = joyride.load(pong)
    stacks = np.random.default_rng(0).integers(256, size=(9, 4, 84, 84), dtype=np.uint8)
    first, state = agent.predict(stacks, deterministic=True)
    assert state is None
    assert (agent.predict(stacks.transpose(0, 2, 3, 1), deterministic=True)[0] == first).all()
    assert agent.predict(stacks[3], deterministic=True)[0] == first[3]
    short = {"max_num_frames_per_episode": 500, "frameskip": 1}
    envs = make_atari_env("ALE/Pong-v5", 2, env_kwargs=short)
    for env in (envs, VecFrameStack(envs, 4)):
        assert evaluate_policy(agent, env, 2)[0] < 0


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("Pong", {"method": "replay", "memory": "lstm", "player_view": True}),
        ("Pong", {"method": "ppo", "glimpse": True, "scenes": 3}),
        ("Pendulum-v1", {"memory": "gru"}),
        (f"{TOYS}:Dashboard-v0", {"frame_size": 36}),
    ],
)
def test_onnxruntime_gives_the_same_logits(game, settings, tmp_path):
    agent = train(tmp_path, game, 200, **settings)
    main(["play", f"--checkpoint={tmp_path}", f"--export={tmp_path}/a.onnx", f"--allow={TOYS}"])
    session, size = (
        onnxruntime.InferenceSession(tmp_path / "a.onnx"),
        agent.player.policy.memory_size,
    )
    assert str(TOYS.parents[1]).encode() not in (tmp_path / "a.onnx").read_bytes()
    for batch in (1, 5):
        theirs, ours = {"memory": np.zeros((batch, size), np.float32)} if size else {}, None
        for step in range(3):
            shape = (batch, *agent.spec.observation)
            stacks = np.random.default_rng(step).integers(2, size=shape).astype(agent.spec.dtype)
            logits, *memory = session.run(None, theirs | {"observation": stacks})
            outputs = agent.player.outputs(torch.from_numpy(stacks), ours, False)
            theirs, ours = dict(zip(theirs, memory, strict=True)), outputs.memory
            np.testing.assert_allclose(logits, outputs.actions.logits, atol=2e-4)


def test_the_frames_of_a_game_can_be_collected(pong):
    agent = joyride.load(pong)
    moments = list(agent.play(agent.rules(max_frames=1600), range(1), 0))
    assert len({moment.frame.tobytes() for moment in moments[:100]}) > 50
    assert sum(moment.reward for moment in moments) == moments[-1].score
    assert any(moment.reward for moment in moments)


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


@pytest.mark.parametrize("game", ["Pendulum-v1", "minigrid:MiniGrid-DoorKey-5x5-v0"])
def test_a_datasets_actions_replay_its_observations(game, tmp_path, datasets):
    train(tmp_path, game)
    flags = ["play", f"--checkpoint={tmp_path}", "--dataset=mine/a-v0", "--allow=minigrid"]
    main([*flags, "--episodes=3"])
    with pytest.raises(SystemExit, match="exists"):
        main(flags)
    main([*flags, "--episodes=2", "--overwrite"])
    dataset = minari.load_dataset("mine/a-v0")
    assert dataset.total_episodes == 2 and list(minari.list_local_datasets()) == ["mine/a-v0"]
    episode, env = dataset[1], dataset.recover_environment()
    (about,) = dataset.storage.get_episode_metadata([1])
    env.reset(seed=int(about["seed"]))
    seen, *rest = zip(*[env.step(action)[:4] for action in episode.actions], strict=True)
    for ours, theirs in zip(
        (episode.rewards, episode.terminations, episode.truncations), rest, strict=True
    ):
        assert ours == pytest.approx(np.array(theirs))
    part = (lambda x: x["image"]) if "Grid" in game else (lambda x: x)
    assert np.array_equal(part(episode.observations)[1:], [*map(part, seen)])


def test_an_atari_dataset_holds_stock_gymnasiums_frames(pong, datasets):
    main(["play", f"--checkpoint={pong}", "--dataset=pong-v0", "--episodes=1", "--max-frames=400"])
    episode = minari.load_dataset("pong-v0")[0]
    env = AtariPreprocessing(gym.make("ALE/Pong-v5", frameskip=1), noop_max=0)
    frames = [env.reset(seed=0)[0], *(env.step(action)[0] for action in episode.actions)]
    assert np.array_equal(episode.observations[:-1], frames[:-1]) and episode.truncations[-1]
