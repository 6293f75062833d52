"""How many workers and how much memory a run gets on this machine."""

from typing import NamedTuple

from ..actors.actor import GROUPS
from ..actors.buffers import Pool
from ..config import Config, UserError
from ..envs.game import Spec
from ..learner.trainer import slots_per_batch
from .machine import usable_cores, usable_memory

GAME_BYTES, ACTOR_BYTES = 2**20, 2**27


class Sizing(NamedTuple):
    start: dict[str, int]  # workers of each kind
    most: dict[str, int]
    searchers: int  # actors during a search
    torch_threads: int
    slots: int


def size_run(config: Config, spec: Spec, on_gpu: bool) -> Sizing:
    workers, cores = config.workers, 1 if config.workers.single_process else usable_cores()
    # Actors yield to the main process, which on a CPU needs up to half of the cores.
    spare = min(2, cores // 4) if on_gpu else (cores - 1) // 2
    start = {"actors": cores - spare}
    start |= {"predictors": 1, "trainers": 1}
    start["actors"] = workers.start_actors or start["actors"]
    most = {"actors": max(cores, start["actors"]), "predictors": 2 + cores // 16, "trainers": 2}
    for kind in start:
        if fixed := getattr(workers, kind):
            start[kind] = most[kind] = fixed
    if workers.single_process:
        start = most = dict.fromkeys(start, 1)
    # A slot for every group there may be, and two batches: one in training, one waiting.
    groups = GROUPS * max(cores, most["actors"])
    slots = groups + 2 * slots_per_batch(config.learner, workers.group_size)
    threads = workers.threads or (1 if on_gpu else max(1, cores // 2))
    sizing = Sizing(start, most, most["actors"], threads, slots)
    _check_memory(config, spec, sizing)
    return sizing


def _check_memory(config: Config, spec: Spec, sizing: Sizing) -> None:
    games, learner = config.workers.group_size, config.learner
    # Trainers hold a batch each, and a minibatch takes some 16 bytes for each byte observed.
    slots = sizing.slots + sizing.most["trainers"] * slots_per_batch(learner, games)
    needed = Pool.size(spec, slots, learner.unroll, games)
    needed += 16 * Pool.size(spec, 1, 0, learner.minibatch)
    needed += sizing.start["actors"] * (ACTOR_BYTES + GROUPS * games * GAME_BYTES)
    if needed > usable_memory():
        raise UserError(
            f"These settings need about {needed / 2**30:.1f} GB of memory, and there are "
            f"{usable_memory() / 2**30:.1f}. Lower batch, minibatch, unroll, group_size or actors."
        )
