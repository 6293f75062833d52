"""Every setting and its default. A field `frame_size` is `--frame-size` and a TOML key."""

from dataclasses import dataclass, field
from typing import Any, Literal, NewType

Seconds = NewType("Seconds", float)  # also written 90s, 10m or 1h30m
Names = tuple[str, ...]  # a flag that may be repeated


class UserError(Exception):
    """Something that the user can put right. It is shown without a traceback."""


def setting(default: Any, text: str, low: float | None = None, high: float | None = None) -> Any:
    """A field with its line of help and, for a number, its inclusive range."""
    return field(default=default, metadata={"help": text, "low": low, "high": high})


@dataclass(frozen=True)
class GameConfig:
    """The game and how it is seen"""

    game: str = setting("", "Pong, Airstriker-Genesis-v0, CartPole-v1, my_module:MyEnv-v0, ...")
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
    profile: str | None = setting(None, "your own reader of the game's RAM, as module:Class")
    noops: int = setting(0, "wait up to this many frames at the start of a game", 0, 1000)
    max_frames: int = setting(108_000, "frames after which a game is cut", 100, 10**8)


@dataclass(frozen=True)
class RunConfig:
    """The run"""

    method: Literal["auto", "ppo", "a3c", "rnd", "preferences", "search", "go-explore"] = setting(
        "auto", "auto picks go-explore for the games that need it, else ppo"
    )
    steps: int | None = setting(None, "budget in steps, like 2M; 10M with no --time", 1, 10**13)
    time: Seconds | None = setting(None, "budget in time, like 90s, 10m or 1h30m", 1, 10**8)
    seed: int = setting(0, "root of every random stream", 0, 2**31)
    device: Literal["auto", "cpu", "cuda"] = setting("auto", "auto is CUDA if there is one")
    precision: Literal["auto", "float32", "bfloat16"] = setting(
        "auto", "of the network's body; auto times both at start-up"
    )
    log_every: Seconds = setting(5.0, "time between points in TensorBoard", 0.1, 10**5)
    checkpoint_every: Seconds = setting(120.0, "time between checkpoints", 0.1, 10**6)
    keep_checkpoints: int = setting(3, "how many to keep, besides the best", 1, 10**6)
    clip_every: Seconds = setting(300.0, "time between clips of the agent; 0 for none", 0, 10**6)

    @property
    def searches(self) -> bool:
        return self.method in ("search", "go-explore")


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
    glimpse: bool = setting(False, "look again around the player; go-explore teaches it where")
    two_frames: bool = setting(False, "look only at the stack's oldest and newest frame: faster")
    init: str | None = setting(None, "start from the weights in this checkpoint or run")
    unroll: int = setting(32, "steps of one game in an unroll", 2, 1024)
    batch: int = setting(1024, "steps in an update, rounded up to whole groups", 2, 2**20)
    minibatch: int = setting(256, "steps in an optimizer step", 2, 2**16)
    epochs: int = setting(2, "passes over each batch", 1, 100)
    learning_rate: float = setting(1e-3, "Adam's step size", 1e-9, 1)
    decay: float = setting(0.4, "last share of the budget, in which it falls to 0", 0, 1)
    gamma: float = setting(0.99, "discount per step", 0, 1)
    gae_lambda: float = setting(0.95, "1 gives n-step returns, 0 one-step", 0, 1)
    entropy: float = setting(0.004, "weight of the entropy bonus", 0, 10)
    value_weight: float = setting(2.0, "weight of the value loss", 0, 100)
    clip: float = setting(0.2, "how far a probability ratio may move from 1", 0.001, 10)
    max_grad_norm: float = setting(0.5, "gradients are scaled down to this norm", 1e-6, 10**6)
    normalise_advantages: bool = setting(True, "standardise advantages in each batch")
    correction: Literal["clip", "vtrace"] = setting("clip", "how policy lag is corrected")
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
class CuriosityConfig:
    """Curiosity (rnd)"""

    bonus_gamma: float = setting(0.99, "discount per step of the bonus", 0, 0.9999)
    bonus_weight: float = setting(1.0, "weight of the bonus's advantages", 0, 1000)
    game_weight: float = setting(2.0, "weight of the game reward's advantages", 0, 1000)
    warm_up: int = setting(2000, "random steps that start the frames' statistics", 2, 10**5)
    predictor_rate: float = setting(1e-4, "Adam's step size for the predicting network", 1e-9, 1)
    predictor_share: float = setting(0.25, "share of the steps that it learns from", 0.001, 1)


@dataclass(frozen=True)
class PreferenceConfig:
    """Preferences"""

    teacher: Literal["human", "synthetic"] = setting("human", "who compares the clips")
    labels: int = setting(500, "comparisons to ask for in all", 1, 10**5)
    upfront: float = setting(0.2, "share of them to have before learning starts", 0, 1)
    labels_from: str | None = setting(None, "start with the labels of this run or labels.db")
    clip_time: Seconds = setting(1.5, "length of a clip, at most one unroll", 0.1, 60)
    hide_top: float | None = setting(None, "share of the screen kept from the reward model", 0, 1)
    hide_bottom: float | None = setting(None, "the same at the bottom", 0, 1)
    port: int = setting(0, "of the labelling page; 0 for any that is free", 0, 65535)


@dataclass(frozen=True)
class SearchConfig:
    """Search"""

    cells: Literal["auto", "ram", "pixels"] = setting("auto", "auto is ram if there is a profile")
    cell_width: int = setting(11, "columns of a pixel cell", 1, 80)
    cell_height: int = setting(8, "rows of a pixel cell", 1, 80)
    cell_depth: int = setting(8, "gray levels of a pixel cell", 2, 256)
    refit: bool = setting(True, "re-fit pixel cells to the game as the search goes")
    rollout: int = setting(40, "steps without a new cell that end a rollout", 10, 1000)
    hold: float = setting(0.9, "chance of keeping the action for another step", 0, 0.999)
    max_cells: int = setting(1_000_000, "the least promising cells go beyond this", 100, 10**9)
    selection: Literal["frontier", "counts"] = setting("frontier", "how cells are chosen")
    seen_weight: float = setting(0.3, "counts: weight of times seen", 0, 1000)
    seen_power: float = setting(0.5, "counts: power of times seen", 0, 4)
    chosen_weight: float = setting(0.1, "counts: weight of times chosen", 0, 1000)
    chosen_power: float = setting(0.5, "counts: power of times chosen", 0, 4)
    fruitless_weight: float = setting(0.1, "counts: weight of times chosen in vain", 0, 1000)
    fruitless_power: float = setting(0.5, "counts: power of times chosen in vain", 0, 4)


@dataclass(frozen=True)
class RouteConfig:
    """From a route to a policy (go-explore)"""

    from_search: str | None = setting(None, "start from the search in this run or checkpoint")
    search_share: float = setting(0.2, "share of the budget for the first search", 0, 0.9)
    progress_pay: float = setting(0.05, "reward for coming one step nearer the route's end", 0, 10)
    failure_penalty: float = setting(1.2, "charge for failing in a well-learned stage", 0, 100)
    patience: int = setting(80, "steps without progress that end an episode", 5, 10**5)
    episode_steps: int = setting(100, "an episode this long ends with its stage", 1, 10**6)
    drill_steps: int = setting(32, "length of an episode that starts within a stage", 2, 10**6)
    imitation: float = setting(1.0, "weight of imitating the actions that have done best", 0, 100)
    variety: float = setting(0.02, "weight of imitating all actions, to keep them tried", 0, 100)
    trial_games: int = setting(2, "games of each actor that play whole games, for the score", 1, 64)


@dataclass(frozen=True)
class Config:
    """All that `train.py` can be told."""

    game: GameConfig = GameConfig()
    run: RunConfig = RunConfig()
    launch: LaunchConfig = LaunchConfig()
    workers: WorkerConfig = WorkerConfig()
    learner: LearnerConfig = LearnerConfig()
    rewards: RewardConfig = RewardConfig()
    curiosity: CuriosityConfig = CuriosityConfig()
    preferences: PreferenceConfig = PreferenceConfig()
    search: SearchConfig = SearchConfig()
    route: RouteConfig = RouteConfig()


@dataclass(frozen=True)
class PlayConfig:
    """Playing"""

    checkpoint: str = setting("latest", "latest, best, a run folder or a checkpoint file")
    render: bool = setting(False, "show the game; with no display, record it instead")
    record: str | None = setting(None, "write the first game to this .gif or .mp4 file")
    episodes: int | None = setting(None, "games to play: 30, or 1 when shown", 1, 10_000)
    seed: int = setting(0, "seed of the first game and of the sampling", 0, 2**31)
    greedy: bool = setting(False, "take the likeliest action instead of sampling")
    noops: int | None = setting(None, "wait up to this many frames first", 0, 1000)
    max_frames: int | None = setting(None, "frames after which a game is cut", 100, 10**8)
    json: bool = setting(False, "print the scores as JSON")
    export: str | None = setting(None, "write the policy to this .pt2 file and exit")
    overwrite: bool = setting(False, "let --record and --export replace a file that exists")
    route: bool = setting(False, "replay the search's best route instead of the policy")
    policy: Names = setting((), "NAME=CHECKPOINT: one of several policies to switch between")
    script: str | None = setting(None, "a file that says which policy or actions play when")
    allow: Names = setting((), "a module of yours that a checkpoint may import")


# Settings of a game that change what a score means, but not what a policy can play.
PROTOCOL = ("sticky", "noops", "max_frames")
DEFAULT_STEPS = 10_000_000
SCORED_EPISODES = 30
SEARCHED_GAMES: tuple[str, ...] = ("MontezumaRevenge", "Pitfall", "PrivateEye")

# Defaults that differ by device, kind of game, method and so on, the later over the earlier.
# What the user sets overrides them.
PRESETS: dict[str, dict[str, Any]] = {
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
        "group_size": 32,
        "unroll": 16,
        "batch": 1024,
        "minibatch": 256,
        "epochs": 8,
        "gamma": 0.98,
        "gae_lambda": 0.8,
        "entropy": 0.01,
        "value_weight": 0.5,
        "clip_every": 0.0,
        "predictor_rate": 1e-3,
    },
    "continuous vector": {"gamma": 0.95},
    "rnd": {"gamma": 0.999, "entropy": 0.001, "value_weight": 0.5},
    "preferences": {"reward_clip": 0.0, "normalise_rewards": False},
    "synthetic": {"labels": 3000},
    "search": {"checkpoint_every": 300.0},
    "go-explore": {
        "gamma": 0.9,
        "scenes": 48,
        "two_frames": True,
        "group_size": 16,
        "learning_rate": 7e-4,
        "unroll": 16,
        "gae_lambda": 0.8,
        "entropy": 0.0,
        "value_weight": 2.0,
        "reward_clip": 0.0,
        "checkpoint_every": 60.0,
    },
    "go-explore on ram": {"glimpse": True},
    "a3c": {
        "unroll": 8,
        "batch": 256,
        "minibatch": 256,
        "epochs": 1,
        "gae_lambda": 1.0,
        "normalise_advantages": False,
    },
}
