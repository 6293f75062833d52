"""Builds a run's parts from its settings, and hands them to the supervisor."""

import contextlib
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ..actors.actor import Brief
from ..actors.buffers import Pool, SharedArray
from ..config import Config
from ..envs import seeded_globals, try_game
from ..envs.game import Spec
from ..envs.names import family
from ..explore.merits import MeritTable
from ..explore.search import require_searchable
from ..networks.devices import choose_device
from . import checkpoints
from .budget import Budget
from .display import Display
from .fleet import Fleet
from .folder import (
    CHECKPOINTS,
    CONFIG,
    EPISODES,
    SUMMARY,
    existing_folder,
    hold,
    new_folder,
    require_own,
)
from .go_explore import GoExplore
from .learning import Learning
from .machine import keep_freed_memory
from .method import Method, Setup
from .ranks import Ranks
from .records import Records
from .resolve import resolve
from .searching import Searching
from .settings import Settings, build, check, flatten, read_toml
from .sizing import Sizing, size_run
from .supervisor import Supervisor
from .trust import allowed_by, require_allowed

METHODS: dict[str, Callable[[Setup, checkpoints.State], Method]] = {
    **dict.fromkeys(("ppo", "a3c", "rnd", "preferences"), Learning),
    "search": Searching,
    "go-explore": GoExplore,
}
RECORDS = CONFIG, SUMMARY, EPISODES, CHECKPOINTS
SEARCH_RECORDS = "route.json", "search.png", "map.png", "stages.md"
TILES = 8  # games in the window


def run(given: Settings, began: float, stop: threading.Event) -> Path:
    _tune_process()
    with contextlib.ExitStack() as stack:
        ranks = stack.enter_context(contextlib.closing(Ranks()))
        config, spec, folder, state = _agreed_start(given, ranks, stack)
        stack.enter_context(seeded_globals(config.run.seed))
        device = choose_device(config.run.device)
        sizing = size_run(config, spec, device.type != "cpu", ranks.size)
        ranks.form_team(config, device)
        steps = checkpoints.steps_in(state)
        display = stack.enter_context(contextlib.closing(Display()))
        if ranks.leads:
            display.say(_announcement(config, spec, device, folder, steps, ranks.size))
        brief = _brief(config, spec, sizing, display)
        fleet = Fleet(brief, [config.run.seed, steps, ranks.rank], display.say)
        stack.callback(fleet.close)
        budget = Budget(config.run, began - state.get("seconds", 0), lambda: method.steps)
        say = display.say if ranks.leads else lambda _: None
        setup = Setup(config, spec, device, sizing, folder, brief, fleet, budget, ranks, say, stop)
        method: Method = METHODS[config.run.method](setup, state)
        if state and budget.spent() == 1:
            say("The budget is spent. Give a larger --steps or --time to go on.")
        records = Records(setup, method, display, state) if ranks.leads else None
        state.clear()  # a stored archive can be as large as the live one
        Supervisor(setup, method, records).run(stop)
        say(f"Saved in {folder}")
    return folder


def _agreed_start(
    given: Settings, ranks: Ranks, stack: contextlib.ExitStack
) -> tuple[Config, Spec, Path, checkpoints.State]:
    """The leader settles the settings and holds the folder, which the others need never see."""
    if not ranks.leads:
        settings, name, state = ranks.leaders(None)
        require_allowed(settings, allowed_by(given))
        config = build(check(settings))
        return config, try_game(config.game).spec, Path(name), state
    launch = build(given).launch
    again = replace(launch, resume=True)
    if (last := existing_folder(again)) and ranks.restarts(last / CONFIG):
        launch = again
    folder, resumed, state = existing_folder(launch), None, {}
    if folder:
        path = checkpoints.latest(folder / CHECKPOINTS) if launch.resume else None
        resumed, state = checkpoints.load(path) if path else (None, {})
        has_checkpoint = bool(state) or any((folder / CHECKPOINTS).glob("step-*.pt"))
        require_own(folder, RECORDS, launch.resume, has_checkpoint)
    on_file = read_toml(folder / CONFIG) if folder and (folder / CONFIG).exists() else {}
    config, spec = resolve(given, resumed, on_file)
    ranks.check(config)
    size_run(config, spec, False, ranks.size)  # what cannot fit is refused before a folder is made
    if config.run.searches:
        require_searchable(config.game)
        if folder and not on_file:
            require_own(folder, SEARCH_RECORDS, launch.resume, bool(state))
    folder = folder or new_folder(config.game.game)
    stack.enter_context(hold(folder))
    ranks.leaders((flatten(config), str(folder), state))
    return config, spec, folder, state


def _tune_process() -> None:
    keep_freed_memory()
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    sys.setswitchinterval(0.001)  # every actor waits while the predictor waits for the GIL


def _brief(config: Config, spec: Spec, sizing: Sizing, display: Display) -> Brief:
    pool = merits = screens = None
    if config.run.method != "search":
        pool = Pool(spec, sizing.layout)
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
    config: Config, spec: Spec, device: torch.device, folder: Path, steps: int, ranks: int
) -> str:
    game, run = config.game, config.run
    colour = "colour" if game.colour else "gray"
    protocol = [
        f"{len(spec.actions)} {'continuous ' * spec.continuous}actions",
        f"{game.frame_skip} frames a step",
        f"{game.frame_size}x{game.frame_size} {colour}"
        if spec.visual
        else f"{spec.frame[0]} numbers",
        f"{game.frame_stack} stacked",
    ]
    if family(game.game) != "gym":
        protocol += [f"sticky actions {game.sticky:g}", f"no-op starts {game.noops}"]
    lines = [
        f"{game.game}: {', '.join(protocol)}, games cut at {game.max_frames:,} frames",
        f"Method {run.method}, seed {run.seed}" + f", {ranks} ranks" * (ranks > 1),
        f"Resuming {folder} at step {steps:,}" if steps else f"Writing to {folder}",
    ]
    if run.searches:
        lines[1] += f"; searching {config.search.cells} cells without sticky actions"
    if run.method != "search":
        lines[1] += f"; {config.learner.model} network on {device} in {run.precision}"
    return "\n".join(lines)
