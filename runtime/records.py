"""All that a run writes: checkpoints, curves, clips, its summary and its status."""

import json
import platform
import statistics
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

import torch

from .. import __version__
from ..actors.actor import Clip, Film
from ..actors.tasks import Episode
from ..envs.profiles import profile_for
from .best import Best
from .budget import Timer
from .checkpoints import Checkpoints, steps_in
from .display import Display, clock, short
from .episodes import EpisodeLog, Row
from .files import write_text
from .folder import CONFIG, EPISODES, SUMMARY
from .live_view import LiveView
from .machine import Usage, processor_name, usable_cores
from .method import Method, Setup
from .metrics import Board, Meter
from .settings import flatten, to_toml, write_toml
from .trust import code_digest

CLIP_STEPS = 300
DRAW_EVERY = 0.05  # seconds


class Records:
    def __init__(
        self, setup: Setup, method: Method, display: Display, state: dict[str, Any]
    ) -> None:
        self._setup, self._method, self._display = setup, method, display
        self._budget, run = setup.budget, setup.config.run
        self._episodes = EpisodeLog(setup.folder / EPISODES, state, setup.say)
        write_toml(setup.folder / CONFIG, setup.config)
        charts = {"Score": ["game/score$"], "Steps per second": ["speed/steps_per_second"]}
        if profile_for(setup.config.game):
            charts["Rooms"] = ["game/rooms", "search/rooms"]
        charts |= method.charts()
        self._board = Board(setup.folder, to_toml(setup.config), charts, steps_in(state))
        self._checkpoints = Checkpoints(setup.folder, setup.config)
        self._best = Best(self._checkpoints)
        self._code = code_digest(flatten(setup.config))
        self._changes = _changes(state, flatten(setup.config) | {"code": self._code})
        self._speed = Speedometer(method.steps, *state.get("timed", (0, 0.0)))
        self._games, self._usage = Meter(), Usage()
        self._logged = time.monotonic(), method.steps
        self._recent_speed = 0.0
        self._background = ThreadPoolExecutor(1)
        self._clip: Future[None] | None = None
        self._chores: list[tuple[Timer, Callable[[], None]]] = [
            (Timer(run.log_every), self._log),
            (Timer(0.5 if display.live else run.log_every), self._show_status),
            (Timer(run.checkpoint_every), self._save),
            (Timer(run.clip_every, first=30), self._film),
        ]
        if setup.brief.screens:
            self._chores.append((Timer(DRAW_EVERY), LiveView(setup, method).draw))

    def tick(self) -> None:
        self._speed.observe(self._method.steps)
        for timer, chore in self._chores:
            if timer.due():
                chore()

    def add_episode(self, actor: int, episode: Episode, version: int) -> None:
        steps = self._method.steps
        self._episodes.add(Row(self._budget.seconds(), steps, actor, *episode))
        self._best.add(episode.score, self._method.weights(version), steps)
        self._games.record({f"game/{k}": v for k, v in episode._asdict().items() if v is not None})

    def add_clip(self, clip: Clip) -> None:
        rate, steps = self._setup.spec.rate, self._method.steps
        self._clip = self._background.submit(self._board.clip, clip.screens, rate, steps)

    def close(self) -> None:
        """Write the last of everything. The method has stopped."""
        try:
            self._save()
            self._log(last=True)
            self._show_status()
            self._method.finish()
        finally:
            self._background.shutdown()
            self._episodes.close()
            self._board.close()

    def _film(self) -> None:
        if self._clip:
            self._clip.result()  # raises what writing the last one raised
        self._setup.fleet.links[0].send(Film(CLIP_STEPS))

    def _log(self, last: bool = False) -> None:
        (then, before), now, steps = self._logged, time.monotonic(), self._method.steps
        if steps == before:
            # The last save can still find that a search's route is better than was known.
            return self._board.scalars(self._method.totals() if last else {}, steps)
        self._logged, self._recent_speed = (now, steps), (steps - before) / (now - then)
        curves = {name: statistics.fmean(values) for name, values in self._games.drain().items()}
        curves |= self._method.measure(now - then) | self._method.totals()
        curves |= self._usage.read([link.pid for link in self._setup.fleet.links if link.pid])
        self._board.scalars(curves | {"speed/steps_per_second": self._recent_speed}, steps)

    def _show_status(self) -> None:
        speed, score = self._recent_speed or self._speed.rate(), self._episodes.score()
        line = (
            f"{clock(self._budget.seconds())}, {clock(self._budget.seconds_left(speed))} left | "
            f"{short(self._method.steps)} steps, {speed:,.0f}/s"
        )
        if score is not None:
            line += f" | score {score:,.1f} after {self._episodes.count:,} games"
        self._display.status(self._budget.spent(), [line, self._method.status()])

    def _save(self) -> None:
        state = self._method.state() | {
            "seconds": self._budget.seconds(),
            "timed": (self._speed.steps, self._speed.seconds),
            "episodes": self._episodes.state(),
            "code": self._code,
            "changes": self._changes,
        }
        self._checkpoints.save(state, steps_in(state))
        self._best.save(state)
        for name, table in self._method.tables().items():
            write_text(self._setup.folder / f"{name}.md", table)
            self._board.text(name, table, self._method.steps)
        summary = json.dumps(self._summary(), indent=2, allow_nan=False)
        write_text(self._setup.folder / SUMMARY, summary)

    def _summary(self) -> dict[str, Any]:
        on_cuda = self._setup.device.type == "cuda"
        return {
            "game": self._setup.config.game.game,
            "method": self._setup.config.run.method,
            "steps": self._method.steps,
            "seconds": round(self._budget.seconds(), 2),
            "steps_per_second": round(self._speed.rate(), 1),
            "episodes": self._episodes.count,
            "score": self._episodes.score(),
            **self._method.summary(),
            "folder": "/".join(self._setup.folder.resolve().parts[-2:]),
            "code": self._code,
            "changes": self._changes,
            "versions": {"joyride": __version__, "python": platform.python_version()}
            | {name: version(name) for name in ("torch", "ale-py", "numpy", "numba")},
            "hardware": {
                "processor": processor_name(),
                "cores": usable_cores(),
                "ranks": self._setup.ranks.size,
                "device": torch.cuda.get_device_name() if on_cuda else self._setup.device.type,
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
