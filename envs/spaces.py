"""Between a Gymnasium environment's own spaces and the frames and actions of a policy."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..config import GameConfig, UserError
from .game import shrink

LEAST_SIDE = 16  # of an array that is taken for a picture
UNBOUNDED = 1e30  # a range this wide, such as float32's own, says nothing about an action's scale


class Observations:
    """A picture is shrunk to a square of uint8, and anything else is flattened to float32."""

    def __init__(self, space: spaces.Space[Any], config: GameConfig) -> None:
        self._space = space
        self._gain = None if config.flatten else _gray_levels_per_unit(space)
        if self._gain:
            shape = self._shape = space.shape or ()
            self._channels_first = len(shape) == 3 and shape[0] < shape[2]
            channels = min(shape[0], shape[2]) if len(shape) == 3 else 1
            # Three channels are RGB. Other numbers may be a stack or a depth, and are all kept.
            self._planes = channels not in (1, 3)
            channels = channels if self._planes else 3 if config.colour else 1
            self.blank: NDArray[Any] = np.zeros((channels, *[config.frame_size] * 2), np.uint8)
        else:
            for name, part in _parts("observation", space):
                _require_vector(name, part, config.flatten)
            self.blank = np.zeros(spaces.flatdim(space), np.float32)

    def write(self, observation: Any, frame: NDArray[Any]) -> None:
        if self._gain:
            return self._write_picture(np.asarray(observation), frame, self._gain)
        plain = isinstance(self._space, spaces.Box)
        numbers = np.ravel(observation) if plain else spaces.flatten(self._space, observation)
        if len(numbers) != len(frame):
            raise ValueError(f"the observation does not fit its space, {self._space}")
        frame[:] = numbers
        _require_finite(frame)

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
        return spaces.flatten_space(self._space)

    def _write_picture(self, picture: NDArray[Any], frame: NDArray[Any], gain: float) -> None:
        if picture.shape != self._shape:
            raise ValueError(f"an observation of {picture.shape} does not fit {self._space}")
        if picture.dtype != np.uint8 or gain != 1:
            _require_finite(picture)
            picture = np.rint(picture * gain).clip(0, 255).astype(np.uint8)
        if self._channels_first:
            picture = picture.transpose(1, 2, 0)
        if not self._planes:
            return shrink(picture.squeeze(), frame)
        for channel in range(len(frame)):
            shrink(picture[..., channel], frame[channel : channel + 1])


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


def _parts(name: str, space: spaces.Space[Any]) -> Iterator[tuple[str, spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(f"{name}[{key!r}]", part)
    else:
        yield name, space


def _require_vector(name: str, space: Any, flatten: bool) -> None:
    try:
        fits = space.is_np_flattenable
    except NotImplementedError:  # a space of the environment's own, such as MiniGrid's missions
        fits = False
    if not fits:
        raise UserError(
            f"{name} is a {type(space).__name__}, which has no fixed size in numbers, so no "
            "network fits it. Leave it out with a wrapper."
        )
    is_picture = _gray_levels_per_unit(space) or (_sides(space) > 1 and len(space.shape) > 2)
    if is_picture and not flatten:
        raise UserError(
            f"{name} looks like a picture, {space.dtype} {space.shape}. A picture must be the "
            "whole observation, with at most three axes, in uint8 or bounded by 0 and 1. "
            "Add --flatten to treat it as a vector."
        )


class Actions:
    """A policy gives an index, or numbers for which -1 to 1 spans the bounds."""

    def __init__(self, space: Any) -> None:
        self._space = space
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
        else:
            raise UserError(
                f"Actions of {space} are not supported: only Discrete, and a Box of floats."
            )

    def native(self, action: Any) -> Any:
        if not self.continuous:
            return int(self._space.start) + action
        scaled = self._centre + self._reach * np.reshape(action, self._space.shape)
        return np.array(np.minimum(np.maximum(scaled, self._low), self._high), self._space.dtype)
