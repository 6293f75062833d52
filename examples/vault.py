"""A maze that can be searched: fetch the key, open the door and reach the vault, past the lava.

    python train.py --game examples/vault.py:Vault-v0 --method go-explore --time 2m
    python play.py --allow examples/vault.py --render

Only the vault pays, so a policy that starts at random has nothing to learn from.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

PLAN = [
    "###################",
    "#S....#.....~.....#",
    "#.~~~.#.~~~.~.~~~.#",
    "#...~...~.~...~...#",
    "###.#####.#####.~~#",
    "#...~.....~...~...#",
    "#.~~~.~~~.~.~.~~~.#",
    "#.~.....~...~.....#",
    "#D#####.###########",
    "#...~.~...~.......#",
    "#~~.~.~~~.~.~~~~~.#",
    "#V..~.......~K....#",
    "###################",
]
MOVES = (-1, 0), (1, 0), (0, -1), (0, 1)  # as the arrow keys give them: left, right, up, down
SLIP = 0.2  # the chance that a move is not made
COLOURS = {"#": (90, 90, 100), "~": (220, 70, 20), "K": (250, 220, 60), "D": (140, 90, 40)}
COLOURS |= {"V": (60, 200, 110), ".": (20, 20, 25), "S": (20, 20, 25)}

type State = tuple[int, int, bool]  # x, y, and whether the key is in hand


class Vault(gym.Env[NDArray[np.int64], int]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.observation_space = gym.spaces.MultiDiscrete([len(PLAN[0]), len(PLAN), 2])
        self.action_space: Any = gym.spaces.Discrete(len(MOVES))

    # These two are optional: without them the environment is copied, which is slower.
    def get_state(self) -> State:
        return self._state

    def set_state(self, state: State) -> None:
        self._state = state

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = 1, 1, False
        return np.array(self._state), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        (x, y, key), (dx, dy) = self._state, MOVES[action]
        blocked = PLAN[y + dy][x + dx] in ("#" if key else "#D")
        if not blocked and self.np_random.random() >= SLIP:
            x, y = x + dx, y + dy
        tile = PLAN[y][x]
        self._state = x, y, key or tile == "K"
        return np.array(self._state), float(tile == "V"), tile in "V~", False, {}

    def render(self) -> Any:
        x, y, key = self._state
        colours = COLOURS | dict.fromkeys("KD" * key, COLOURS["."])
        picture = np.array([[colours[tile] for tile in row] for row in PLAN], np.uint8)
        picture[y, x] = 240
        return picture.repeat(16, 0).repeat(16, 1)


gym.register("Vault-v0", Vault, max_episode_steps=500)
