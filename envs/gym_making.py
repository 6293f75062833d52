"""Making a Gymnasium environment from an id or a function, with its arguments and wrappers."""

import contextlib
import copy
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle
import gymnasium

from ..config import GameConfig, UserError
from .plugins import SCRIPT, Given, load_module, load_named, module_in

type Env = gymnasium.Env[Any, Any]


def make_env(config: GameConfig) -> Env:
    keywords: Any = copy.deepcopy(config.env_kwargs or {})
    make = partial(_maker(config.game), **keywords)
    try:
        env = make()
    except gymnasium.error.Error as error:
        raise UserError(f"{config.game}: {' '.join(str(error).split())}") from None
    if not isinstance(env, gymnasium.Env):
        raise UserError(f"{config.game} must give a gymnasium.Env, not a {type(env).__name__}.")
    if "rgb_array" in env.metadata.get("render_modes", ()) and env.render_mode is None:
        env.close()
        try:
            env = make(render_mode="rgb_array")
        except TypeError:  # it lists the mode, but takes none
            env = make()
    for wrapper in config.wrapper:
        env = load_named(wrapper)(env)
    return env


def _maker(game: str) -> Callable[..., Any]:
    if isinstance(game, Given):
        return game.value
    module, id_ = module_in(game), game.rpartition(":")[2]
    if module and hasattr(load_module(module), id_) and id_ not in _unversioned_ids():
        return load_named(game)
    return partial(gymnasium.make, id_, disable_env_checker=True)


def _unversioned_ids() -> set[str]:
    return {spec.name for spec in gymnasium.registry.values()}


def registrations() -> list[bytes]:
    """What this process has registered, for `register` in another."""
    pickled = []
    for spec in gymnasium.registry.values():
        with contextlib.suppress(Exception):  # one that cannot be sent may not be needed
            if isinstance(name := spec.entry_point, str) and module_in(name) == SCRIPT:
                spec = replace(spec, entry_point=load_named(name))
            pickled.append(cloudpickle.dumps(spec))
    return pickled


def register(pickled: list[bytes]) -> None:
    # A package may register its environments again when it is imported.
    warnings.filterwarnings("ignore", ".*Overriding environment")
    for data in pickled:
        with contextlib.suppress(ImportError):
            spec = cloudpickle.loads(data)
            gymnasium.registry[spec.id] = spec
