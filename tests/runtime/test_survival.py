"""Real runs are signalled, and their processes killed."""

import contextlib
import os
import signal
import subprocess

import psutil
import pytest

import joyride
from helpers import TINY, command, summary, wait_for
from joyride.config import UserError
from joyride.runtime import checkpoints


class Run:
    def __init__(self, folder, **settings):
        self.folder, self.log = folder / "run", folder / "log"
        settings = (
            TINY | {"game": "Pong", "actors": 2, "time": "3m", "checkpoint_every": 0.5} | settings
        )
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                command("train.py", run_dir=self.folder, log_every=0.2, **settings),
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def steps(self):
        return summary(self.folder)["steps"] if (self.folder / "summary.json").exists() else 0

    def wait_for_progress(self):
        before = self.steps()
        wait_for(lambda: self.steps() > before + 500 or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def actors(self):
        found = []
        for child in self.process.children():
            with contextlib.suppress(psutil.Error):
                found += [child] * ("spawn_main" in " ".join(child.cmdline()))
        return found

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(("method", "stop"), [("ppo", signal.SIGINT), ("search", signal.SIGTERM)])
def test_killed_and_frozen_actors_are_replaced_and_a_signal_saves(method, stop, tmp_path):
    with Run(tmp_path, method=method, frozen_after=4) as run:
        run.wait_for_progress()
        killed, frozen = run.actors()
        assert len(killed.cpu_affinity()) == 1
        killed.kill()
        frozen.suspend()
        wait_for(lambda: f"(process {frozen.pid}), which froze" in run.log.read_text())
        assert f"(process {killed.pid}), which was ended by signal 9" in run.log.read_text()
        run.wait_for_progress()
        with pytest.raises(UserError, match="Another run is using"):
            joyride.train(run_dir=run.folder, resume=True)
        steps, actors = run.steps(), run.actors()
        os.killpg(run.process.pid, stop)  # as a terminal or a scheduler does
        assert run.process.wait(30) == 0
    assert "Traceback" not in run.log.read_text()
    assert (
        checkpoints.steps_in(checkpoints.load(checkpoints.find(run.folder))[1])
        == run.steps()
        >= steps
    )
    assert not any(map(running, [frozen, *actors]))


def test_ctrl_c_during_start_up_exits_cleanly(tmp_path):
    with Run(tmp_path) as run:
        wait_for(run.actors)
        os.killpg(run.process.pid, signal.SIGINT)
        assert run.process.wait(60) == 0
    assert "Traceback" not in run.log.read_text()
    assert checkpoints.latest(run.folder)


def test_after_kill_9_nothing_is_left_and_the_run_resumes(tmp_path):
    with Run(tmp_path, checkpoint_every=2) as run:
        run.wait_for_progress()
        children = run.process.children()
        shared = [m.path for m in run.process.memory_maps() if m.path.startswith("/dev/shm")]
        run.process.kill()
        wait_for(lambda: not any(map(running, children)), 5)
    assert not any(map(os.path.exists, shared))
    steps = run.steps() + 1000
    joyride.train(run_dir=run.folder, resume=True, steps=steps, single_process=True)
    assert run.steps() >= steps


def test_an_actor_that_keeps_dying_ends_the_run_with_the_cause(tmp_path):
    with Run(tmp_path, actors=1) as run:
        run.wait_for_progress()

        def ended():
            for actor in run.actors():
                with contextlib.suppress(psutil.NoSuchProcess):
                    actor.kill()
            return run.process.poll() is not None

        wait_for(ended)
    assert run.process.returncode == 1
    assert (
        "Actor 0 died 5 times in a row. The last one was ended by signal 9" in run.log.read_text()
    )
    assert run.steps() > 0


def test_an_exception_in_a_thread_ends_the_run_with_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("joyride.rewards.modifiers.Scale.__call__", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        joyride.train(game="Pong", run_dir=tmp_path, actors=1, **TINY)
    assert checkpoints.latest(tmp_path)
