"""What a method brings to a run, and what it is given. Most methods start from `ppo.PPO`."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import nn

from ..actors.buffers import Column
from ..actors.handles import ActorHandle
from ..actors.pool import ActorPool
from ..actors.tasks import Role
from ..config import Config, Values
from ..envs.game import Pixels, Spec
from ..learner.objective import Objective
from ..networks.policy import Policy
from ..networks.process_group import ProcessGroup
from ..predictor.weights import Published
from ..rewards.modifiers import Modifier
from ..rewards.streams import RewardStream
from ..system.budget import Budget

State = dict[str, Any]  # tensors, numbers and text


@dataclass(frozen=True)
class Run:
    config: Config
    spec: Spec
    device: torch.device
    folder: Path
    actors: ActorPool
    most_actors: int
    budget: Budget
    group: ProcessGroup
    say: Callable[[str], None]
    stop: threading.Event
    resumed: State  # the checkpoint, until every part has been made; empty in a new run
    read_checkpoint: Callable[[str], State]


class Phase:
    """What the supervisor runs: learning, a search, or one that switches between such phases.

    Every call comes from the supervisor's thread.
    """

    @property
    def steps(self) -> int:
        raise NotImplementedError

    def start(self) -> None: ...

    def pause(self) -> None:
        """Leave the actors free for another phase, until `start`."""

    def stop(self) -> None:
        """End all threads. `state` and `finish` may follow."""

    def handle(self, actor: ActorHandle, event: object) -> None:
        """Take an event from an actor, and ignore those that are meant for others."""

    def tick(self) -> None:
        """Called at least 20 times a second."""

    def news(self) -> State:
        """For the other ranks' `hear`."""
        return {}

    def hear(self, news: State) -> None: ...

    def measure(self, seconds: float) -> dict[str, float]:
        """Curves for TensorBoard, over the `seconds` since the last call."""
        return {}

    def totals(self) -> dict[str, float]:
        """Curves that stand in the summary too, and so must end on the same values."""
        return {}

    def weights(self, version: int) -> Published | None:
        return None

    def status(self) -> str:
        return ""

    def pictures(self) -> list[tuple[str, Pixels]]:
        """Captioned screens for the window, besides the actors' games."""
        return []

    def state(self) -> State:
        """Its entries in a checkpoint."""
        return {}

    def tables(self) -> dict[str, str]:
        """Markdown by name, for the run's folder and for TensorBoard."""
        return {}

    def summary(self) -> State:
        """Its entries in summary.json."""
        return {}

    def finish(self) -> None:
        """Write what is written only at the end."""


class Method(Objective):
    """It is made in the main process, for training and for playing."""

    # Its fields become flags and keys of config.toml. It is made a dataclass, if it is not one.
    Settings: ClassVar[Any] = type("Settings", (), {})
    defaults: ClassVar[Values] = {}  # for any settings; a subclass adds to those it inherits
    fixed: ClassVar[tuple[str, ...]] = ()  # its settings that a resume may not change
    # Settings that name another run's search, with the settings that are then taken from that run.
    borrows: ClassVar[dict[str, tuple[str, ...]]] = {}
    files: ClassVar[tuple[str, ...]] = ()  # that it writes in the run's folder
    charts: ClassVar[dict[str, list[str]]] = {}  # for the dashboard: by title, patterns of curves
    learns = True  # whether it has a network
    finds_player = False  # whether its loss trains the pointer of --player-view
    cuts_games = False  # whether the games that give the run's score can be cut short

    def __init__(self, config: Config, spec: Spec) -> None:
        self.config, self.spec = config, spec
        self.settings: Any = config.section(self.Settings)

    def __init_subclass__(cls) -> None:
        if "__dataclass_fields__" not in vars(cls.Settings):
            dataclass(frozen=True)(cls.Settings)

    @classmethod
    def all_defaults(cls) -> Values:
        each = (vars(base).get("defaults", {}) for base in reversed(cls.__mro__))
        return {name: value for defaults in each for name, value in defaults.items()}

    @classmethod
    def suits(cls, settings: Values) -> bool:
        """Whether `--method auto` should pick it. A "method" is the one that `init` comes from."""
        return False

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        """Defaults that depend on the given settings, or on the kinds in `config.PRESETS`."""
        return {}

    def check(self, ranks: int) -> None:
        """Raise a `UserError` if it cannot train with these settings."""

    def role(self) -> Role:
        """What the actors do. It is pickled for them, so its module should not import torch."""
        return Role()

    def columns(self) -> dict[str, Column]:
        """What its tasks add to each step of an unroll."""
        return {}

    def filmed(self) -> bool:
        """Whether the unrolls should hold the screens of each group's first game."""
        return False

    def streams(self) -> list[RewardStream]:
        return [RewardStream(self.config.learner.gamma)]

    def modifiers(self, run: Run, standard: dict[str, Modifier]) -> dict[str, Modifier]:
        """The reward modifiers, in order and by the names under which they are stored."""
        return standard

    def heads(self, features: int) -> dict[str, nn.Module]:
        """More heads on the network's features. A loss finds their outputs in `outputs.heads`."""
        return {}

    def network(self) -> nn.Module:
        """May be any module from observations to `(logits, values)`, which is used as it is."""
        precision = getattr(torch, self.config.run.precision)
        return Policy(self.spec, self.config.learner, len(self.streams()), precision, self.heads)

    def phase(self, run: Run, learning: Callable[..., Phase]) -> Phase:
        """`learning` makes the actor-learner loop: `at_once=False` if it waits."""
        return learning()

    def describe(self) -> list[str]:
        """For the line with which a run announces itself."""
        return [f"{self.config.learner.model} network"] * self.learns

    def aids(self) -> list[str]:
        """What training uses that a player does not have. Reports of a score name it."""
        return []

    def counts(self) -> dict[str, int]:
        """For the status line and summary.json."""
        return {}

    def finish(self, run: Run, updates: int) -> None:
        """Called once the run is saved. Raise a `UserError` if it has failed."""
