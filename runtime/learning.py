"""The actor-learner loop put together: actors, predictors, trainers and their adjuster."""

import statistics
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ..actors.actor import GROUPS, Play, Playing
from ..actors.exchange import Exchange
from ..config import UserError
from ..envs.game import Pixels
from ..learner.learner import Learner
from ..learner.trainer import Trainer
from ..networks.policy import Policy
from ..predictor.inference import Inference
from ..predictor.predictor import Predictor
from ..predictor.weights import Published
from ..rewards.streams import streams_of
from . import checkpoints
from .adjuster import Adjuster, Workers
from .crew import Crew, InlineCrew, Worker
from .fleet import Fleet, Joined
from .links import Link
from .method import Setup
from .metrics import Meter
from .rewarding import make_chain

STUCK = 10.0  # seconds. torchrun kills a rank 30 seconds after asking it to stop
CHARTS = {
    "Entropy": ["losses/entropy"],
    "Explained variance": ["learner/explained_variance"],
    "Workers": ["workers/.*"],
    "Queue waits (ms)": ["waits/.*"],
    "Policy lag (updates)": ["learner/lag"],
}
LABEL_CHARTS = {
    "Labels": ["preferences/labels"],
    "Reward model's accuracy": ["preferences/held_out_accuracy"],
}


class Players:
    """The actors that play: the first `count` of the fleet. The others are parked."""

    def __init__(self, fleet: Fleet, exchange: Exchange) -> None:
        self.count = 0
        self._fleet, self._exchange = fleet, exchange
        self._playing: dict[int, Link] = {}

    def resize(self, count: int) -> None:
        self.count = count
        self._fleet.grow(count)
        for link in self._fleet.links:
            self._assign(link)

    def _assign(self, link: Link) -> None:
        self._exchange.park(link.line, link.index >= self.count)
        if link.index < self.count:
            link.send(Play())

    def handle(self, link: Link, event: object) -> None:
        if isinstance(event, Joined):
            self._assign(link)
            self._exchange.connect(link.line)
        elif isinstance(event, Playing):
            self._playing[link.index] = link

    def ready(self) -> bool:
        wanted = self._fleet.links[: self.count]
        return all(self._playing.get(link.index) is link for link in wanted)


class Learning:
    def __init__(self, setup: Setup, state: dict[str, Any]) -> None:
        config, sizing, pool = setup.config, setup.sizing, setup.brief.pool
        assert pool
        self._meter, self._budget = Meter(), setup.budget
        self._exchange = exchange = Exchange(pool.slots, pool.steps)
        self._players = Players(setup.fleet, exchange)
        if not config.run.searches:  # the actors load their games while torch prepares the learner
            self._players.resize(sizing.start["actors"])
        self._learner = learner = _make_learner(setup, state.get("learner"))
        self._rewards = make_chain(setup, state.get("rewards", {}))
        # With NCCL, a trainer whose peer has died waits on the GPU until it is killed. So a rank
        # of several saves a copy from after its last update, and never waits for a trainer's lock.
        self._settled: dict[str, Any] | None = None
        self._shared = setup.ranks.size > 1
        self._settle()
        record, progress = self._meter.record, setup.budget.spent
        largest = GROUPS * sizing.most["actors"] * pool.games
        predictors: list[Worker] = [
            Predictor(
                exchange,
                pool,
                Inference(learner.policy, learner.weights, pool.spec, largest),
                record,
            )
            for _ in range(sizing.most["predictors"])
        ]
        trainers: list[Worker] = [
            Trainer(
                exchange,
                pool,
                learner,
                self._rewards,
                config.learner,
                progress,
                record,
                self._settle,
            )
            for _ in range(sizing.most["trainers"])
        ]
        crew = InlineCrew if config.workers.single_process else Crew
        self._crews = {
            "predictors": crew("predictor", predictors, 1),
            "trainers": crew("trainer", trainers, sizing.torch_threads),
        }
        self._workers: dict[str, Workers] = {"actors": self._players, **self._crews}
        free = {k: n for k, n in sizing.most.items() if not getattr(config.workers, k)}
        self._adjuster = Adjuster(
            self._workers,
            sizing.start,
            free if config.workers.adjust else {},
            config.workers.trial_time,
            setup.say,
        )

    @property
    def steps(self) -> int:
        return self._learner.steps

    def start(self) -> None:
        self._adjuster.resume()

    def pause(self) -> None:
        """The actors finish their unrolls and are then free for other work."""
        self._players.resize(0)

    def handle(self, link: Link, event: object) -> None:
        self._players.handle(link, event)

    def tick(self) -> None:
        for crew in self._crews.values():
            crew.attend()
        if self._players.count and self._players.ready():
            self._adjuster.observe(*self._learner.last_update)
        else:
            self._adjuster.restart_trial()

    def news(self) -> dict[str, Any]:
        return {}

    def hear(self, rank: int, news: dict[str, Any]) -> None:
        pass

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
        counts = {kind: workers.count for kind, workers in self._workers.items()} | self._labels()
        return ", ".join(f"{name} {count:,}" for name, count in counts.items())

    def _labels(self) -> dict[str, int]:
        labels = self._rewards.curves().get("preferences/labels")
        return {} if labels is None else {"labels": int(labels)}

    def pictures(self) -> list[tuple[str, Pixels]]:
        return []

    def stop(self) -> None:
        for crew in self._crews.values():
            crew.close(STUCK if self._shared else None)
        self._rewards.close()

    def _settle(self) -> None:
        if self._shared:
            self._settled = tree_map_only(torch.Tensor, torch.Tensor.cpu, self._state_now())

    def _state_now(self) -> dict[str, Any]:
        return {"learner": self._learner.state(), "rewards": self._rewards.state()}

    def state(self) -> dict[str, Any]:
        return self._settled or self._state_now()

    def weights(self, version: int) -> Published | None:
        return self._learner.weights.of_version(version)

    def totals(self) -> dict[str, float]:
        return {}

    def charts(self) -> dict[str, list[str]]:
        return CHARTS | (LABEL_CHARTS if self._labels() else {})

    def tables(self) -> dict[str, str]:
        return {}

    def summary(self) -> dict[str, Any]:
        return {"workers": self._adjuster.kept, **self._labels()}

    def finish(self) -> None:
        if self._labels() and not self._learner.version and self._budget.spent() == 1:
            raise UserError(
                f"The budget ended with {self._labels()['labels']} usable labels, before the "
                "policy had learned anything. --resume with a larger budget goes on."
            )


def _make_learner(setup: Setup, state: dict[str, Any] | None) -> Learner:
    config = setup.config
    torch.manual_seed(config.run.seed)
    streams, seed = streams_of(config), config.run.seed
    policy = Policy(setup.spec, config.learner, len(streams), getattr(torch, config.run.precision))
    if config.learner.init and not state:
        _start_from(policy, config.learner.init, setup.say)
    policy.to(setup.device)
    return Learner(policy, setup.spec, config.learner, streams, setup.ranks.team, seed, state)


def _start_from(policy: Policy, name: str, say: Callable[[str], None]) -> None:
    _, stored = checkpoints.load(checkpoints.find(name))
    weights = checkpoints.policy_weights(stored)
    if weights["head.bias"].shape != policy.head.bias.shape:
        say(f"{name} has another set of actions or values, so the last layer starts afresh.")
        last = ("head.", "glimpse.head.", "log_deviation")
        weights |= {k: v for k, v in policy.state_dict().items() if k.startswith(last)}
    try:
        policy.load_state_dict(weights)
    except RuntimeError:
        raise UserError(f"init: {name} has another model, frame size, stack or colour.") from None
