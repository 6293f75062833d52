"""A predictor: answers every waiting actor with one forward pass."""

import time
from collections.abc import Callable

import numpy as np

from ..actors.buffers import UnrollBuffer
from ..actors.exchange import Exchange
from .inference import Inference


class Predictor:
    def __init__(
        self,
        exchange: Exchange,
        pool: UnrollBuffer,
        inference: Inference,
        record: Callable[[dict[str, float]], None],
    ) -> None:
        self._exchange, self._pool, self._inference = exchange, pool, inference
        self._record = record

    def work(self, timeout: float) -> None:
        """Serve one batch, if a request comes in time."""
        began = time.perf_counter()
        requests = self._exchange.gather(timeout)
        if not requests:
            return
        waited = time.perf_counter() - began
        slots, ts = np.array([(request.slot, request.t) for request in requests]).T
        count = len(requests) * self._pool.games
        inference = self._inference
        self._pool.read(slots, ts, inference.stacks[:count], inference.memory[:count])
        outputs = inference(count)
        self._pool.write(slots, ts, outputs, inference.version)
        self._exchange.answer(requests)
        self._record({"speed/prediction_batch": count, "waits/predictor_ms": 1000 * waited})

    def finish(self) -> None:
        pass
