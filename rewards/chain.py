"""A run's modifiers in a row: each sees the rewards that the one before returned."""

import copy
import threading
from typing import Any

import numpy as np
import torch

from ..actors.buffers import Unrolls
from ..config import UserError
from ..networks.devices import DeviceStream
from .modifiers import Modifier


class Chain:
    """Shared by the trainers, which pass through it one at a time."""

    def __init__(
        self,
        modifiers: dict[str, Modifier],
        life_ends: bool,
        state: dict[str, Any],
        device: torch.device,
    ) -> None:
        self._modifiers, self._life_ends = modifiers, life_ends
        self._lock, self._stream = threading.Lock(), DeviceStream(device)
        for name, load in self._members("load_state_dict").items():
            if name in state:
                load(state[name])

    def _members(self, member: str) -> dict[str, Any]:
        return {n: getattr(m, member) for n, m in self._modifiers.items() if hasattr(m, member)}

    def __call__(self, unrolls: Unrolls) -> Unrolls | None:
        """The batch as it is to be learned, with rewards [T, B, K]; None if it is not to be."""
        shape = unrolls.valid.shape
        over = unrolls.terminals | (unrolls.lives_lost & self._life_ends)
        unrolls = unrolls._replace(terminals=over)
        with self._lock, self._stream():  # the lock is held until the GPU has finished
            for name, modifier in self._modifiers.items():
                if (result := modifier(unrolls)) is None:
                    return None
                rewards = np.asarray(result, np.float32)
                if rewards.shape not in (shape, unrolls.values[1:].shape):
                    raise UserError(f"{name} returned rewards of {rewards.shape}, not {shape}.")
                if not (finite := np.isfinite(rewards)).all():
                    raise UserError(f"{name} returned {rewards[~finite][0]} as a reward.")
                unrolls = unrolls._replace(rewards=rewards)
        return unrolls._replace(rewards=np.atleast_3d(unrolls.rewards))

    def curves(self) -> dict[str, float]:
        return {k: v for curves in self._members("curves").values() for k, v in curves().items()}

    def state(self) -> dict[str, Any]:
        with self._lock, self._stream():
            return {n: copy.deepcopy(dict(get())) for n, get in self._members("state_dict").items()}

    def close(self) -> None:
        for close in self._members("close").values():
            close()
