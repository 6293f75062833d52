"""The actor-learner loop put together: actors, predictors, trainers and their adjuster."""

import statistics
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ..actors.actor import GROUPS, Play, Playing
from ..actors.exchange import Exchange
from ..actors.handles import ActorHandle
from ..actors.pool import ActorPool, Joined
from ..config import UserError
from ..envs.plugins import load_named
from ..learner.learner import Learner
from ..learner.trainer import Trainer
from ..methods.base import Method, Phase, Run
from ..networks.policy import Network, as_network
from ..predictor.inference import Inference
from ..predictor.predictor import Predictor
from ..predictor.weights import Published
from ..rewards.chain import Chain
from ..rewards.modifiers import standard_modifiers
from .records.metrics import Meter
from .workers.adjuster import Adjuster, Workers
from .workers.sizing import Sizing
from .workers.threads import InlineWorker, WorkerThreads

STUCK = 10.0  # seconds. torchrun kills a rank 30 seconds after asking it to stop


class ActiveActors:
    """The actors that play: the first `count` of the pool. The others are parked."""

    def __init__(self, actors: ActorPool, exchange: Exchange) -> None:
        self.count = 0
        self._actors, self._exchange = actors, exchange
        self._playing: dict[int, ActorHandle] = {}

    def resize(self, count: int) -> None:
        self.count = count
        self._actors.grow(count)
        for actor in self._actors.handles:
            self._assign(actor)

    def _assign(self, actor: ActorHandle) -> None:
        self._exchange.park(actor.pipes, actor.index >= self.count)
        if actor.index < self.count:
            actor.send(Play())

    def handle(self, actor: ActorHandle, event: object) -> None:
        if isinstance(event, Joined):
            self._assign(actor)
            self._exchange.connect(actor.pipes)
        elif isinstance(event, Playing):
            self._playing[actor.index] = actor

    def ready(self) -> bool:
        wanted = self._actors.handles[: self.count]
        return all(self._playing.get(actor.index) is actor for actor in wanted)


class Learning(Phase):
    def __init__(self, run: Run, method: Method, sizing: Sizing, at_once: bool = True) -> None:
        config, buffer = run.config, run.actors.setup.buffer
        assert buffer
        self._run, self._method, self._meter = run, method, Meter()
        self._exchange = exchange = Exchange(buffer.slots, buffer.steps)
        self._active = ActiveActors(run.actors, exchange)
        if at_once:  # the actors load their games while torch prepares the learner
            self._active.resize(sizing.start["actors"])
        network, stored = _make_network(run, method), run.resumed.get("learner")
        learner = Learner(network, method, config.learner, run.group, config.run.seed, stored)
        learner.capture(buffer)
        self._learner, self._rewards = learner, _make_chain(run, method)
        # With NCCL, a trainer whose peer has died waits on the GPU until it is killed. So a rank
        # of several saves a copy from after its last update, and never waits for a trainer's lock.
        self._settled: dict[str, Any] | None = None
        self._settle()
        record, most = self._meter.record, sizing.most
        largest = GROUPS * most["actors"] * buffer.games
        infer = partial(Inference, network, learner.weights, buffer.spec, largest)
        predictors = [
            Predictor(exchange, buffer, infer(), record) for _ in range(most["predictors"])
        ]
        parts = exchange, buffer, learner, self._rewards, config.learner, run.budget.spent, record
        trainers = [Trainer(*parts, self._settle) for _ in range(most["trainers"])]
        threads = InlineWorker if config.workers.single_process else WorkerThreads
        self._threads = {
            "predictors": threads("predictor", predictors, 1),
            "trainers": threads("trainer", trainers, sizing.torch_threads),
        }
        self._workers: dict[str, Workers] = {"actors": self._active, **self._threads}
        free = {k: n for k, n in sizing.most.items() if not getattr(config.workers, k)}
        free = free if config.workers.adjust else {}
        period = config.workers.trial_time
        self._adjuster = Adjuster(self._workers, sizing.start, free, period, run.say)

    @property
    def steps(self) -> int:
        return self._learner.steps

    def start(self) -> None:
        self._adjuster.resume()

    def pause(self) -> None:
        """The actors finish their unrolls and are then free for other work."""
        self._active.resize(0)

    def handle(self, actor: ActorHandle, event: object) -> None:
        self._active.handle(actor, event)

    def tick(self) -> None:
        for threads in self._threads.values():
            threads.attend()
        if self._active.count and self._active.ready():
            self._adjuster.observe(*self._learner.last_update)
        else:
            self._adjuster.restart_trial()

    def measure(self, seconds: float) -> dict[str, float]:
        values = self._meter.drain()
        curves = {name: statistics.fmean(series) for name, series in values.items()}
        updates = len(values["learner/lag"])
        waited, self._exchange.slot_wait = self._exchange.slot_wait, 0
        return curves | {
            **self._rewards.curves(),
            "speed/predictions_per_second": sum(values["speed/prediction_batch"]) / seconds,
            "speed/updates_per_second": updates / seconds,
            "waits/actor_slot_ms": 1000 * waited / max(1, updates),
            **{f"workers/{kind}": workers.count for kind, workers in self._workers.items()},
        }

    def status(self) -> str:
        counts = {kind: workers.count for kind, workers in self._workers.items()}
        return ", ".join(f"{name} {n:,}" for name, n in (counts | self._method.counts()).items())

    def stop(self) -> None:
        for threads in self._threads.values():
            threads.close(STUCK if self._settled else None)
        self._rewards.close()

    def _settle(self) -> None:
        if self._run.group.size > 1:
            self._settled = tree_map_only(torch.Tensor, torch.Tensor.cpu, self._state_now())

    def _state_now(self) -> dict[str, Any]:
        return {"learner": self._learner.state(), "rewards": self._rewards.state()}

    def state(self) -> dict[str, Any]:
        return self._settled or self._state_now()

    def weights(self, version: int) -> Published | None:
        return self._learner.weights.of_version(version)

    def summary(self) -> dict[str, Any]:
        return {"workers": self._adjuster.kept, **self._method.counts()}

    def finish(self) -> None:
        self._method.finish(self._run, self._learner.version)


def _make_chain(run: Run, method: Method) -> Chain:
    """A user's modifiers come first, so that they see the game's own rewards."""
    config = run.config.rewards
    chain = {name: load_named(name)(run.spec) for name in config.reward}
    chain |= method.modifiers(run, standard_modifiers(config, method.streams()[0], run.group))
    return Chain(chain, config.end_on_life_loss, run.resumed.get("rewards", {}), run.device)


def _make_network(run: Run, method: Method) -> Network:
    config = run.config.learner
    torch.manual_seed(run.config.run.seed)
    network = as_network(method.network(), run.spec, len(method.streams()))
    if config.memory != "none" and not network.memory_size:
        raise UserError("memory cannot be added to a network that is used as it is written.")
    if config.init and not run.resumed:
        own, stored = network.state_dict(), run.read_checkpoint(config.init)["learner"]["policy"]
        kept = {k: v for k, v in stored.items() if k in own and v.shape == own[k].shape}
        fresh = [name for name in own if name not in kept]
        if not kept or any(name.startswith("encoder.") for name in fresh):
            raise UserError(f"init: {config.init} has another model, frame size, stack or colour.")
        if fresh:
            run.say(f"{config.init} has nothing that fits {', '.join(fresh)}, which start afresh.")
        network.load_state_dict(kept, strict=False)
    return network.to(run.device)
