"""Emulator states, packed small, and a check that they restore exactly."""

import random
from compression import zstd
from itertools import takewhile

from ....envs.game import Game

LEGS, LEG = 30, 25  # states that the check restores; steps from each


class StateCodec:
    """Packs a game's states against its first, with which they share nearly every byte."""

    def __init__(self, first: bytes) -> None:
        self.first = first
        self._dictionary = zstd.ZstdDict(first, is_raw=True).as_digested_dict
        self._compressor = zstd.ZstdCompressor(zstd_dict=self._dictionary)

    def pack(self, state: bytes) -> bytes:
        return self._compressor.compress(state, zstd.ZstdCompressor.FLUSH_FRAME)

    def unpack(self, packed: bytes) -> bytes:
        return zstd.decompress(packed, self._dictionary)


def restores_exactly(game: Game, other: Game) -> bool:
    """Whether states saved along one game of `game` continue the same way in `other`."""

    def play(player: Game, actions: list[int]) -> list[tuple[float, bool, bytes]]:
        going = takewhile(lambda _: not player.ended(), actions)
        return [(player.advance(a), player.ended(), bytes(player.ram())) for a in going]

    rng = random.Random(0)
    record = []
    for _ in range(LEGS):
        actions = [rng.randrange(len(game.spec.actions)) for _ in range(LEG)]
        record.append((game.save(), actions, play(game, actions)))
        if game.ended():
            game.reset()
    # In reverse, so that whatever a state leaves out is wrong and not right by inheritance.
    for state, actions, outcome in reversed(record):
        other.restore(state)
        if play(other, actions) != outcome:
            return False
    return True
