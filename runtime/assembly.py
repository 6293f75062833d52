"""Builds a run's parts from its settings, and hands them to the supervisor."""

import contextlib
import math
import sys
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ..actors.actor import ActorSetup
from ..actors.buffers import SharedArray, UnrollBuffer
from ..actors.pool import ActorPool
from ..config import UserError, Values
from ..envs import seeded_globals
from ..envs.names import family
from ..methods.base import Method, Phase, Run, State
from ..networks.devices import choose_device
from ..system.budget import Budget
from ..system.machine import keep_freed_memory
from .display.status import Display
from .launch import Promising
from .learning import Learning
from .ranks import Ranks
from .records import checkpoints
from .records.folder import CHECKPOINTS, CONFIG, RECORDS, existing_folder, hold, require_own
from .records.recorder import Recorder
from .settings.resolve import load_method, resolve
from .settings.trust import allowed_by
from .settings.user_code import handed_over
from .settings.values import build, flatten, read_toml
from .supervisor import Supervisor
from .workers.sizing import Sizing, size_run

TILES = 8  # games in the window


def run(given: Values, began: float, stop: threading.Event, promising: Promising) -> Path:
    _tune_process()
    with contextlib.ExitStack() as stack:
        ranks = stack.enter_context(contextlib.closing(Ranks()))
        # The leader settles the settings and holds the folder, which the others need never see.
        if ranks.leads:
            method, folder, state = _settle(given, ranks)
        else:
            settings, name, state = ranks.leaders(None)
            method, folder = (
                load_method(build(settings | handed_over(given)), allowed_by(given)),
                Path(name),
            )
        config, steps = method.config, checkpoints.steps_in(state)
        device = choose_device(config.run.device)
        sizing = size_run(method, device.type != "cpu", ranks.size)
        if ranks.leads:
            folder = stack.enter_context(hold(folder, config.game.game))
            ranks.leaders((flatten(config), str(folder), state))
        assert folder
        ranks.form_group(config, device)
        stack.enter_context(seeded_globals(config.run.seed))
        display = stack.enter_context(contextlib.closing(Display()))
        say = display.say if ranks.leads else lambda _: None
        say(_announcement(method, device, ranks.size))
        say(f"Resuming {folder} at step {steps:,}" if steps else f"Writing to {folder}")
        setup = _actor_setup(method, sizing, display)
        actors = ActorPool(setup, [config.run.seed, steps, ranks.rank], display.say)
        stack.callback(actors.close)
        budget = Budget(config.run, began - state.get("seconds", 0), lambda: phase.steps)
        this = Run(
            config, method.spec, device, folder, actors, sizing.most["actors"], budget,
            ranks.group, say, stop, state, lambda name: checkpoints.load(checkpoints.find(name))[1],
        )  # fmt: skip
        phase: Phase = method.phase(this, partial(Learning, this, method, sizing))
        bounds = (state.get("settings", {}).get(name) for name in ("steps", "time"))
        budget.closed = state.get("finished", False) and (*bounds,) == (
            config.run.steps,
            config.run.time,
        )
        if state and budget.spent() == 1:
            say("The budget is spent. Give a larger --steps or --time to go on.")
        recorder = Recorder(this, method, phase, display, promising) if ranks.leads else None
        state.clear()  # a stored archive can be as large as the live one
        Supervisor(this, ranks, phase, recorder).run()
        say(f"Saved in {folder}")
    return folder


def _settle(given: Values, ranks: Ranks) -> tuple[Method, Path | None, State]:
    """The method, the folder if the launch points to one, and the checkpoint to resume from."""
    launch = build(given).launch
    again = replace(launch, resume=True)
    if (last := existing_folder(again)) and ranks.restarts(last / CONFIG):
        launch = again
    stored, state, on_file = None, State(), Values()
    if folder := existing_folder(launch):
        if path := launch.resume and checkpoints.latest(folder / CHECKPOINTS):
            config, state = checkpoints.load(path)
            stored = flatten(config)
        require_own(folder, RECORDS, launch.resume, bool(state))
        on_file = read_toml(folder / CONFIG) if (folder / CONFIG).exists() else {}
    method = resolve(given, stored, on_file)
    if ranks.size > 1 and method.config.workers.single_process:
        raise UserError("single_process is for one rank.")
    method.check(ranks.size)
    if folder and not on_file:
        require_own(folder, method.files, launch.resume, bool(state))
    return method, folder, state


def _tune_process() -> None:
    keep_freed_memory()
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    sys.setswitchinterval(0.001)  # every actor waits while the predictor waits for the GIL


def _actor_setup(method: Method, sizing: Sizing, display: Display) -> ActorSetup:
    config, screens = method.config, None
    if config.launch.render:
        from .display.window import has_display

        if has_display():
            actors = min(TILES, sizing.most["actors"])
            screens = SharedArray((actors, TILES // actors, *method.spec.screen, 3), np.uint8)
        else:
            display.say("There is no display to render on. The run's clips/ will show the agent.")
    buffer = UnrollBuffer(method.spec, sizing.layout) if method.learns else None
    return ActorSetup(config.game, config.workers, method.role(), buffer, screens)


def _announcement(method: Method, device: torch.device, ranks: int) -> str:
    spec, game, run = method.spec, method.config.game, method.config.run
    picture, seen = spec.frame if spec.visual else spec.picture, []
    if picture:
        colour = {1: "gray", 3: "colour"}.get(picture[0], f"in {picture[0]} channels")
        seen.append(f"{game.frame_size}x{game.frame_size} {colour}")
    if not spec.visual:
        seen.append(f"{spec.frame[0] - math.prod(picture or [0])} numbers")
    actions = "x".join(map(str, spec.parts or [len(spec.actions)]))
    protocol = [f"{actions} {'continuous ' * spec.continuous}actions"]
    protocol += [f"{game.frame_skip} frames a step", *seen, f"{game.frame_stack} stacked"]
    if family(game.game) != "gym":
        protocol += [f"sticky actions {game.sticky:g}", f"no-op starts {game.noops}"]
    protocol.append(f"games cut at {game.max_frames:,} frames")
    parts = [f"Method {run.method}, seed {run.seed}" + f", {ranks} ranks" * (ranks > 1)]
    parts += method.describe() + [f"on {device} in {run.precision}"] * method.learns
    return f"{game.game}: {', '.join(protocol)}\n{', '.join(parts)}"
