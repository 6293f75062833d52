"""Trains Pong while killing its actors and itself: `python -m benchmarks.soak [--minutes 30]`."""

import argparse
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from .harness import ROOT

CHECKPOINT_EVERY = 10  # seconds
LAUNCHES = 12
ACTOR_KILL_EVERY = 12  # seconds, on average
LONGEST_SILENCE = 90  # seconds with no new steps that count as a hang
SAVING = 3  # seconds that writing a checkpoint may add to the interval


class Soak:
    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder, self._seconds, self._rng = folder, seconds, random.Random(0)
        self.actor_kills = self.main_kills = 0
        self.losses: list[float] = []  # seconds of work, at each kill of the main process
        self.growth: list[float] = []  # MB, over the second half of each launch
        self.peaks: list[float] = []

    def summary(self) -> dict[str, float]:
        path = self.folder / "summary.json"
        return json.loads(path.read_text()) if path.exists() else {"steps": 0, "seconds": 0}

    def launch(self, lifetime: float | None) -> None:
        """Run for a while and kill the run, or with no lifetime let it finish."""
        flags = ["--game=Pong", "--resume", f"--run-dir={self.folder}", f"--time={self._seconds}"]
        flags += [f"--checkpoint-every={CHECKPOINT_EVERY}", "--actors=2"]
        flags.append("--method=ppo")  # a replay buffer's growth would hide a leak
        shared = set(os.listdir("/dev/shm"))
        with (self.folder / "log").open("a") as log:
            main = psutil.Popen([sys.executable, ROOT / "train.py", *flags], stdout=log, stderr=log)
        children = self._torment(main, lifetime)
        if main.poll() is None:
            main.kill()
            self.main_kills += 1
            self.losses.append(
                time.time() - (self.folder / "checkpoints/latest.pt").stat().st_mtime
            )
        else:
            assert main.returncode == 0, (self.folder / "log").read_text()[-3000:]
        main.wait()
        deadline = time.monotonic() + 5
        while left := [child for child in children if _alive(child)]:
            assert time.monotonic() < deadline, f"left behind: {left}"
            time.sleep(0.1)
        assert set(os.listdir("/dev/shm")) <= shared, "shared memory was left behind"

    def _torment(self, main: psutil.Popen, lifetime: float | None) -> set[psutil.Process]:
        """Returns every child that was seen."""
        began = advanced = time.monotonic()
        first = steps = self.summary()["steps"]
        seen: set[psutil.Process] = set()
        memory: list[float] = []
        due = began + ACTOR_KILL_EVERY
        while main.poll() is None and (not lifetime or time.monotonic() - began < lifetime):
            time.sleep(0.25)
            if (now := self.summary()["steps"]) != steps:
                steps, advanced = now, time.monotonic()
            assert time.monotonic() - advanced < LONGEST_SILENCE, "the run hangs"
            with contextlib.suppress(psutil.Error, IndexError):
                seen.update(children := main.children(recursive=True))
                memory += [main.memory_info().rss / 2**20] * (steps != first)
                if time.monotonic() > due:
                    self._rng.choice([c for c in children if c.ppid() != main.pid]).kill()
                    self.actor_kills += 1
                    due = time.monotonic() + self._rng.uniform(0.3, 1.7) * ACTOR_KILL_EVERY
        if half := len(memory) // 2:
            self.peaks.append(max(memory))
            self.growth.append(max(memory) - max(memory[:half]))
        return seen


def _alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--run-dir", type=Path, help="keep the run here")
    arguments, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        soak = Soak(arguments.run_dir or Path(scratch), seconds := 60 * arguments.minutes)
        soak.folder.mkdir(parents=True, exist_ok=True)
        for _ in range(LAUNCHES - 1):
            soak.launch(random.uniform(0.7, 1.3) * seconds / LAUNCHES)
        soak.launch(None)
        result = soak.summary()
        # Played afresh, because few games outlive the kills.
        play = [sys.executable, ROOT / "play.py", f"--checkpoint={soak.folder}", "--json"]
        score = json.loads(subprocess.check_output([*play, "--episodes=10"]))["mean"]
    print(f"{(time.monotonic() - began) / 60:.1f} minutes, {result['steps']:,} steps")
    print(f"{soak.actor_kills} actors killed; the main process killed {soak.main_kills} times")
    print(f"most work lost: {max(soak.losses):.1f} s, with checkpoints every {CHECKPOINT_EVERY} s")
    print(f"main process, peak MB in each launch: {[round(peak) for peak in soak.peaks]}")
    print(f"most growth in a launch's second half: {max(soak.growth):.0f} MB")
    print(f"mean score of 10 games: {score:.1f}")
    assert max(soak.losses) < CHECKPOINT_EVERY + SAVING, "more than an interval was lost"
    assert max(soak.peaks) < 1.2 * min(soak.peaks), "memory grew"
    assert score > 0, "Pong was not learned"


if __name__ == "__main__":
    main()
