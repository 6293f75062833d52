"""Small Gymnasium environments, named on the command line as a user's own would be."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Recall(gym.Env):
    """Shows a cue once. Some steps later, the action that matches it pays."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2, start=5)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.left = int(self.np_random.integers(2)), 5
        return np.array([2 * self.cue - 1, 0], np.float32), {}

    def step(self, action):
        self.left -= 1
        reward = self.left == 0 and action == 5 + self.cue
        return np.array([0, self.left == 1], np.float32), reward, self.left == 0, False, {}


class Lock(gym.Env):
    """Pays once, for twelve right actions in a row. A wrong one ends the game."""

    LENGTH = 12
    observation_space, action_space = spaces.Discrete(LENGTH + 1), spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        self.place = 0
        return self.place, {}

    def step(self, action):
        right = action == (self.place**2 + self.place // 3) % 4
        self.place += right
        opened = self.place == self.LENGTH
        return self.place, opened, opened or not right, False, {}


class Aim(gym.Env):
    """Shows a bright column in a picture, and pays for an action near its place."""

    observation_space = spaces.Box(0, 255, (48, 64, 3), np.uint8)
    action_space = spaces.Box(0, 64, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.target, picture = int(self.np_random.choice([2, 56])), np.zeros((48, 64, 3), np.uint8)
        picture[:, self.target : self.target + 8] = 255
        self.picture = picture
        return picture, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.picture, -abs(action[0] - self.target), True, False, {}


class Switches(gym.Env):
    """Shows a pattern, and pays for each part of the action that matches it."""

    def __init__(self, kind="binary", prize=1.0):
        dials = spaces.MultiDiscrete([3, 2, 4], start=[-1, 0, 5])
        self.action_space = {"binary": spaces.MultiBinary([2, 2]), "dials": dials}[kind]
        self.observation_space, self.prize = self.action_space, prize

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed) if seed is not None else None
        self.pattern = self.observation_space.sample()
        return self.pattern, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.pattern, self.prize * np.mean(action == self.pattern), True, False, {}


class Dashboard(gym.Env):
    """Pays for the sum of a side of the picture and of a number, so both must be seen."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Dict(
        eye=spaces.Box(0, 255, (20, 20, 3), np.uint8), more=spaces.Tuple([spaces.Discrete(2)])
    )

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        side, number = self.np_random.integers(2, size=2)
        picture, self.answer = np.zeros((20, 20, 3), np.uint8), side + number
        picture[:, 10 * side : 10 * side + 10] = 255
        self.seen = {"eye": picture, "more": (number,)}
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.answer), True, False, {}


class Lever(Lock):
    action_space = spaces.Tuple([spaces.Discrete(2)])


class Bonus(gym.RewardWrapper):
    def __init__(self, env, extra=1):
        super().__init__(env)
        self.extra = extra

    def reward(self, reward):
        return reward + self.extra


class Words(Lock):
    observation_space = spaces.Sequence(spaces.Discrete(3))


class Dice(Lock):
    """Its chance comes from a generator that no copy of it holds."""

    def step(self, action):
        return np.random.randint(self.LENGTH), 0, False, False, {}


class Lamps(Lock):
    """The lock as a picture."""

    observation_space = spaces.Box(0, 255, (26, 26), np.uint8)

    def _picture(self):
        return np.tri(26, k=2 * self.place - 13, dtype=np.uint8) * 255

    def reset(self, seed=None, options=None):
        super().reset()
        return self._picture(), {}

    def step(self, action):
        _, *rest = super().step(action)
        return self._picture(), *rest


def wordy(place):
    return f"place {place}"


for toy in (Recall, Lock, Aim, Switches, Dashboard, Lever, Words, Dice, Lamps):
    gym.register(f"{toy.__name__}-v0", toy)
