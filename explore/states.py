"""Emulator states, packed small, and a check that they restore exactly."""

import random

import zstandard

from ..envs.game import Game


class StateCodec:
    """Packs a game's states against its first, with which they share nearly every byte."""

    def __init__(self, first: bytes) -> None:
        self.first = first
        known = zstandard.ZstdCompressionDict(first, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        self._compress = zstandard.ZstdCompressor(dict_data=known).compress
        self.unpack = zstandard.ZstdDecompressor(dict_data=known).decompress

    def pack(self, state: bytes) -> bytes:
        # A copy, because zstandard's result keeps a buffer as large as its input.
        return bytes(memoryview(self._compress(state)))


def restores_exactly(game: Game, other: Game, legs: int = 30, steps: int = 25) -> bool:
    """Whether states saved along one game of `game` continue the same way in `other`."""

    def play(player: Game, actions: list[int]) -> list[tuple[float, bool, bytes]]:
        return [(player.advance(a), player.ended(), bytes(player.ram())) for a in actions]

    rng = random.Random(0)
    record = []
    for _ in range(legs):
        actions = [rng.randrange(len(game.spec.actions)) for _ in range(steps)]
        record.append((game.save(), actions, play(game, actions)))
        if game.ended():
            game.reset()
    # In reverse, so that whatever a state leaves out is wrong and not right by inheritance.
    for state, actions, outcome in reversed(record):
        other.restore(state)
        if play(other, actions) != outcome:
            return False
    return True
