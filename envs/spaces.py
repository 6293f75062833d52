"""Between a Gymnasium environment's own spaces and the frames and actions of a policy."""

import re
import zlib
from collections.abc import Iterator
from functools import cached_property, lru_cache, reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..config import GameConfig, UserError
from .game import Pixels, shrink

LEAST_SIDE = 16  # of an array that is taken for a picture
UNBOUNDED = 1e30  # a range this wide, such as float32's own, says nothing about an action's scale
WORDS = 64  # numbers that a sentence becomes
type Keys = tuple[Any, ...]  # the way to a part of a Dict or Tuple


class Picture:
    """Is shrunk to a square of uint8."""

    def __init__(self, space: Any, gain: float, config: GameConfig) -> None:
        self._space, self._gain, shape = space, gain, space.shape
        self._channels_first = len(shape) == 3 and shape[0] < shape[2]
        channels = min(shape[0], shape[2]) if len(shape) == 3 else 1
        # Three channels are RGB. Other numbers may be a stack or a depth, and are all kept.
        self._planes = channels not in (1, 3)
        channels = channels if self._planes else 3 if config.colour else 1
        self.blank: Pixels = np.zeros((channels, *[config.frame_size] * 2), np.uint8)

    def write(self, observation: Any, frame: Pixels) -> None:
        picture = np.asarray(observation)
        if picture.shape != self._space.shape:
            raise ValueError(f"an observation of {picture.shape} does not fit {self._space}")
        if picture.dtype != np.uint8 or self._gain != 1:
            _require_finite(picture)
            picture = np.rint(picture * self._gain).clip(0, 255).astype(np.uint8)
        if self._channels_first:
            picture = picture.transpose(1, 2, 0)
        if not self._planes:
            return shrink(picture.squeeze(), frame)
        for channel in range(len(frame)):
            shrink(picture[..., channel], frame[channel : channel + 1])


class Observations:
    """A picture alone is a frame of uint8. All else is float32: any pictures, then the rest."""

    def __init__(self, space: spaces.Space[Any], config: GameConfig) -> None:
        self._pictures: dict[Keys, Picture] = {}
        self._vectors: dict[Keys, Any] = {}  # spaces, or None for a sentence
        for keys, part in _parts(space):
            if gain := not config.flatten and _gray_levels_per_unit(part):
                self._pictures[keys] = Picture(part, gain, config)
            else:
                self._vectors[keys] = _vector_space(keys, part, config.flatten)
        size = sum(WORDS if s is None else spaces.flatdim(s) for s in self._vectors.values())
        self.blank: NDArray[Any] = np.zeros(size, np.float32)
        self.pictures: tuple[int, ...] = ()  # their shape, if they are only a part of the frame
        if self._pictures:
            self.blank = self._all = np.concatenate([p.blank for p in self._pictures.values()])
            if size:
                self.pictures = self._all.shape
                self.blank = np.zeros(self._all.size + size, np.float32)

    def write(self, observation: Any, frame: NDArray[Any]) -> None:
        start = 0
        if self._pictures:
            channels = self._all if self.pictures else frame
            for keys, picture in self._pictures.items():
                start, first = start + len(picture.blank), start
                picture.write(reduce(getitem, keys, observation), channels[first:start])
            if not self.pictures:
                return
            frame[: (start := channels.size)] = channels.ravel()
        parts = [_numbers(s, reduce(getitem, k, observation)) for k, s in self._vectors.items()]
        numbers = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if start + len(numbers) != len(frame):
            wanted = ", ".join(map(str, self._vectors.values()))
            raise ValueError(f"the observation does not fit its space, {wanted}")
        frame[start:] = numbers
        _require_finite(frame[start:])

    def coarse(self, vector: NDArray[Any], levels: int) -> bytes:
        """Whole numbers as they are, and others as one of `levels` parts of their range."""
        box = self._flat
        if box.dtype.kind != "f":
            return vector.tobytes()
        reach = box.high / 2 - box.low / 2
        bounded = (reach > 0) & (reach < UNBOUNDED)
        shares = np.arcsinh(vector) / 4  # with no bounds, the range is taken as about ±4 at first
        np.divide(vector / 2 - box.low / 2, reach, out=shares, where=bounded)
        return np.floor(shares * levels).astype(int).tobytes()

    @cached_property
    def _flat(self) -> Any:
        sentence = spaces.Box(0, 255, (WORDS,), np.uint8)
        parts = (sentence if part is None else part for part in self._vectors.values())
        return spaces.flatten_space(spaces.Tuple(parts))


def _numbers(space: Any, value: Any) -> Any:
    if space is None:
        return _word_counts(value)
    return np.ravel(value) if isinstance(space, spaces.Box) else spaces.flatten(space, value)


@lru_cache(1024)
def _word_counts(sentence: str) -> NDArray[Any]:
    """A bag of words, hashed so that it needs no vocabulary."""
    places = [zlib.crc32(word.encode()) % WORDS for word in re.findall(r"\w+", sentence.lower())]
    return np.bincount(np.array(places, int), minlength=WORDS)


def _require_finite(numbers: NDArray[Any]) -> None:
    if not np.isfinite(numbers).all():
        index = np.isfinite(numbers).argmin()
        raise FloatingPointError(f"{numbers.flat[index]} as number {index} of an observation")


def _sides(space: spaces.Space[Any]) -> int:
    """How many of an array's axes are as long as a picture's."""
    return sum(n >= LEAST_SIDE for n in space.shape) if isinstance(space, spaces.Box) else 0


def _gray_levels_per_unit(space: Any) -> float | None:
    """None unless the space is a picture: uint8, or other numbers from 0 to 1 or to 255."""
    if _sides(space) < 2 or len(space.shape) > 3:
        return None
    if space.dtype == np.uint8:
        return 1
    known = (space.low == 0).all() and any((space.high == high).all() for high in (1, 255))
    return 255 / float(space.high.flat[0]) if known else None


def _parts(space: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(part, (*keys, key))
    else:
        yield keys, space


def is_sentence(space: Any) -> bool:
    """Whether it is a space of the environment's own that holds text, as MiniGrid's missions do."""
    try:
        space.is_np_flattenable  # noqa: B018
    except NotImplementedError:
        return isinstance(space.sample(), str)
    return False


def _vector_space(keys: Keys, space: Any, flatten: bool) -> Any:
    name = "observation" + "".join(f"[{key!r}]" for key in keys)
    try:
        if is_sentence(space):
            return None
        spaces.flatdim(space)
    except (NotImplementedError, ValueError) as error:
        raise UserError(
            f"{name} is a {type(space).__name__}, which has no fixed size in numbers, so no "
            "network fits it. Leave it out with a wrapper."
        ) from error
    if _sides(space) > 1 and len(space.shape) > 2 and not flatten:
        raise UserError(
            f"{name} looks like a picture, {space.dtype} {space.shape}. A picture must have at "
            "most three axes, and be in uint8 or bounded by 0 and 1. "
            "Add --flatten to treat it as a vector."
        )
    return space


def unbatched(space: Any, observation: Any) -> list[Any] | None:
    """The observations in a batch, as a vector environment gives it. None for a single one."""
    keys, part = next(_parts(space))
    first = reduce(getitem, keys, observation)
    if np.ndim(first) != len(part.shape or ()) + 1:
        return None
    return [_item(space, observation, n) for n in range(len(first))]


def _item(space: Any, batch: Any, n: int) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _item(part, batch[key], n) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_item(part, batch[key], n) for key, part in enumerate(space))
    return batch[n]


class Actions:
    """A policy gives an index, several of them, or numbers for which -1 to 1 spans the bounds."""

    def __init__(self, space: Any) -> None:
        self._space = space
        self.parts: tuple[int, ...] = ()
        self.continuous = isinstance(space, spaces.Box) and space.low.dtype.kind == "f"
        if self.continuous:
            self.names = tuple(f"axis {n}" for n in range(space.low.size))
            self._low, self._high = space.low.astype(float), space.high.astype(float)
            bounded = self._high / 2 - self._low / 2 < UNBOUNDED
            low, high = np.where(bounded, self._low, -1), np.where(bounded, self._high, 1)
            self._reach = (high - low) / 2
            self._centre = np.clip(low + self._reach, self._low, self._high)
        elif isinstance(space, spaces.Discrete):
            self.names = tuple(str(space.start + n) for n in range(space.n))
        elif isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
            sizes = np.broadcast_to(getattr(space, "nvec", 2), space.shape)
            self._first = np.broadcast_to(getattr(space, "start", 0), space.shape)
            self.parts = tuple(sizes.ravel().tolist())
            each = enumerate(zip(self._first.flat, self.parts, strict=True))
            self.names = tuple(
                f"{p}: {first + n}" for p, (first, size) in each for n in range(size)
            )
        else:
            raise UserError(
                f"Actions of {space} are not supported: only Discrete, MultiDiscrete, MultiBinary "
                "and a Box of floats."
            )

    def native(self, action: Any) -> Any:
        if self.parts:
            return (self._first + np.reshape(action, self._space.shape)).astype(self._space.dtype)
        if not self.continuous:
            return int(self._space.start) + action
        scaled = self._centre + self._reach * np.reshape(action, self._space.shape)
        return np.array(np.minimum(np.maximum(scaled, self._low), self._high), self._space.dtype)
