"""Sweeps and comparisons: how busy a sweep keeps the cores, and how compare.py grows with runs."""

import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from joyride.envs.baselines import RANDOM_AND_HUMAN
from joyride.runtime.records.episodes import HEADER
from joyride.runtime.records.folder import CONFIG, EPISODES, SUMMARY, read_summary
from joyride.system.machine import allowed_cores

from .harness import ROOT, Options, train

GAMES = 2000  # of training, in each run that is compared


def sweep(options: Options) -> None:
    """3 games x 3 seeds x 2 settings, which is killed twice and continued."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, ROOT / "sweep.py", f"--sweep-dir={scratch}", "--seed=0..2"]
        command += ["--game", "CartPole-v1", "Acrobot-v1", "Pong", "--gamma", "0.98", "0.99"]
        command.append(f"--time={options.seconds}")

        def finished() -> dict[Path, str]:
            runs = (run for run in Path(scratch).iterdir() if read_summary(run).get("finished"))
            return {run: (run / SUMMARY).read_text() for run in runs}

        began, kept = time.perf_counter(), {}
        psutil.cpu_percent(percpu=True)
        for kill_at in (5, 11):
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                while len(finished()) < kill_at and process.poll() is None:
                    time.sleep(0.5)
                kept |= finished()
                for part in (process, *psutil.Process(process.pid).children(recursive=True)):
                    part.kill()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        loads = np.array(psutil.cpu_percent(percpu=True))[allowed_cores() or slice(None)]
        lost = len(kept.items() - finished().items())
        print(f"  {len(finished())} runs in {time.perf_counter() - began:.0f} s", end=", ")
        print(f"{lost} finished ones lost, cores {loads.mean():.1f}% busy")


def compare(options: Options) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        summary = train(model, game="Pong", method="ppo", steps=1024, evaluations=1, eval_games=1)
        first = None
        for games, settings, seeds in ((10, 3, 10), (50, 2, 3), (50, 3, 20)):
            folder = Path(scratch, f"{games}-{seeds}")
            for run in itertools.product(
                list(RANDOM_AND_HUMAN)[:games], range(settings), range(seeds)
            ):
                _invent_run(folder, (model / CONFIG).read_text(), summary, *run)
            began = time.perf_counter()
            command = [sys.executable, ROOT / "compare.py", folder, f"--plot={folder}/plot.png"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - began
            first = first or seconds
            shape = f"{games} games x {settings} settings x {seeds} seeds"
            print(f"  {shape:<44}{seconds:>6.1f} s {seconds / first:5.1f}x", flush=True)


def _invent_run(
    folder: Path, config: str, summary: dict[str, object], game: str, setting: int, seed: int
) -> None:
    (run := folder / f"{game}-{setting}-{seed}").mkdir(parents=True)
    for old, new in (
        ("Pong", game),
        ("seed = 0", f"seed = {seed}"),
        ("epochs = 2", f"epochs = {setting + 1}"),
    ):
        config = config.replace(old, new)
    (run / CONFIG).write_text(config)
    shares = np.random.default_rng().gamma(2 + setting, 0.2, GAMES) * np.linspace(0, 1, GAMES)
    random, human = RANDOM_AND_HUMAN[game]
    scores = (random + shares * (human - random)).round()
    rows = (f"{n / 3:.2f},{500 * n},0,{score},500,\n" for n, score in enumerate(scores))
    (run / EPISODES).write_text(HEADER + "".join(rows))
    (run / SUMMARY).write_text(json.dumps(summary | {"score": scores[-1]}))
