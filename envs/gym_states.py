"""Saving and restoring a Gymnasium environment, by its own methods or by copying it.

These states are pickles. They pass between a run's own processes, and are never read from a file.
"""

import io
import pickle
from typing import Any

import cloudpickle

from .gym_making import Env


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out pygame's surfaces and clocks, which environments make again when they draw."""

    def reducer_override(self, obj: Any) -> Any:
        if type(obj).__module__.startswith("pygame"):
            return type(None), ()
        return super().reducer_override(obj)


def _has_state_methods(env: Env) -> bool:
    return env.has_wrapper_attr("get_state") and env.has_wrapper_attr("set_state")


def save(env: Env, more: Any) -> bytes:
    state: Any = env
    if _has_state_methods(env):
        state = env.get_wrapper_attr("get_state")(), env.np_random.bit_generator.state
    _Pickler(file := io.BytesIO()).dump((state, more))
    return file.getvalue()


def restore(env: Env, saved: bytes) -> tuple[Env, Any]:
    """The environment to use from now on, and what was saved with it."""
    state, more = pickle.loads(saved)
    if not _has_state_methods(env):
        return state, more
    env.get_wrapper_attr("set_state")(state[0])
    env.np_random.bit_generator.state = state[1]
    return env, more
