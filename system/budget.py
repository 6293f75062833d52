"""How much of a run's steps and time is spent."""

import time
from collections.abc import Callable

from ..config import RunConfig


class Budget:
    def __init__(self, config: RunConfig, began: float, steps: Callable[[], int]) -> None:
        """`began` is on the monotonic clock, moved back by the time that a resumed run has had."""
        self._config, self._began, self.steps = config, began, steps
        self.reserve = 0.0  # seconds at the end that training may not have
        self.closed = False  # nothing is left, whatever the clock and the steps say

    def seconds(self) -> float:
        return time.monotonic() - self._began

    def refund(self, seconds: float) -> None:
        self._began += seconds

    def spent(self) -> float:
        """From 0 to 1, by the nearer bound."""
        by_steps = self.steps() / self._config.steps if self._config.steps else 0
        by_time = self.seconds() / (self._config.time - self.reserve) if self._config.time else 0
        return min(1, max(by_steps, by_time, self.closed))

    def seconds_left(self, steps_per_second: float) -> float | None:
        bounds = []
        if self._config.time:
            bounds.append(self._config.time - self.reserve - self.seconds())
        if self._config.steps and steps_per_second:
            bounds.append((self._config.steps - self.steps()) / steps_per_second)
        return max(0, min(bounds)) if bounds else None


class Timer:
    """Is due once every `period` seconds; never, if that is 0."""

    def __init__(self, period: float, first: float | None = None) -> None:
        self._period = period
        self._due = time.monotonic() + min(period, period if first is None else first)

    def due(self) -> bool:
        now = time.monotonic()
        if not self._period or now < self._due:
            return False
        self._due = now + self._period
        return True
