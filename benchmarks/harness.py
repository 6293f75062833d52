"""Running Joyride's command line, a peer, or a loop on every core, and printing ratios."""

import json
import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from joyride.config import GameConfig, RunConfig
from joyride.envs import make_game
from joyride.system.machine import usable_cores

ROOT = Path(__file__).parent.parent
PEERS = Path(__file__).parent / "peers"
VECTORS = ("AtariVectorEnv", "EnvPool")
START_UP = 8  # seconds that a run is given on top, and that its rate leaves out
Loop = Callable[[str], Callable[[], int]]  # from a game to a call that makes some steps


class Options(NamedTuple):
    games: list[str]
    seconds: float
    budget: float  # seconds of a run that is scored
    seeds: list[int]  # of such runs
    method: str
    lead: float  # how many times that the peer is given
    keep: Path  # the folder for such runs
    peer_python: str | None


def train(folder: Path | None = None, **settings: object) -> dict[str, Any]:
    """The summary of a run of train.py."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = folder or Path(scratch)
        command = [sys.executable, str(ROOT / "train.py"), f"--run-dir={folder}"]
        for name, value in ({"evaluations": 0} | settings).items():
            flag = ("no-" if value is False else "") + name.replace("_", "-")
            command.append(f"--{flag}" if isinstance(value, bool) else f"--{flag}={value}")
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return json.loads((folder / "summary.json").read_text())


def train_and_score(options: Options, game: str, seed: int) -> tuple[Path, float]:
    """A run's folder, and the mean that `play.py --json` gives its last weights."""
    folder = options.keep / f"{game}-{options.method}-{seed}"
    settings = {"game": game, "method": options.method, "time": options.budget, "seed": seed}
    steps = train(folder, evaluations=RunConfig.evaluations, **settings)["steps"]
    command = [sys.executable, ROOT / "play.py", f"--checkpoint={folder}", "--json"]
    score = json.loads(subprocess.check_output(command))["mean"]
    report_score(f"{game}: Joyride, seed {seed}", options.budget, steps, score)
    return folder, score


def peer(options: Options, script: str, *arguments: object) -> float:
    """The number that a script in peers/ prints, in an environment that is made on first use."""
    python, home = options.peer_python, ROOT / ".peers" / "sb3"
    if not python:
        python, wanted = str(home / "bin/python"), PEERS / "sb3.txt"
        if not (done := home / "done").exists() or done.read_text() != wanted.read_text():
            subprocess.run([sys.executable, "-m", "venv", home], check=True)
            subprocess.run([home / "bin/pip", "install", "-q", "-r", wanted], check=True)
            done.write_text(wanted.read_text())
    return float(
        subprocess.check_output([python, PEERS / script, *map(str, arguments)]).split()[-1]
    )


def on_every_core(loop: Loop, game: str, seconds: float) -> float:
    """Steps per second, summed over one process for each core."""
    cores = usable_cores()
    with multiprocessing.get_context("spawn").Pool(cores) as pool:
        return sum(pool.starmap(time_loop, [(loop, game, seconds)] * cores, chunksize=1))


def time_loop(loop: Loop, game: str, seconds: float) -> float:
    step = loop(game)
    step()
    steps, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        steps += step()
    return steps / elapsed


def bare_emulator(name: str) -> Callable[[], int]:
    """Held random actions, and nothing observed."""
    game = make_game(GameConfig(name), 0)
    start = game.save()

    def step() -> int:
        action = random.randrange(len(game.spec.actions))
        for steps in range(1, 11):
            game.advance(action)
            if game.ended():
                game.restore(start)
                return steps
        return 10

    return step


def report(name: str, rate: float, reference: float) -> None:
    print(f"  {name:<58}{rate:>9,.0f} steps/s {rate / reference:6.2f}x", flush=True)


def report_score(name: str, seconds: float, steps: float, score: float) -> None:
    print(f"  {name:<40}{seconds:>6,.0f} s {steps:>11,.0f} steps, score {score:,.1f}", flush=True)
