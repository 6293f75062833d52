"""How many workers and how much memory a run gets on this machine."""

import math
from typing import NamedTuple

from ...actors.actor import GROUPS
from ...actors.buffers import Layout
from ...config import Config, UserError
from ...envs.game import Spec
from ...learner.trainer import slots_per_batch
from ...methods.base import Method
from ...networks.memory import STATE_SIZES
from ...system.machine import usable_cores, usable_memory

GAME_BYTES, ACTOR_BYTES = 2**20, 2**27


class Sizing(NamedTuple):
    start: dict[str, int]  # workers of each kind
    most: dict[str, int]
    torch_threads: int
    layout: Layout


def size_run(method: Method, on_gpu: bool, ranks: int = 1) -> Sizing:
    workers, learner = method.config.workers, method.config.learner
    cores = 1 if workers.single_process else usable_cores()
    # Actors yield to the main process, which on a CPU needs up to half of the cores.
    spare = min(2, cores // 4) if on_gpu else (cores - 1) // 2
    start = {"actors": cores - spare}
    start |= {"predictors": 1, "trainers": 1}
    start["actors"] = workers.start_actors or start["actors"]
    most = {"actors": max(cores, start["actors"]), "predictors": 2 + cores // 16, "trainers": 2}
    for kind in start:
        if fixed := getattr(workers, kind):
            start[kind] = most[kind] = fixed
    if ranks > 1:  # collective calls have to come in one order
        start["trainers"] = most["trainers"] = 1
    if workers.single_process:
        start = most = dict.fromkeys(start, 1)
    # A slot for every group there may be, and two batches: one in training, one waiting.
    groups = GROUPS * max(cores, most["actors"])
    slots = groups + 2 * slots_per_batch(learner, workers.group_size)
    threads = workers.threads or (1 if on_gpu else max(1, cores // 2))
    sizes = slots, learner.unroll, workers.group_size, len(method.streams())
    layout = Layout(*sizes, STATE_SIZES[learner.memory], method.filmed(), method.columns())
    sizing = Sizing(start, most, threads, layout)
    _check_memory(method.config, method.spec, sizing)
    return sizing


def _check_memory(config: Config, spec: Spec, sizing: Sizing) -> None:
    games, learner = config.workers.group_size, config.learner
    # Trainers hold a batch each, and a minibatch takes some 16 bytes for each byte observed.
    slots = sizing.layout.slots + sizing.most["trainers"] * slots_per_batch(learner, games)
    needed = slots * sizing.layout.slot_bytes(spec)
    needed += 16 * learner.minibatch * math.prod(spec.observation)
    needed += sizing.start["actors"] * (ACTOR_BYTES + GROUPS * games * GAME_BYTES)
    if needed > usable_memory():
        raise UserError(
            f"These settings need about {needed / 2**30:.1f} GB of memory, and there are "
            f"{usable_memory() / 2**30:.1f}. Lower batch, minibatch, unroll, group_size or actors."
        )
