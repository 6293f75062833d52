"""Real runs are signalled, and their processes killed."""

import contextlib
import os
import shlex
import signal
import subprocess
import time

import psutil
import pytest

import joyride
from helpers import TINY, Run, command, running, summary, wait_for
from joyride.config import UserError
from joyride.runtime.records import checkpoints


@pytest.mark.parametrize(
    ("settings", "stop"),
    [
        pytest.param(
            {"method": "search", "rollout": 10}, signal.SIGTERM, marks=pytest.mark.go_explore
        ),
        pytest.param(
            {"method": "go-explore", "game": "Asterix", "rollout": 10, "search_share": 0.001}
            | {"teaching": "route", "scenes": 1},
            signal.SIGINT,
            marks=pytest.mark.go_explore,
        ),
        ({"method": "rnd", "warm_up": 10, "memory": "gru"}, signal.SIGTERM),
        ({"method": "preferences", "teacher": "synthetic", "labels": 50}, signal.SIGINT),
    ],
    ids=lambda value: value["method"] if isinstance(value, dict) else value.name,
)
def test_killed_and_frozen_actors_are_replaced_and_a_signal_saves(settings, stop, tmp_path):
    with Run(tmp_path, frozen_after=4, **settings) as run:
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
        children = run.process.children(recursive=True)
        shared = [m.path for m in run.process.memory_maps() if m.path.startswith("/dev/shm")]
        run.process.kill()
        wait_for(lambda: not any(map(running, children)), 5)
    assert not any(map(os.path.exists, shared))
    steps = run.steps() + 1000
    joyride.train(run_dir=run.folder, resume=True, steps=steps, single_process=True)
    assert run.steps() >= steps


def test_an_actor_that_keeps_dying_ends_the_run_with_the_cause(tmp_path):
    with Run(tmp_path, actors=1, game="CartPole") as run:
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


def test_a_second_ctrl_c_does_not_wait_for_a_stuck_trainer(tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import time\nclass Stuck:\n    def __init__(self, spec): pass\n"
        "    def __call__(self, unrolls): print('stuck now', flush=True); time.sleep(600)\n"
    )
    with Run(tmp_path, actors=1, checkpoint_every=600, reward=f"{tmp_path}/stuck.py:Stuck") as run:
        wait_for(lambda: "stuck now" in run.log.read_text())
        actors = run.actors()
        run.process.send_signal(signal.SIGINT)
        time.sleep(0.1)
        run.process.send_signal(signal.SIGINT)  # an echo, as from `timeout`, is no second one
        with pytest.raises(psutil.TimeoutExpired):
            run.process.wait(2)
        run.process.send_signal(signal.SIGINT)
        assert run.process.wait(10) == 130
        wait_for(lambda: not any(map(running, actors)), 5)


def with_small_disk(folder, size, arguments):
    """Run a command that sees a folder as a disk of its own."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("no mount namespaces")
    script = f"mount -t tmpfs -o size={size} none {shlex.quote(str(folder))} && {arguments}"
    return subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)


def test_a_pool_larger_than_dev_shm_works(tmp_path):
    sizes = {"group_size": 4, "unroll": 64, "batch": 256, "frame_size": 160, "colour": True}
    sizes["epochs"] = 1
    train = command("train.py", game="Pong", steps=256, run_dir=tmp_path, **TINY | sizes)
    result = with_small_disk("/dev/shm", "64m", shlex.join(train))  # the frames take 125 MB
    assert result.returncode == 0, result.stderr
    assert summary(tmp_path)["steps"] >= 256


def test_a_disk_that_fills_ends_the_run_with_the_cause_and_a_checkpoint_that_plays(tmp_path):
    often = {"checkpoint_every": 0.5, "keep_checkpoints": 99, "actors": 1, "max_frames": 10**5}
    often["epochs"] = 1
    train = command("train.py", game="Pong", time="2m", run_dir=tmp_path, **TINY, **often)
    play = command("play.py", checkpoint=tmp_path, json=True, episodes=1, max_frames=100)
    result = with_small_disk(tmp_path, "30m", f"! {shlex.join(train)} && {shlex.join(play)}")
    assert result.stderr.splitlines()[-2] == "Error: [Errno 28] No space left on device"
    assert '"scores": [0.0]' in result.stdout
