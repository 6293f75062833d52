"""The archive's best score and length for each cell, where actors can read them."""

from multiprocessing.sharedctypes import RawArray

from ..novelty import NoveltyTable
from ..trail import Trail


def priority(trail: Trail) -> float:
    """Orders visits by higher score, then by fewer steps."""
    return trail.score * 2**27 - trail.steps


class ScoreTable:
    """Spares actors from saving and sending states that the archive would refuse.

    It is a cache in shared memory, one entry to a bucket, written by the main process alone. A
    miss only costs a needless offer, after which the entry is written again.
    """

    def __init__(self, buckets: int = 2**21) -> None:
        self._keys = RawArray("q", buckets)
        self._score_table = RawArray("d", buckets)
        self._buckets = buckets
        self.novelty = NoveltyTable()

    def get(self, key: int) -> float:
        bucket = key % self._buckets
        return self._score_table[bucket] if self._keys[bucket] == key else float("-inf")

    def set(self, key: int, value: float) -> None:
        bucket = key % self._buckets
        self._keys[bucket], self._score_table[bucket] = key, value
