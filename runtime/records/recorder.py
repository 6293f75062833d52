"""All that a run writes: checkpoints, curves, clips, its summary and its status."""

import json
import platform
import statistics
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from typing import Any

import torch

from ... import __version__
from ...actors.actor import Clip, Film
from ...actors.tasks import Episode
from ...config import Values
from ...envs.profiles import profile_for
from ...methods.base import Method, Phase, Run, State
from ...system.budget import Timer
from ...system.files import write_text
from ...system.machine import Usage, processor_name, usable_cores
from ...system.text import clock, short
from ..display.status import Display
from ..evaluation import Evaluator
from ..launch import Promising
from ..settings.code_digest import code_digest
from ..settings.values import flatten, settings_in, to_toml, write_toml
from .best import Best
from .checkpoints import Checkpoints, steps_in
from .episodes import EpisodeLog, Row
from .folder import CONFIG, EPISODES, SUMMARY
from .metrics import Board, Meter
from .mirror import Mirror
from .origin import this_launch

CLIP_STEPS = 300
DRAW_EVERY = 0.05  # seconds
CHARTS = {
    "Score": ["game/score$", "evaluation/score"],
    "Steps per second": ["speed/steps_per_second"],
}
ROOMS = {"Rooms": [".*/rooms"]}
LEARNING_CHARTS = {
    "Workers": ["workers/.*"],
    "Queue waits (ms)": ["waits/.*"],
    "Policy lag (updates)": ["learner/lag"],
}


class Recorder:
    def __init__(
        self, run: Run, method: Method, phase: Phase, display: Display, promising: Promising
    ) -> None:
        self._promising, self._finished = promising, run.budget.closed
        self._mirror = None
        if run.config.run.track == "wandb":
            self._mirror = Mirror(run.folder, run.config, run.resumed.get("mirror"))
        self._run, self._phase, self._display, self._cut = run, phase, display, method.cuts_games
        self._aids = method.aids()
        self._budget, periods, state = run.budget, run.config.run, run.resumed
        self._episodes = EpisodeLog(run.folder / EPISODES, state, run.say)
        write_toml(run.folder / CONFIG, run.config)
        charts = CHARTS | (ROOMS if profile_for(run.config.game) else {}) | method.charts
        charts |= LEARNING_CHARTS if method.learns else {}
        self._board = Board(
            run.folder, to_toml(flatten(run.config)), charts, steps_in(state), self._mirror
        )
        self._checkpoints = Checkpoints(run.folder, run.config)
        self._best = Best(self._checkpoints)
        self._evaluator = Evaluator(run, method, phase, self._best)
        self._launches = [*state.get("launches", []), this_launch(steps_in(state))]
        self._code = code_digest(settings_in(run.config))
        self._changes = _changes(state, flatten(run.config) | {"code": self._code})
        self._speed = Speedometer(phase.steps, *state.get("timed", (0, 0.0)))
        self._games, self._usage = Meter(), Usage()
        self._logged = time.monotonic(), phase.steps
        self._recent_speed = 0.0
        self._background = ThreadPoolExecutor(1)
        self._clip: Future[None] | None = None
        self._chores: list[tuple[Timer, Callable[[], None]]] = [
            (Timer(periods.log_every), self._log),
            (Timer(0.5 if display.live else periods.log_every), self._show_status),
            (Timer(periods.checkpoint_every), self._save),
            (Timer(periods.clip_every, first=30), self._film),
        ]
        if screens := run.actors.setup.screens:
            from ..display.window import Window  # only runs that render load pygame

            window = Window(f"Joyride: {run.config.game.game}")
            draw = partial(window.show_games, screens.view(), phase.pictures)
            self._chores.append((Timer(DRAW_EVERY), draw))

    def tick(self) -> None:
        self._speed.observe(self._phase.steps)
        for timer, chore in self._chores:
            if timer.due():
                chore()
        if self._evaluator.tick():
            self._report(self._evaluator.results[-1])
            self._save()
            if not self._promising(self._evaluator.results):
                self._run.stop.set()

    def add_episode(self, actor: int, episode: Episode, version: int) -> None:
        steps = self._phase.steps
        self._episodes.add(Row(self._budget.seconds(), steps, actor, *episode))
        self._best.add(episode.score, self._phase.weights(version), steps)
        self._evaluator.note_game(episode.length)
        self._games.record({f"game/{k}": v for k, v in episode._asdict().items() if v is not None})

    def add_clip(self, clip: Clip) -> None:
        rate, steps = self._run.spec.rate, self._phase.steps
        self._clip = self._background.submit(self._board.clip, clip.screens, rate, steps)

    def close(self, completed: bool) -> None:
        """Write the last of everything. The method has stopped, or `completed` its budget."""
        try:
            self._evaluator.close()
            state = self._phase.state()  # which can still find that a search's route is better
            try:
                self._log()
                self._board.scalars(self._phase.totals(), self._phase.steps)
                self._show_status()
                if completed and not self._finished:
                    state = self._conclude(state)
            finally:
                self._save(state)
            self._phase.finish()
        finally:
            self._background.shutdown()
            self._episodes.close()
            self._board.close()

    def _conclude(self, state: State) -> State:
        before = len(self._evaluator.results)
        state = self._evaluator.conclude(state | self._own_state())
        self._finished = not self._run.stop.is_set()
        for result in self._evaluator.results[before:]:
            self._report(result)
        return state

    def _report(self, result: Values) -> None:
        self._board.scalars({"evaluation/score": result["mean"]}, result["steps"])
        cut = f", of which the time budget cut {result['cut']}" * bool(result["cut"])
        games = f"{len(result['scores'])} games{cut}"
        self._run.say(f"Evaluation at step {result['steps']:,}: {result['mean']:,.2f} over {games}")

    def _film(self) -> None:
        if self._clip:
            self._clip.result()  # raises what writing the last one raised
        self._run.actors.handles[0].send(Film(CLIP_STEPS))

    def _log(self) -> None:
        (then, before), now, steps = self._logged, time.monotonic(), self._phase.steps
        if steps == before:
            return
        self._logged, self._recent_speed = (now, steps), (steps - before) / (now - then)
        curves = {name: statistics.fmean(values) for name, values in self._games.drain().items()}
        curves |= self._phase.measure(now - then) | self._phase.totals()
        curves |= self._usage.read([actor.pid for actor in self._run.actors.handles if actor.pid])
        self._board.scalars(curves | {"speed/steps_per_second": self._recent_speed}, steps)

    def _show_status(self) -> None:
        speed, score = self._recent_speed or self._speed.rate(), self._episodes.score()
        line = (
            f"{clock(self._budget.seconds())}, {clock(self._budget.seconds_left(speed))} left | "
            f"{short(self._phase.steps)} steps, {speed:,.0f}/s"
        )
        if score is not None:
            line += f" | score {score:,.1f} after {self._episodes.count:,} games"
        self._display.status(self._budget.spent(), [line, self._phase.status()])

    def _own_state(self) -> State:
        return {
            **self._evaluator.state(),
            "finished": self._finished,
            "launches": self._launches,
            "mirror": self._mirror.name if self._mirror else None,
            "seconds": self._budget.seconds(),
            "timed": (self._speed.steps, self._speed.seconds),
            "episodes": self._episodes.state(),
            "code": self._code,
            "changes": self._changes,
        }

    def _save(self, state: State | None = None) -> None:
        state = (state or self._phase.state()) | self._own_state()
        self._checkpoints.save(state, steps_in(state))
        self._best.save(state)
        for name, table in self._phase.tables().items():
            write_text(self._run.folder / f"{name}.md", table)
            self._board.text(name, table, self._phase.steps)
        summary = self._summary()
        write_text(self._run.folder / SUMMARY, json.dumps(summary, indent=2, allow_nan=False))
        if self._mirror:
            self._mirror.summary(summary)

    def _summary(self) -> dict[str, Any]:
        on_cuda = self._run.device.type == "cuda"
        return {
            "game": self._run.config.game.game,
            "method": self._run.config.run.method,
            "steps": self._phase.steps,
            "seconds": round(self._budget.seconds(), 2),
            "steps_per_second": round(self._speed.rate(), 1),
            "episodes": self._episodes.count,
            "finished": self._finished,
            "score": self._evaluator.score(),
            "training_score": self._episodes.score(),
            "cut_games": self._cut,
            "aids": self._aids,
            **self._phase.summary(),
            "folder": "/".join(self._run.folder.resolve().parts[-2:]),
            "code": self._code,
            "changes": self._changes,
            "tags": self._run.config.run.tag,
            "launches": self._launches,
            "evaluations": self._evaluator.results,
            "versions": {"joyride": __version__, "python": platform.python_version()}
            | {name: version(name) for name in ("torch", "ale-py", "numpy", "numba")},
            "hardware": {
                "processor": processor_name(),
                "cores": usable_cores(),
                "ranks": self._run.group.size,
                "device": torch.cuda.get_device_name() if on_cuda else self._run.device.type,
            },
        }


def _changes(state: dict[str, Any], settings: dict[str, Any]) -> list[dict[str, Any]]:
    """Settings that a resume has changed, since config.toml shows only the last of each."""
    before = state.get("settings", {}) | {"code": state.get("code", settings["code"])}
    return state.get("changes", []) + [
        {"step": steps_in(state), "setting": name, "from": before[name], "to": value}
        for name, value in settings.items()
        if before.get(name, value) != value and name not in ("steps", "time") and steps_in(state)
    ]


class Speedometer:
    """Steps per second over all launches of a run, each timed from its first finished steps."""

    def __init__(self, steps_now: int, steps: int, seconds: float) -> None:
        self.steps, self.seconds = steps, seconds
        self._last_steps = steps_now
        self._last_time: float | None = None

    def observe(self, steps: int) -> None:
        if steps != self._last_steps:
            now = time.monotonic()
            if self._last_time is not None:
                self.steps += steps - self._last_steps
                self.seconds += now - self._last_time
            self._last_steps, self._last_time = steps, now

    def rate(self) -> float:
        return self.steps / self.seconds if self.seconds else 0.0
