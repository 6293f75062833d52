"""A predictor: answers every waiting actor with one forward pass."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..actors.buffers import UnrollBuffer
from ..actors.exchange import Exchange
from .inference import Inference


@dataclass
class Predictor:
    exchange: Exchange
    buffer: UnrollBuffer
    inference: Inference
    record: Callable[[dict[str, float]], None]

    def work(self, timeout: float) -> None:
        """Serve one batch, if a request comes in time."""
        began = time.perf_counter()
        requests = self.exchange.gather(timeout)
        if not requests:
            return
        waited = time.perf_counter() - began
        slots, ts = np.array([(request.slot, request.t) for request in requests]).T
        count = len(requests) * self.buffer.games
        self.buffer.read(slots, ts, self.inference.stacks[:count], self.inference.memory[:count])
        outputs = self.inference(count)
        self.buffer.write(slots, ts, outputs, self.inference.version)
        self.exchange.answer(requests)
        self.record({"speed/prediction_batch": count, "waits/predictor_ms": 1000 * waited})

    def finish(self) -> None:
        pass
