"""Shared memory: the pool of unrolls, and the live screens. Pipes carry only slot numbers."""

import math
from multiprocessing.sharedctypes import RawArray
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..envs.game import Pixels, Spec


class SharedArray:
    """Memory that a spawned process inherits. It has no name, so it cannot be left behind."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        self._memory = RawArray("B", math.prod(shape) * self._dtype.itemsize)

    def view(self) -> NDArray[Any]:
        return np.frombuffer(self._memory, self._dtype).reshape(self._shape)


class Unrolls(NamedTuple):
    """T steps of B games side by side. Observation t comes before step t; there are T + 1."""

    frames: Pixels  # [F, C, H, W], each frame once
    sources: NDArray[np.int64]  # [T + 1, B, stack], the frames of each observation, oldest first
    values: NDArray[np.float32]  # [T + 1, B], as the predictor gave them
    versions: NDArray[np.int64]  # [T + 1, B], of the weights that it used
    actions: NDArray[np.int64]  # [T, B]
    log_probs: NDArray[np.float32]  # [T, B], of those actions when they were sampled
    rewards: NDArray[np.float32]  # [T, B]
    terminals: NDArray[np.bool_]  # [T, B], the episode ended and nothing more can be earned
    lives_lost: NDArray[np.bool_]  # [T, B]
    valid: NDArray[np.bool_]  # [T, B], false for steps that are not to be learned from
    idle: NDArray[np.bool_]  # [T, B], the action could make no difference, as in mid-air
    advice: NDArray[np.float32]  # [T, B, A], weights of actions to imitate; all 0 for none

    def stacks(self, t: int) -> Pixels:
        """Observation t of every game: [B, stack, C, H, W]."""
        return self.frames[self.sources[t]]

    def begin(self, stacks: Pixels) -> None:
        """Write observation 0 from [B, stack, C, H, W]."""
        games, stack = stacks.shape[:2]
        self.frames[: games * stack] = stacks.reshape(-1, *stacks.shape[2:])
        self.sources[0] = np.arange(games * stack).reshape(games, stack)

    def observe(self, t: int, frames: list[Pixels], restarted: NDArray[np.bool_]) -> None:
        """Write observation t. In a restarted game the new frame fills the whole stack."""
        games, stack = self.sources.shape[1:]
        first = games * (stack + t - 1)
        for number, frame in enumerate(frames, first):
            self.frames[number] = frame
        newest, sources = np.arange(first, first + games), self.sources[t]
        sources[:, :-1], sources[:, -1] = self.sources[t - 1, :, 1:], newest
        sources[restarted] = newest[restarted, None]


class Pool:
    """A fixed number of slots, each holding the unrolls of one group of games."""

    def __init__(self, spec: Spec, slots: int, steps: int, games: int) -> None:
        self.spec, self.slots, self.steps, self.games = spec, slots, steps, games
        observed, acted = (slots, steps + 1, games), (slots, steps, games)
        self._shared = {
            "frames": SharedArray((slots, (spec.stack + steps) * games, *spec.frame), np.uint8),
            "sources": SharedArray((*observed, spec.stack), np.int64),
            "values": SharedArray(observed, np.float32),
            "versions": SharedArray(observed, np.int64),
            "actions": SharedArray(acted, np.int64),
            "log_probs": SharedArray(acted, np.float32),
            "rewards": SharedArray(acted, np.float32),
            "terminals": SharedArray(acted, np.bool_),
            "lives_lost": SharedArray(acted, np.bool_),
            "valid": SharedArray(acted, np.bool_),
            "idle": SharedArray(acted, np.bool_),
            "advice": SharedArray((*acted, len(spec.actions)), np.float32),
            "probs": SharedArray((slots, games, len(spec.actions)), np.float32),
        }
        self._map()

    @staticmethod
    def size(spec: Spec, slots: int, steps: int, games: int) -> int:
        """Bytes that a pool's frames take, beside which the rest is nothing."""
        return slots * (spec.stack + steps) * games * math.prod(spec.frame)

    def _map(self) -> None:
        arrays = {name: shared.view() for name, shared in self._shared.items()}
        self.probs = arrays.pop("probs")  # [slots, B, A], for the observation last asked about
        self._all = Unrolls(**arrays)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("probs", "_all")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._map()

    def __getitem__(self, slot: int) -> Unrolls:
        return Unrolls._make(array[slot] for array in self._all)

    def read_stacks(self, slots: NDArray[np.int64], ts: NDArray[np.int64], out: Pixels) -> None:
        """Copy observation `ts[i]` of each `slots[i]` into `out`, [N * B, stack, C, H, W]."""
        frames = self._all.frames
        sources = self._all.sources[slots, ts] + (slots * frames.shape[1])[:, None, None]
        rows = sources.reshape(-1, self.spec.stack)
        # With the default mode, numpy would copy through a temporary array.
        frames.reshape(-1, *self.spec.frame).take(rows, axis=0, out=out, mode="clip")

    def write_predictions(
        self, slots: NDArray[np.int64], ts: NDArray[np.int64], outputs: NDArray[Any], version: int
    ) -> None:
        """`outputs` is [N * B, A + 1]: the probabilities, then the value."""
        outputs = outputs.reshape(len(slots), self.games, -1)
        self.probs[slots] = outputs[..., :-1]
        self._all.values[slots, ts] = outputs[..., -1]
        self._all.versions[slots, ts] = version

    def copy(self, slots: list[int], frames: Pixels) -> Unrolls:
        """The unrolls of some slots as one batch, whose frames go into `frames`."""
        per_slot = self._all.frames.shape[1]
        by_slot = frames.reshape(len(slots), per_slot, *self.spec.frame)
        self._all.frames.take(slots, axis=0, out=by_slot, mode="clip")
        sources = self._all.sources[slots] + (np.arange(len(slots)) * per_slot)[:, None, None, None]
        rest = [sources, *(array[slots] for array in self._all[2:])]
        return Unrolls(frames, *(np.concatenate(parts, axis=1) for parts in rest))  # type: ignore[arg-type]
