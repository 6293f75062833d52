"""Times a Stable-Baselines3 model, after one batch to warm it up."""

import time
from typing import Any


def print_rate(model: Any, batch: int, seconds: float) -> None:
    model.learn(batch)
    steps, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        model.learn(batch, reset_num_timesteps=False)
        steps += batch
    print(steps / elapsed)
