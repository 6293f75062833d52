"""What many tests share: small runs and a toy game."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import psutil
from warm import Program

from joyride.envs.game import Spec

ROOT = Path(__file__).parent.parent
TINY = {"group_size": 2, "unroll": 8, "batch": 64, "minibatch": 32, "device": "cpu"}
TINY["evaluations"] = 0
AWKWARD = ROOT / "tests" / "awkward.py"
TOYS = ROOT / "tests" / "toys.py"
VAULT = f"{ROOT}/examples/vault.py:Vault-v0"
# As pyproject.toml has it for pytest's own process.
os.environ["PYTHONWARNINGS"] = "error::DeprecationWarning,error::FutureWarning"
NO_DISPLAY = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY")}


def command(script, **settings):
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in settings.items()
    ]
    return [sys.executable, str(ROOT / script), *flags]


def call(script, cwd, env=NO_DISPLAY, **settings):
    return python(command(script, **settings)[1:], cwd, env)


def python(arguments, cwd, env=NO_DISPLAY):
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        with Program(arguments, stdout, stderr, cwd, env) as program:
            code = program.wait(240)
        for file in (stdout, stderr):
            file.seek(0)
        return subprocess.CompletedProcess(arguments, code, stdout.read(), stderr.read())


def summary(run):
    return json.loads((run / "summary.json").read_text())


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def curve(run, tag):
    """[(step, value)] as TensorBoard shows it."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(run), size_guidance={"scalars": 0}).Reload()
    return [(point.step, point.value) for point in events.Scalars(tag)]


class CueGame:
    """Shows a cue, then the clock. Only the last step pays, if the first action matched the cue."""

    LENGTH = 4

    def __init__(self, config=None, seed=0, times_out=False):
        self.spec = Spec(("A", "B"), (1, 36, 36), 4, (36, 36))
        self.frame = np.zeros(self.spec.frame, np.uint8)
        self._rng, self._times_out = np.random.default_rng(seed), times_out
        self.reset()

    def reset(self):
        self._cue, self._time = int(self._rng.integers(2)), 0
        self.frame[:] = 0
        self.frame[0, 18:, 18 * self._cue : 18 * self._cue + 18] = 255

    def step(self, action):
        if self._time == 0:
            self._right = action == self._cue
        self._time += 1
        self.frame[:] = 0
        self.frame[0, :9] = 50 * self._time
        self.frame[0, 9:18] = 255 * self._right
        return float(self.ended() and self._right)

    def ended(self):
        return self._time == self.LENGTH

    def timed_out(self):
        return self._times_out

    def lives(self):
        return 0

    def close(self):
        pass


class Run:
    """A run of train.py in the background, on which a test can act."""

    def __init__(self, folder, launcher=(), **settings):
        self.folder, self.log = folder / "run", folder / "log"
        usual = {"game": "Pong", "actors": 2, "time": "3m", "checkpoint_every": 0.5}
        settings = TINY | usual | {"frame_size": 36} | settings
        arguments = command("train.py", run_dir=self.folder, log_every=0.2, **settings)[1:]
        with self.log.open("w") as log:
            self.process = Program([*launcher, *arguments], log, log)

    def steps(self):
        return summary(self.folder)["steps"] if (self.folder / "summary.json").exists() else 0

    def wait_for_progress(self):
        before = self.steps()
        wait_for(lambda: self.steps() > before + 200 or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def actors(self):
        """The children of the fork server."""
        found = []
        for child in self.process.children():
            with contextlib.suppress(psutil.Error):
                found += child.children()
        return found

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.__exit__()


def running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
