"""The adjuster: tries one worker more or fewer, and keeps what makes the run faster."""

import itertools
import statistics
from collections import deque
from collections.abc import Callable, Generator
from typing import Protocol

Counts = dict[str, int]
LEAST_GAIN = 0.03
MOST_REPEATS = 4  # of a trial whose gain is not yet clear of the noise
SETTLING = 0.25  # of a trial's time is left for the queues to find their new level


class Workers(Protocol):
    count: int

    def resize(self, count: int) -> None: ...


class Climb:
    """The decisions alone: `trials` yields counts to run and is sent the speed that they gave."""

    def __init__(self, start: Counts, most: Counts) -> None:
        """Only the kinds in `most` are varied, each from 1 to its bound."""
        self.kept, self._most = dict(start), most
        self._wobble: deque[float] = deque(maxlen=10)  # between measurements of the same counts

    def trials(self) -> Generator[Counts, float]:
        speed, rest = (yield self.kept), 2
        while True:
            before = self.kept
            for kind, change in itertools.product(self._most, (1, -1)):
                start = self.kept
                speed = yield from self._push(kind, change, speed)
                if self.kept != start:
                    break
            if self.kept == before:  # settled: look again, ever more rarely
                rest = min(4 * rest, 1024)
                for _ in range(rest):
                    speed = yield from self._baseline(speed)

    def _push(self, kind: str, change: int, before: float) -> Generator[Counts, float, float]:
        """Step one count for as long as that pays. Returns the speed of what is then kept."""
        gains: list[float] = []
        while 1 <= self.kept[kind] + change <= self._most[kind]:
            trial = self.kept | {kind: self.kept[kind] + change}
            during = yield trial
            # Against the baseline on both sides, because the machine or the game may be changing.
            after = yield from self._baseline(before)
            gains.append(2 * during / (before + after) - 1)
            gain, noise = statistics.fmean(gains), 2 * statistics.median(self._wobble)
            if len(gains) > 1 and gain > max(LEAST_GAIN, noise / len(gains) ** 0.5):
                self.kept, before, gains = trial, during, []
            elif gain <= 0 or len(gains) == MOST_REPEATS:
                return after
            else:
                before = after
        return before

    def _baseline(self, before: float) -> Generator[Counts, float, float]:
        speed = yield self.kept
        self._wobble.append(abs(speed - before) / max(speed, before, 1e-9))
        return speed


class Adjuster:
    def __init__(
        self,
        workers: dict[str, Workers],
        start: Counts,
        most: Counts,
        trial_time: float,
        say: Callable[[str], None],
    ) -> None:
        self._workers, self._trial_time, self._say = workers, trial_time, say
        self._climb = Climb(start, most)
        self._trials = self._climb.trials()
        self._counts = next(self._trials)
        self._steps = 0
        self.restart_trial()

    @property
    def kept(self) -> Counts:
        return self._climb.kept

    def resume(self) -> None:
        """Put the present trial's workers to work."""
        for kind, count in self._counts.items():
            self._workers[kind].resize(count)
        self.restart_trial()

    def restart_trial(self) -> None:
        """Call while the speed says nothing about the counts, as when an actor is starting."""
        self._began: float | None = None
        self._mark: tuple[float, int] | None = None

    def observe(self, now: float, steps: int) -> None:
        """`now` is when the count reached `steps`, so that a trial spans whole updates."""
        if steps == self._steps:
            return
        self._steps = steps
        if self._began is None:
            self._began = now
        elif self._mark is None:
            if now - self._began >= SETTLING * self._trial_time:
                self._mark = now, steps
        elif now - self._mark[0] >= self._trial_time:
            kept = self.kept
            self._counts = self._trials.send((steps - self._mark[1]) / (now - self._mark[0]))
            self.resume()
            if self.kept != kept:
                self._say("Faster with " + ", ".join(f"{k} {n}" for k, n in self.kept.items()))
