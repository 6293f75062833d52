"""Two real ranks under torchrun."""

import json
import signal

import pytest
import torch

import joyride
from helpers import ROOT, TINY, Run, command, python, summary, wait_for
from joyride.runtime.records import checkpoints

TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
TORCHRUN += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
# train.py, but each rank stops after 20 updates, and writes down what it ends with.
SPY = f"""
import os, sys, threading
sys.path.insert(0, {str(ROOT)!r})
if __name__ == "__main__":
    import torch
    from joyride.cli import main
    from joyride.runtime.supervisor import Supervisor
    if "--teaching=route" in sys.argv:
        from joyride.methods.go_explore.search import search
        search.JOB_SIZE, search.STATES = 4, 40  # to be brief
    run = Supervisor.run
    def spy(self):
        stop = self._run.stop
        learning = getattr(self._phase, "_learning", self._phase)
        def watch():
            while learning._learner.version < 20:
                stop.wait(0.05)
            stop.set()
        threading.Thread(target=watch, daemon=True).start()
        run(self)
        parts = learning.state()
        if search := getattr(self._phase, "search", None):
            parts["best"] = search.archive.best.trail.score
            parts["route"] = list(self._phase._curriculum.actions)
        torch.save(parts | {{"cores": sorted(os.sched_getaffinity(0))}}, os.environ["RANK"] + ".pt")
    Supervisor.run = spy
    main(["train", *sys.argv[1:]])
"""


@pytest.mark.parametrize(
    "settings",
    [
        {"game": "Pong", "method": "rnd", "warm_up": 20, "steps": 1500},
        {"game": "Pong", "method": "replay", "epochs": 1, "player_view": True, "steps": 1500},
        # Ranks hear of each other's steps late, so a search can overrun a small budget whole.
        pytest.param(
            {"game": "Asterix", "teaching": "route", "search_share": 0.0003, "rollout": 10},
            marks=pytest.mark.go_explore,
        ),
    ],
    ids=["rnd", "replay", "go-explore"],
)
def test_ranks_end_with_the_same_weights_and_one_writes_the_totals(settings, tmp_path):
    (tmp_path / "spy.py").write_text(SPY)
    flags = command("", run_dir="run", max_frames=600, frame_size=36, **TINY, **settings)[2:]
    result = python([*TORCHRUN, "--start-method=fork", "--run-path", "spy.py", *flags], tmp_path)
    assert result.returncode == 0, result.stderr
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert first["learner"]["version"] == second["learner"]["version"] > 5
    torch.testing.assert_close(
        first["learner"]["policy"], second["learner"]["policy"], rtol=0, atol=0
    )
    torch.testing.assert_close(first["rewards"], second["rewards"], rtol=0, atol=0)
    assert not set(first["cores"]) & set(second["cores"]) or len(first["cores"]) == 1
    result = summary(tmp_path / "run")
    if "route" in first:
        assert first["route"] == second["route"] != []
        assert first["best"] == second["best"] == result["search"]["best_score"]
        assert json.loads((tmp_path / "run/route.json").read_text())["score"] == first["best"]
    else:
        assert result["steps"] == pytest.approx(2 * 64 * first["learner"]["version"], rel=0.05)
        games = (tmp_path / "run/episodes.csv").read_text().splitlines()[1:]
        assert {int(game.split(",")[2]) % 2 for game in games} == {0, 1}


def test_a_killed_rank_is_restarted_and_the_run_resumes_on_one_rank(tmp_path):
    with Run(tmp_path, [*TORCHRUN, "--max-restarts=1"], actors=1, game="CartPole") as run:
        run.wait_for_progress()
        steps = run.steps()
        next(rank for rank in run.process.children() if rank.environ()["RANK"] == "1").kill()
        wait_for(lambda: "Resuming" in run.log.read_text())
        assert run.steps() >= steps
        run.wait_for_progress()
        run.process.send_signal(signal.SIGTERM)
        run.process.wait(60)
    assert "Saved in" in run.log.read_text()
    steps = checkpoints.steps_in(checkpoints.load(checkpoints.find(run.folder))[1])
    joyride.train(run_dir=run.folder, resume=True, steps=steps + 200, single_process=True)
    assert (summary(run.folder)["hardware"]["ranks"], run.steps() >= steps + 200) == (1, True)
