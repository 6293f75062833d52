"""How long the commands take, what saving and filming cost a run, and how much memory it has."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from joyride.config import GameConfig, RunConfig
from joyride.envs import make_game
from joyride.runtime.records import checkpoints
from joyride.runtime.records.recorder import CLIP_STEPS
from joyride.system.video import write_video

from . import first_step
from .harness import ROOT, Options


def run(options: Options) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "8")
        _say("train.py --help", _timed("train.py", "--help"))
        for games in (8, 80):
            step, update, memory = _watched(Path(scratch, str(games)), options.games[0], games)
            _say(f"groups of {games} games: {memory:,.0f} MB; the first step after", step)
            _say("and the first update after", update)
        play = [
            "play.py",
            f"--checkpoint={run}",
            "--max-frames=2000",
            f"--allow={first_step.__file__}",
        ]
        _say("play.py --export", _timed(*play, f"--export={scratch}/a.pt2"))
        _say("play.py --json, 30 games of 500 steps", _timed(*play, "--json"))
        for kind in ("gif", "mp4"):
            _say(
                f"play.py --record, 500 steps as {kind}",
                _timed(*play, f"--record={scratch}/a.{kind}"),
            )
        _say("compare.py, two runs", _timed("compare.py", scratch, f"--plot={scratch}/a.png"))
        _chores(run, options.games[0])


def _timed(script: str, *flags: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, ROOT / script, *flags], check=True, capture_output=True)
    return time.perf_counter() - began


def _watched(folder: Path, game: str, games: int) -> tuple[float, float, float]:
    """Seconds to a run's first step and first update, and its memory some updates later."""
    flags = [f"--game={game}", f"--group-size={games}", f"--run-dir={folder}", "--log-every=0.1"]
    flags.append("--max-frames=400")  # so that there are finished games to compare
    flags += ["--method=ppo", f"--profile={first_step.__file__}:Herald"]
    began, step, first = time.perf_counter(), None, None
    with psutil.Popen(
        [sys.executable, ROOT / "train.py", *flags], stdout=subprocess.PIPE, text=True
    ) as p:
        for line in p.stdout:
            if first_step.WORD in line:
                step = step or time.perf_counter()
            if " steps, " in line and "| 0 steps" not in line:
                first = first or time.perf_counter()
                if time.perf_counter() > first + 4:
                    break
        memory = sum(part.memory_full_info().pss for part in (p, *p.children())) / 2**20
        p.terminate()
        p.communicate()
    assert step
    assert first
    return step - began, first - began, memory


def _chores(run: Path, name: str) -> None:
    """Counted as if training stood still meanwhile, which it does not."""
    config, state = checkpoints.load(checkpoints.find(run))
    store, game = checkpoints.Checkpoints(run, config), make_game(GameConfig(name), 0)
    screens = [game.screen() for step in range(CLIP_STEPS) if game.step(step % 3) is not None]
    for text, period, chore in (
        (
            "a checkpoint",
            RunConfig.checkpoint_every,
            lambda: (store.save(state, checkpoints.steps_in(state)), store.save_best(state)),
        ),
        (
            "a clip",
            RunConfig.clip_every,
            lambda: write_video(run / "a.gif", screens, game.spec.rate),
        ),
    ):
        began = time.perf_counter()
        chore()
        seconds = time.perf_counter() - began
        _say(f"{text}: {seconds / period:.2%} of its interval", seconds)


def _say(name: str, seconds: float) -> None:
    print(f"  {name:<58}{seconds:>9.2f} s", flush=True)
