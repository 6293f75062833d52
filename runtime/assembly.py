"""Builds a run's parts from its settings, and hands them to the supervisor."""

import contextlib
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from ..actors.actor import Brief
from ..actors.buffers import Pool, SharedArray
from ..config import Config
from ..envs import make_game
from ..envs.game import Spec
from ..explore.merits import MeritTable
from ..explore.search import require_searchable
from . import checkpoints
from .budget import Budget
from .display import Display
from .fleet import Fleet
from .folder import CONFIG, existing_folder, hold, new_folder, write_text
from .go_explore import GoExplore
from .learning import Learning
from .machine import keep_freed_memory
from .method import Method, Setup
from .metrics import Board
from .resolve import resolve
from .searching import Searching
from .settings import Settings, build, read_toml, to_toml
from .sizing import Sizing, size_run
from .supervisor import Supervisor

METHODS: dict[str, Callable[[Setup, checkpoints.State], Method]] = {
    "ppo": Learning,
    "a3c": Learning,
    "search": Searching,
    "go-explore": GoExplore,
}
TILES = 8  # games in the window


def run(given: Settings, began: float, stop: threading.Event) -> Path:
    launch = build(given).launch
    folder = existing_folder(launch)
    resumed, state = _resume_point(folder) if folder and launch.resume else (None, {})
    config, device = resolve(given, resumed)
    spec = make_game(config.game, 0).spec
    sizing = size_run(config, spec, on_gpu=device.type != "cpu")
    if config.run.searches:
        require_searchable(config.game)
    folder = folder or new_folder(config.game.game)
    steps = checkpoints.steps_in(state)
    _tune_process()
    with contextlib.ExitStack() as stack:
        stack.enter_context(hold(folder, launch.resume))
        write_text(folder / CONFIG, to_toml(config))
        display = stack.enter_context(contextlib.closing(Display()))
        display.say(_announcement(config, spec, device, folder, steps))
        brief = _brief(config, spec, sizing, display)
        fleet = Fleet(brief, [config.run.seed, steps], display.say)
        stack.callback(fleet.close)
        board = stack.enter_context(contextlib.closing(Board(folder, to_toml(config), steps)))
        budget = Budget(config.run, began - state.get("seconds", 0), lambda: method.steps)
        setup = Setup(
            config, spec, device, sizing, folder, brief, fleet, budget, board, display.say
        )
        method: Method = METHODS[config.run.method](setup, state)
        if state and budget.spent() == 1:
            display.say("The budget is spent. Give a larger --steps or --time to go on.")
        supervisor = Supervisor(setup, method, display, state)
        state.clear()  # a stored archive can be as large as the live one
        supervisor.run(stop)
        display.say(f"Saved in {folder}")
    return folder


def _resume_point(folder: Path) -> tuple[Config | None, checkpoints.State]:
    if path := checkpoints.latest(folder):
        return checkpoints.load(path)
    return build(read_toml(folder / CONFIG)) if (folder / CONFIG).exists() else None, {}


def _tune_process() -> None:
    keep_freed_memory()
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    sys.setswitchinterval(0.001)  # every actor waits while the predictor waits for the GIL


def _brief(config: Config, spec: Spec, sizing: Sizing, display: Display) -> Brief:
    pool = merits = screens = None
    if config.run.method != "search":
        pool = Pool(spec, sizing.slots, config.learner.unroll, config.workers.group_size)
    if config.run.searches:
        merits = MeritTable()
    if config.launch.render:
        from .window import has_display

        if has_display():
            actors = min(TILES, sizing.most["actors"])
            screens = SharedArray((actors, TILES // actors, *spec.screen, 3), np.uint8)
        else:
            display.say("There is no display to render on. The run's clips/ will show the agent.")
    return Brief(config, pool, merits, screens)


def _announcement(
    config: Config, spec: Spec, device: torch.device, folder: Path, steps: int
) -> str:
    game, run = config.game, config.run
    lines = [
        f"{game.game}: {len(spec.actions)} actions, {game.frame_skip} frames a step, "
        f"{game.frame_size}x{game.frame_size} {'colour' if game.colour else 'gray'}, "
        f"{game.frame_stack} stacked, sticky actions {game.sticky:g}, no-op starts {game.noops}, "
        f"games cut at {game.max_frames:,} frames",
        f"Method {run.method}, seed {run.seed}",
        f"Resuming {folder} at step {steps:,}" if steps else f"Writing to {folder}",
    ]
    if run.searches:
        lines[1] += f"; searching {config.search.cells} cells without sticky actions"
    if run.method != "search":
        lines[1] += f"; {config.learner.model} network on {device} in {run.precision}"
    return "\n".join(lines)
