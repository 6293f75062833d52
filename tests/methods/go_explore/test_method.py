"""The whole method on a small maze, and its objective."""

import pickle

import numpy as np
import pytest
import torch

import joyride
from joyride.actors.group import sample
from joyride.envs.game import Game, Spec
from joyride.envs.profiles import PROFILES, Profile
from joyride.learner.batch import Steps
from joyride.networks.actions import Choice
from joyride.networks.policy import Outputs
from joyride.runtime.settings.resolve import resolve

PLAN = [
    "S....#...",
    "####.#.#.",
    "#....#.#.",
    "#.####.#.",
    "#......#G",
]
MOVES = {"NOOP": (0, 0), "UP": (0, -1), "DOWN": (0, 1), "LEFT": (-1, 0), "RIGHT": (1, 0)}


class Maze(Game):
    """Pays only at the goal, 28 steps away. A step into a wall ends the game."""

    def __init__(self, config, seed):
        self.spec = Spec(tuple(MOVES), (1, 36, 36), config.frame_stack, (36, 36))
        self.frame, self.fingerprint = np.zeros(self.spec.frame, np.uint8), {}
        self.reset()

    def reset(self):
        self.restore(pickle.dumps((0, 0, 0, False)))

    def step(self, action):
        dx, dy = MOVES[self.spec.actions[action]]
        x, y, arrived = self.x + dx, self.y + dy, PLAN[self.y][self.x] == "G"
        dead = not arrived and not (x in range(9) and y in range(5) and PLAN[y][x] != "#")
        x, y = (self.x, self.y) if dead or arrived else (x, y)
        self.restore(pickle.dumps((x, y, self.time + 1, dead)))
        return 100.0 * (not arrived and PLAN[y][x] == "G")

    advance = step

    def save(self):
        return pickle.dumps((self.x, self.y, self.time, self.dead))

    def restore(self, state):
        self.x, self.y, self.time, self.dead = pickle.loads(state)
        self.frame[:] = 0
        self.frame[0, 4 * self.y : 4 * self.y + 4, 4 * self.x : 4 * self.x + 4] = 255

    def ended(self):
        return self.dead or self.time >= 100

    def timed_out(self):
        return not self.dead

    def lives(self):
        return 0

    def ram(self):
        return bytes([self.x, self.y, self.dead])

    def screen(self):
        return self.frame[0, :, :, None].repeat(3, 2)

    def close(self):
        pass


class MazeProfile(Profile):
    def room(self, ram):
        return 0

    def position(self, ram):
        return 8 * ram[0], 8 * ram[1]

    def dying(self, ram):
        return bool(ram[2])

    def items(self, ram):
        return 0


@pytest.mark.parametrize(("method", "solved"), [("go-explore", True), ("ppo", False)])
def test_go_explore_solves_a_maze_that_ppo_does_not(
    method, solved, tmp_path, monkeypatch, one_process
):
    monkeypatch.setattr("joyride.envs.atari.Atari", Maze)
    monkeypatch.setitem(PROFILES, "Pong", MazeProfile)
    sizes = {"batch": 256, "minibatch": 128, "group_size": 8, "scenes": 1, "glimpse": False}
    settings = {"single_process": True, "device": "cpu", "clip_every": 0, "hold": 0.5}
    joyride.train(game="Pong", method=method, steps="24k", run_dir=tmp_path, **sizes, **settings)
    score = joyride.load(tmp_path).evaluate(episodes=20)["mean"]
    assert score >= 80 if solved else score == 0


def test_ratios_start_from_one_at_any_temperature_and_advice_is_imitated():
    method, logits = resolve({"game": "Pong", "teaching": "route"}), torch.randn(9, 6)
    outputs, advice = Outputs(Choice(logits), torch.zeros(9, 1), None, {}), torch.rand(9, 6)
    acted = sample(logits.softmax(1).numpy(), np.full(9, 0.5), np.linspace(0, 0.9, 9))
    steps = Steps(actions=torch.tensor(acted[0]), log_probs=torch.tensor(acted[1]), advice=advice)
    steps.valid, steps.advantages, steps.returns, steps.temperature = 1, 0, 0, 0.5
    losses = method.losses(outputs, steps)
    assert losses["kl"].tolist() == pytest.approx([0] * 9, abs=1e-6)
    assert torch.allclose(losses["total"].float(), -(advice * logits.log_softmax(1)).sum(1))
