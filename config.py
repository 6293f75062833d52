"""The engine's settings. A field `frame_size` is `--frame-size` and a TOML key."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, NewType

Seconds = NewType("Seconds", float)  # also written 90s, 10m or 1h30m
Names = tuple[str, ...]  # a flag that may be repeated
Values = dict[str, Any]  # settings by name
Keywords = NewType("Keywords", Values)  # a table, also written as size=5 slippery=false


class UserError(Exception):
    """Something that the user can put right. It is shown without a traceback."""


def setting(default: Any, text: str, low: float | None = None, high: float | None = None) -> Any:
    """A field with its line of help and, for a number, its inclusive range."""
    return field(default=default, metadata={"help": text, "low": low, "high": high})


@dataclass(frozen=True)
class GameConfig:
    """The game and how it is seen"""

    game: str = setting("", "Pong, Airstriker-Genesis-v0, CartPole-v1, my_module:MyEnv-v0, ...")
    env_kwargs: Keywords | None = setting(None, "arguments for a Gymnasium environment")
    wrapper: Names = setting((), "a Gymnasium wrapper, as module:Class or module:Class(size=5)")
    frame_size: int = setting(84, "side of an observation in pixels, a multiple of 4", 36, 160)
    frame_stack: int = setting(4, "observations that the policy sees at once", 1, 16)
    frame_skip: int = setting(4, "frames per step; the last two are max-pooled", 1, 60)
    colour: bool = setting(False, "observe in RGB instead of gray")
    flatten: bool = setting(False, "take a Gymnasium observation as a vector, even a picture")
    sticky: float = setting(0.25, "chance per frame that the previous action repeats", 0, 0.99)
    full_actions: bool = setting(False, "use all 18 actions instead of the game's minimal set")
    mode: int | None = setting(None, "the cartridge's game mode", 0, 255)
    difficulty: int | None = setting(None, "the console's difficulty switches", 0, 3)
    buttons: str | None = setting(None, "a console game's actions, like NOOP,LEFT,RIGHT,RIGHT+B")
    profile: str | None = setting(
        None, "your own reader of the game's RAM, as module:Class, or none"
    )
    cell_function: str | None = setting(
        None, "for searching your environment: module:function, from an observation to its cell"
    )
    noops: int = setting(0, "wait up to this many frames at the start of a game", 0, 1000)
    max_frames: int = setting(108_000, "frames after which a game is cut", 100, 10**8)


@dataclass(frozen=True)
class RunConfig:
    """The run"""

    method: str = setting("auto", "a built-in method, or your own as file.py:Class")
    steps: int | None = setting(None, "budget in steps, like 2M; 10M with no --time", 1, 10**13)
    time: Seconds | None = setting(None, "budget in time, like 90s, 10m or 1h30m", 1, 10**8)
    seed: int = setting(0, "root of every random stream", 0, 2**31)
    device: Literal["auto", "cpu", "cuda"] = setting("auto", "auto is CUDA if there is one")
    precision: Literal["auto", "float32", "bfloat16"] = setting(
        "auto", "of the network's body; auto times both at start-up"
    )
    evaluations: int = setting(
        1, "times that the policy is scored; the last is at the end", 0, 1000
    )
    eval_games: int = setting(10, "whole games in each of them, if time allows", 1, 100)
    tag: Names = setting((), "a word to find the run by")
    track: Literal["none", "wandb"] = setting("none", "mirror the curves to Weights & Biases")
    log_every: Seconds = setting(5.0, "time between points in TensorBoard", 0.1, 10**5)
    checkpoint_every: Seconds = setting(120.0, "time between checkpoints", 0.1, 10**6)
    keep_checkpoints: int = setting(3, "how many to keep, besides the best", 1, 10**6)
    clip_every: Seconds = setting(300.0, "time between clips of the agent; 0 for none", 0, 10**6)


@dataclass(frozen=True)
class LaunchConfig:
    """This launch (not kept in the run's config.toml)"""

    run_dir: str | None = setting(None, "the run's folder; runs/<game>-<time> if not given")
    resume: bool = setting(False, "continue the run in --run-dir, or the newest run")
    config: str | None = setting(None, "a TOML file of settings; flags override it")
    render: bool = setting(False, "show live games in a window")
    allow: Names = setting((), "a module of yours that a checkpoint may import")


@dataclass(frozen=True)
class WorkerConfig:
    """Workers"""

    actors: int | None = setting(None, "fix the number of actor processes", 1, 1024)
    predictors: int | None = setting(None, "fix the number of predictor threads", 1, 16)
    trainers: int | None = setting(None, "fix the number of trainer threads", 1, 16)
    start_actors: int | None = setting(None, "actors that the adjuster starts from", 1, 1024)
    adjust: bool = setting(True, "tune the worker counts that are not fixed")
    trial_time: Seconds = setting(4.0, "length of one measurement by the adjuster", 0.1, 3600)
    group_size: int = setting(8, "games in each of an actor's two groups", 1, 1024)
    threads: int | None = setting(None, "torch threads per update on a CPU", 1, 256)
    pin: bool = setting(True, "pin each actor to a core")
    frozen_after: Seconds = setting(60.0, "silence after which an actor is replaced", 2, 10**5)
    single_process: bool = setting(False, "run every part in turn: repeatable and debuggable")


@dataclass(frozen=True)
class LearnerConfig:
    """Learning"""

    model: str = setting("small", "the network: small, nature, impala or your module:Class")
    memory: Literal["none", "gru", "lstm"] = setting("none", "a recurrent layer in the network")
    glimpse: bool = setting(False, "attend to a window of the screen, if the method teaches where")
    player_view: bool = setting(False, "for replay: find the player, and also look from there")
    two_frames: bool = setting(False, "look only at the stack's oldest and newest frame: faster")
    separate_critic: bool = setting(False, "for vectors: PPO's values have layers of their own")
    first_deviation: float = setting(0.7, "of continuous actions, which span -1 to 1", 1e-3, 10)
    init: str | None = setting(None, "start from the weights in this checkpoint or run")
    unroll: int = setting(32, "steps of one game in an unroll", 2, 1024)
    batch: int = setting(1024, "steps in an update, rounded up to whole groups", 2, 2**20)
    minibatch: int = setting(256, "steps in an optimizer step", 2, 2**16)
    epochs: int = setting(2, "passes over each batch", 1, 100)
    optimizer: Literal["adam", "soap"] = setting("adam", "soap learns more from each step")
    learning_rate: float = setting(1e-3, "the optimizer's step size", 1e-9, 1)
    decay: float = setting(0.4, "last share of the budget, in which it falls to 0", 0, 1)
    gamma: float = setting(0.99, "discount per step", 0, 1)
    max_grad_norm: float = setting(0.5, "gradients are scaled down to this norm", 1e-6, 10**6)
    scenes: int = setting(1, "most backgrounds to learn and subtract from the input", 1, 1024)
    pixel_floor: float = setting(16.0, "least deviation that a pixel is divided by", 1, 255)
    temperature: float = setting(0.5, "logits are divided by this in play", 0.01, 100)


@dataclass(frozen=True)
class RewardConfig:
    """Training rewards (none changes the reported score)"""

    reward: Names = setting((), "your own reward modifier, as module:Class")
    reward_clip: float = setting(1.0, "clip each reward to this size; 0 for no clip", 0, 10**9)
    reward_scale: float = setting(1.0, "multiply rewards by this, after the clip", 1e-9, 10**6)
    normalise_rewards: bool = setting(False, "divide rewards by the deviation of their returns")
    life_penalty: float = setting(0.0, "subtract this when a life is lost", 0, 10**6)
    end_on_life_loss: bool = setting(False, "a lost life ends the training episode")


@dataclass(frozen=True)
class Config:
    """All that `train.py` can be told."""

    game: GameConfig = GameConfig()
    run: RunConfig = RunConfig()
    launch: LaunchConfig = LaunchConfig()
    workers: WorkerConfig = WorkerConfig()
    learner: LearnerConfig = LearnerConfig()
    rewards: RewardConfig = RewardConfig()
    method: Values = field(default_factory=dict)  # the settings that the method adds

    def section[T](self, kind: type[T]) -> T:
        """Some of the method's settings, as the dataclass that declares them."""
        return section(kind, self.method)


def section(kind: Any, values: Values) -> Any:
    return kind(**{f.name: values[f.name] for f in fields(kind) if f.name in values})


@dataclass(frozen=True)
class PlayConfig:
    """Playing"""

    checkpoint: str = setting("latest", "latest, best, a run folder, a file or hf://owner/name")
    render: bool = setting(False, "show the game; with no display, record it instead")
    record: str | None = setting(None, "write the first game to this .gif or .mp4 file")
    episodes: int | None = setting(None, "games to play: 30, or 1 when shown", 1, 10_000)
    seed: int = setting(0, "seed of the first game and of the sampling", 0, 2**31)
    greedy: bool = setting(False, "take the likeliest action instead of sampling")
    temperature: float | None = setting(None, "divide logits by this, not by the run's", 0.01, 100)
    noops: int | None = setting(None, "wait up to this many frames first", 0, 1000)
    max_frames: int | None = setting(None, "frames after which a game is cut", 100, 10**8)
    json: bool = setting(False, "print the scores as JSON")
    export: str | None = setting(None, "write the policy to this .pt2 or .onnx file and exit")
    dataset: str | None = setting(None, "write the games as this Minari dataset, like pong/mine-v0")
    overwrite: bool = setting(False, "let an output replace a file that exists")
    route: bool = setting(False, "replay the search's best route instead of the policy")
    game: str | None = setting(None, "play this game yourself, by keyboard, and save the route")
    save_route: str | None = setting(None, "where to; with no --game, play the checkpoint's game")
    policy: Names = setting((), "NAME=CHECKPOINT: one of several policies to switch between")
    script: str | None = setting(None, "a file that says which policy or actions play when")
    allow: Names = setting((), "a module of yours that a checkpoint may import")


@dataclass(frozen=True)
class CompareConfig:
    """Comparing"""

    plot: str | None = setting(None, "the .png, .pdf or .svg to draw; comparison.png if not given")
    profiles: str | None = setting(None, "draw only the intervals and the profiles in this one too")
    table: Names = setting((), "write the tables to this .md, .csv or .tex file")
    baseline: str | None = setting(None, "part of the name of the row that the others are held to")
    tag: Names = setting((), "compare only the runs with this tag")
    overwrite: bool = setting(False, "let an output replace a file that exists")


@dataclass(frozen=True)
class PushConfig:
    """Sharing"""

    checkpoint: str = setting("latest", "latest, best, a run folder or a checkpoint file")
    repo: str | None = setting(None, "the Hub's repository, as owner/name; with none, no upload")
    private: bool = setting(False, "make a new repository private")
    folder: str | None = setting(None, "where to write what is shared; a new folder if not given")
    episodes: int = setting(30, "games to score it on", 1, 10_000)
    overwrite: bool = setting(False, "replace the files of that folder or repository")
    allow: Names = setting((), "a module of yours that a checkpoint may import")


@dataclass(frozen=True)
class SweepConfig:
    """The sweep itself"""

    config: str | None = setting(None, "a TOML file of settings and lists; flags override it")
    sweep_dir: str | None = setting(
        None, "the sweep's folder; named after its settings if not given"
    )
    cores: int | None = setting(
        None, "cores for each run; 1 unless there are cores to spare", 1, 1024
    )
    trials: int = setting(20, "with ranges: how many settings Optuna tries", 1, 10**5)
    index: int | None = setting(None, "run only this task, counted from 0", 0, 10**9)
    list: bool = setting(False, "list the tasks and exit")


# Settings that routes and saved states depend on.
RULES = (
    "game", "env_kwargs", "wrapper", "frame_skip", "full_actions", "mode", "difficulty", "buttons"
)  # fmt: skip
# Settings of a game that change what a score means, but not what a policy can play.
PROTOCOL = ("sticky", "noops", "max_frames")
SCORED_EPISODES = 30

# Defaults that differ by device and kind of game, the later over the earlier.
# The method's defaults override them, and what the user sets overrides those.
PRESETS: dict[str, Values] = {
    "cuda": {
        "model": "nature",
        "batch": 6144,
        "minibatch": 512,
        "epochs": 3,
        "learning_rate": 6e-4,
        "group_size": 16,
    },
    "gym": {"frame_skip": 1, "sticky": 0.0, "reward_clip": 0.0, "normalise_rewards": True},
    "vector": {
        "model": "small",
        "frame_stack": 1,
        "group_size": 16,
        "unroll": 64,
        "batch": 2048,
        "minibatch": 512,
        "epochs": 8,
        "optimizer": "soap",
        "learning_rate": 2e-3,
        "gamma": 0.995,
        "clip_every": 0.0,
    },
}
