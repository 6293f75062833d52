"""Shared memory: the buffer of unrolls, and the live screens. Pipes carry only slot numbers."""

import math
from collections.abc import Callable, Mapping
from multiprocessing.sharedctypes import RawArray
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..envs.game import Pixels, Spec

Indices = NDArray[np.int64]


class SharedArray:
    """Memory that an actor's process inherits. It has no name, so it cannot be left behind."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        self._memory = RawArray("B", math.prod(shape) * self._dtype.itemsize)

    def view(self) -> NDArray[Any]:
        return np.frombuffer(self._memory, self._dtype).reshape(self._shape)


class Unrolls(NamedTuple):
    """T steps of B games side by side. Observation t comes before step t; there are T + 1."""

    frames: NDArray[Any]  # [F, C, H, W] or [F, D], each frame once
    sources: NDArray[np.int64]  # [T + 1, B, stack], the frames of each observation, oldest first
    fresh: NDArray[np.bool_]  # [T + 1, B], the observation is the first of its episode
    values: NDArray[np.float32]  # [T + 1, B, K], as the predictor gave them
    versions: NDArray[np.int64]  # [T + 1, B], of the weights that it used
    memory: NDArray[np.float32]  # [T + 1, B, S], the network's state before each observation
    actions: NDArray[Any]  # [T, B] choices, or [T, B, D] choices or numbers
    log_probs: NDArray[np.float32]  # [T, B], of those actions when they were sampled
    rewards: NDArray[np.float32]  # [T, B]
    terminals: NDArray[np.bool_]  # [T, B], the episode ended and nothing more can be earned
    lives_lost: NDArray[np.bool_]  # [T, B]
    valid: NDArray[np.bool_]  # [T, B], false for steps that are not to be learned from
    games: NDArray[np.int64]  # [1, B], a number that is the same in every unroll of one game
    screens: Pixels  # [T, G, H, W, 3], after each step of the first game of G groups, if filmed
    extras: dict[str, NDArray[Any]]  # [T, B, ...], the method's columns

    def map(self, change: Callable[[NDArray[Any]], NDArray[Any]], **given: Any) -> "Unrolls":
        """With every array changed, but for those that are `given`."""
        given["extras"] = {name: change(array) for name, array in self.extras.items()}
        rest: Any = {n: change(a) for n, a in self._asdict().items() if n not in given}
        return Unrolls(**rest, **given)

    def stacks(self, t: int) -> NDArray[Any]:
        """Observation t of every game: [B, stack, C, H, W]."""
        return self.frames[self.sources[t]]

    def next_frames(self) -> NDArray[Any]:
        """The newest frame after each step: [T, B, C, H, W]."""
        return self.frames[self.sources[1:, :, -1]]

    def begin(self, stacks: NDArray[Any]) -> None:
        """Write observation 0 from [B, stack, C, H, W]."""
        games, stack = stacks.shape[:2]
        self.frames[: games * stack] = stacks.reshape(-1, *stacks.shape[2:])
        self.sources[0] = np.arange(games * stack).reshape(games, stack)

    def observe(self, t: int, frames: list[NDArray[Any]], restarted: NDArray[np.bool_]) -> None:
        """Write observation t. A restarted game forgets, and its new frame fills the stack."""
        games, stack = self.sources.shape[1:]
        first = games * (stack + t - 1)
        for number, frame in enumerate(frames, first):
            self.frames[number] = frame
        newest, sources = np.arange(first, first + games), self.sources[t]
        sources[:, :-1], sources[:, -1] = self.sources[t - 1, :, 1:], newest
        self.fresh[t] = restarted
        if restarted.any():
            sources[restarted], self.memory[t, restarted] = newest[restarted, None], 0


class Column(NamedTuple):
    """Something that a method's tasks record about each step."""

    shape: tuple[int, ...] = ()
    dtype: DTypeLike = np.float32
    fill: float = 0  # for steps whose task gives no value


class Layout(NamedTuple):
    """The sizes of an `UnrollBuffer`."""

    slots: int
    steps: int  # T
    games: int  # B
    streams: int = 1  # K
    memory: int = 0  # S
    filmed: bool = False
    columns: Mapping[str, Column] = {}

    def arrays(self, spec: Spec) -> dict[str, tuple[tuple[int, ...], DTypeLike]]:
        """The shape and type of each array of one slot."""
        observed, acted = (self.steps + 1, self.games), (self.steps, self.games)
        action, kind = spec.action
        return {
            "frames": (((spec.stack + self.steps) * self.games, *spec.frame), spec.dtype),
            "sources": ((*observed, spec.stack), np.int64),
            "fresh": (observed, np.bool_),
            "values": ((*observed, self.streams), np.float32),
            "versions": (observed, np.int64),
            "memory": ((*observed, self.memory), np.float32),
            "actions": ((*acted, *action), kind),
            "log_probs": (acted, np.float32),
            "rewards": (acted, np.float32),
            "terminals": (acted, np.bool_),
            "lives_lost": (acted, np.bool_),
            "valid": (acted, np.bool_),
            "games": ((1, self.games), np.int64),
            "screens": ((self.steps, int(self.filmed), *spec.screen, 3), np.uint8),
            "probs": ((self.games, spec.outputs), np.float32),
            **{f"+{name}": ((*acted, *c.shape), c.dtype) for name, c in self.columns.items()},
        }

    def slot_bytes(self, spec: Spec) -> int:
        return sum(math.prod(s) * np.dtype(kind).itemsize for s, kind in self.arrays(spec).values())


class UnrollBuffer:
    """A fixed number of slots, each holding the unrolls of one group of games."""

    def __init__(self, spec: Spec, layout: Layout) -> None:
        self.spec, self.layout = spec, layout
        self.slots, self.steps, self.games = layout[:3]
        self._shared = {
            name: SharedArray((layout.slots, *shape), kind)
            for name, (shape, kind) in layout.arrays(spec).items()
        }
        self._map()

    def _map(self) -> None:
        arrays = {name: shared.view() for name, shared in self._shared.items()}
        # [slots, B, outputs], for the observation last asked about. For numbers, their Gaussians.
        self.probs = arrays.pop("probs")
        extras = {name: arrays.pop(f"+{name}") for name in self.layout.columns}
        self._all = Unrolls(**arrays, extras=extras)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("probs", "_all")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._map()

    def __getitem__(self, slot: int) -> Unrolls:
        return self._all.map(lambda array: array[slot])

    def read(self, slots: Indices, ts: Indices, stacks: NDArray[Any], memory: NDArray[Any]) -> None:
        """Copy out observation `ts[i]` of each `slots[i]`, [N * B, stack, ...], and its memory."""
        frames = self._all.frames
        sources = self._all.sources[slots, ts] + (slots * frames.shape[1])[:, None, None]
        rows = sources.reshape(-1, self.spec.stack)
        # With the default mode, numpy would copy through a temporary array.
        frames.reshape(-1, *self.spec.frame).take(rows, axis=0, out=stacks, mode="clip")
        if memory.size:
            memory[:] = self._all.memory[slots, ts].reshape(memory.shape)

    def write(self, slots: Indices, ts: Indices, outputs: NDArray[Any], version: int) -> None:
        """Each of the N * B rows of `outputs` is the probabilities, the values and the memory."""
        outputs = outputs.reshape(len(slots), self.games, -1)
        values, memory = self.spec.outputs, self.spec.outputs + self.layout.streams
        self.probs[slots] = outputs[..., :values]
        self._all.values[slots, ts] = outputs[..., values:memory]
        self._all.versions[slots, ts] = version
        if self.layout.memory:
            going = ts < self.steps  # the last observation is asked about again, in the next slot
            self._all.memory[slots[going], ts[going] + 1] = outputs[going, :, memory:]

    def copy(self, slots: list[int], frames: NDArray[Any]) -> Unrolls:
        """The unrolls of some slots as one batch, whose frames go into `frames`."""
        per_slot = self._all.frames.shape[1]
        by_slot = frames.reshape(len(slots), per_slot, *self.spec.frame)
        self._all.frames.take(slots, axis=0, out=by_slot, mode="clip")
        sources = self._all.sources[slots] + (np.arange(len(slots)) * per_slot)[:, None, None, None]
        return self._all.map(
            lambda array: np.concatenate(array[slots], 1),
            frames=frames,
            sources=np.concatenate(sources, 1),
        )
