"""Puts together the reward modifiers that a run's settings ask for."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..config import UserError
from ..envs import make_game
from ..envs.plugins import load_named
from ..rewards.chain import Chain
from ..rewards.fitting import Fitting
from ..rewards.labels import FILE, Labels
from ..rewards.modifiers import Clip, LifePenalty, Modifier, Normalise, Scale
from ..rewards.preferences import Preferences, SyntheticTeacher, Teacher
from ..rewards.reward_model import RewardModel
from ..rewards.rnd import Curiosity
from ..rewards.streams import streams_of
from .method import Setup


def make_chain(setup: Setup, state: dict[str, Any]) -> Chain:
    """A user's modifiers come first, so that they see the game's own rewards."""
    config, method = setup.config.rewards, setup.config.run.method
    chain: dict[str, Modifier] = {name: load_named(name)(setup.spec) for name in config.reward}
    if method == "preferences":
        chain["preferences"] = _preferences(setup)
    chain["clip"], chain["scale"] = Clip(config.reward_clip or np.inf), Scale(config.reward_scale)
    chain["life penalty"] = LifePenalty(config.life_penalty)
    if config.normalise_rewards:
        gamma, _, episodic = streams_of(setup.config)[0]
        chain["normalise"] = Normalise(min(gamma, 0.999), setup.ranks.team, episodic)
    if method == "rnd":
        chain["curiosity"] = _curiosity(setup, warm="curiosity" in state)
    return Chain(chain, config.end_on_life_loss, state, setup.device)


def _curiosity(setup: Setup, warm: bool) -> Curiosity:
    config = setup.config
    precision = getattr(torch, config.run.precision)
    curiosity = Curiosity(setup.spec, config.curiosity, setup.device, precision, setup.ranks.team)
    if not warm:
        with closing(make_game(config.game, config.run.seed)) as game:
            curiosity.warm_up(game, setup.stop.is_set)
    return curiosity


def _preferences(setup: Setup) -> Preferences:
    config, spec = setup.config.preferences, setup.spec
    hidden = config.hide_top or 0, config.hide_bottom or 0
    if sum(hidden) > 0.8:
        raise UserError("hide_top and hide_bottom must leave a fifth of the screen.")
    length = max(1, min(round(config.clip_time * spec.rate), setup.config.learner.unroll))
    about = f"{setup.config.game.game}, {len(spec.actions)} actions, {length} steps of {spec.frame}"
    seed = Path(config.labels_from).expanduser() if config.labels_from else None
    labels = Labels(setup.folder / FILE, about, seed)
    teacher: Teacher = SyntheticTeacher(labels)
    if config.teacher == "human":
        from .labelling import HumanTeacher  # only this loads Flask

        teacher = HumanTeacher(labels, setup.config, spec.rate, setup.folder, setup.say)
    fitting = Fitting(RewardModel(spec, *hidden).to(setup.device), labels, setup.config.run.seed)
    return Preferences(config, length, labels, fitting, teacher, setup.budget.spent)
