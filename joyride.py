"""Joyride: fast actor-learner training and Go-Explore search for Atari and similar games.

import joyride

run = joyride.train(game="Pong", time="5m")
print(joyride.load(run).evaluate(episodes=10))
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from joyride.playback.agent import Agent

__version__ = "0.9.0"
# Makes the folders beside this file its submodules, so a checkout works with no install.
__path__ = [os.path.dirname(os.path.realpath(__file__))]

# Imports stay inside the functions: every actor imports this module, and must not load torch.


def train(**settings: Any) -> Path:
    """Train with `train.py`'s settings (`run_dir="x"` for `--run-dir x`); return the run folder.

    A setting that names your code, such as `game` or `method`, also takes the function or class.
    """
    from joyride.runtime.launch import launch

    return launch(settings)


def load(checkpoint: str | Path = "latest", allow: Iterable[str] = (), **given: Any) -> "Agent":
    """Load the policy in a checkpoint: "latest", "best", a run folder, a file or hf://owner/name.

    `allow` lists the modules of yours that the checkpoint may import. `given` settings replace
    its own, as `game=make_env` must for a function that another process trained with.
    """
    from joyride.playback.agent import Agent

    return Agent.load(checkpoint, [allow] if isinstance(allow, str) else allow, **given)
