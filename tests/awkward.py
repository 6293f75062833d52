"""Environments as users write them: each must train, or be refused in one line."""

import multiprocessing
import os
import random
import time
from pathlib import Path
from typing import ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

LARGEST = np.finfo(np.float32).max


def note(text):
    with Path(os.environ["AWKWARD_LOG"]).open("a") as file:
        print(text, file=file)


class Plain(gym.Env):
    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(3, start=-1)
    LENGTH, total = 10, 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.steps = 0
        return self.observe(), {}

    def observe(self):
        return self.observation_space.sample()

    def pay(self, action):
        return 1.0

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps, self.total = self.steps + 1, self.total + 1
        return self.observe(), self.pay(action), self.steps == self.LENGTH, False, {}


def variant(name, **members):
    gym.register(f"{name}-v0", type(name, (Plain,), members))


def fail(error):
    raise error


variant("Plain")
variant("Widest", action_space=spaces.Box(-LARGEST, LARGEST, (2,)), pay=lambda _, a: -(a**2).sum())
variant("Unbounded", action_space=spaces.Box(np.float32([0, -2]), np.float32([np.inf, 2])))
variant("Torque", action_space=spaces.Box(1, 2, (2, 1)))
variant("FourChannels", observation_space=spaces.Box(0, 255, (16, 20, 4), np.uint8))
variant("Stacked", observation_space=spaces.Box(0, 255, (4, 20, 16), np.uint8))
variant("FloatPicture", observation_space=spaces.Box(0, 1, (3, 20, 20)))
variant("Film", observation_space=spaces.Box(0, 255, (2, 20, 20, 3), np.uint8))
variant("Parts", observation_space=spaces.Dict(a=spaces.Discrete(3), b=spaces.Box(0, 1, (2,))))
variant("Camera", observation_space=spaces.Dict(eye=spaces.Box(0, 255, (20, 20, 3), np.uint8)))
variant("Mission", observation_space=spaces.Dict(mission=spaces.Space()))
variant("OldStep", step=lambda self, _: (self.observe(), 0, False, {}))
variant("OldReset", reset=lambda self, **_: self.observe())
variant("WrongShape", observe=lambda _: np.zeros(1))
variant("NoReward", pay=lambda *_: None)
variant("NanReward", pay=lambda self, _: np.nan if self.total == 100 else 1)
variant("HugeReward", pay=lambda self, _: 1e39 if self.total == 100 else 1)
variant("InfSeen", observe=lambda self: np.array([0, np.inf if self.total == 100 else 0]))
variant("Refused", pay=lambda self, _: fail(ConnectionRefusedError()) if self.total > 5 else 0)
variant("Chatty", pay=lambda *_: print("hello") or os.write(1, b"from C\n"))
gym.register("NeedsPackage-v0", "a_package_that_is_missing:Env")


class Blind(Plain):
    metadata: ClassVar = {"render_modes": ["rgb_array"]}

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def render(self):
        raise RuntimeError("no OpenGL")


class Global(Plain):
    def __init__(self):
        self.wage = random.random() + np.random.random()

    def pay(self, action):
        return self.wage


class Slow(Plain):
    LENGTH = 1000

    def reset(self, seed=None, options=None):
        note("resetting")
        time.sleep(0.7)
        return super().reset(seed=seed)


class Parent(Plain):
    def __init__(self):
        self.child = multiprocessing.get_context("spawn").Process(target=time.sleep, args=(600,))
        self.child.start()
        note("opened")

    def close(self):
        self.child.terminate()
        self.child.join()
        note("closed")


for kind in (Blind, Global, Slow, Parent):
    gym.register(f"{kind.__name__}-v0", kind)
