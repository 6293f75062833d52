import os
import signal
import subprocess
import sys
import tomllib

import optuna
import pytest

from helpers import ROOT, TOYS, summary, wait_for
from joyride.cli import main
from joyride.runtime.records.folder import read_summary

QUICK = ["--group-size=8", "--unroll=8", "--batch=128", "--minibatch=64", "--single-process"]


def listed(capsys, *flags):
    main(["sweep", *flags, "--list"])
    return [line.partition(" ")[2] for line in capsys.readouterr().out.splitlines()]


def test_flags_and_a_file_give_the_same_crossing(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ["--games", "pong", "Breakout", "--seed=0..1", "--colour", "true", "false"]
    flags += ["--tag", "a", "b"]
    tasks = listed(capsys, *flags)
    assert len(tasks) == 8 and tasks[:2] == ["Pong colour=True seed=0", "Pong colour=False seed=0"]
    (tmp_path / "a.toml").write_text(
        '\ufeffgame = ["Pong", "Breakout"]\r\nseeds = [0, 1]'
        '\r\ncolour = [true, false]\r\ntag = ["a", "b"]'
    )
    assert listed(capsys, "--config=a.toml") == tasks
    assert len(listed(capsys, "--config=a.toml", "--seed", "4", "4")) == 4
    assert listed(capsys, "--game=FrozenLake-v1", "--env-kwargs", "a=1", "a=2", "b=c") == [
        "FrozenLake-v1 env_kwargs=a=1,b=c",
        "FrozenLake-v1 env_kwargs=a=2,b=c",
    ]
    methods = ["--method", "ppo", "replay", "--q-lambda", "0.5", "0.7"]
    assert len(listed(capsys, "--game=Pong", *methods)) == 3  # ppo has no such setting
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--seed 1", "Name a game"),
        ("--game Pong Brakeout", "no game called"),
        ("--game Pong --gamma 0.9 7", "gamma must be"),
        ("--game Pong --learning-rat 1", "Did you mean learning_rate"),
        ("--game Pong --gamma 0.9..0.5", "must rise"),
        ("--game Pong --run-dir x", "takes no run_dir"),
        ("--game Pong --index 1", "from 0 to 0"),
    ],
)
def test_mistakes_are_found_before_anything_runs(flags, message, tmp_path):
    with pytest.raises(SystemExit, match=message):
        main(["sweep", f"--sweep-dir={tmp_path}", *flags.split()])
    assert not os.listdir(tmp_path)


def test_a_killed_sweep_goes_on_and_repeats_no_finished_run(tmp_path):
    sweep = [sys.executable, ROOT / "sweep.py", "--sweep-dir", tmp_path]
    flags = ["--game=CartPole-v1", "--seed", "0..2", "--steps=500", *QUICK]

    def finished():
        return {
            run: summary(run) for run in tmp_path.iterdir() if read_summary(run).get("finished")
        }

    with subprocess.Popen([*sweep, *flags]) as process:
        before = wait_for(finished)
        process.send_signal(signal.SIGKILL)
    subprocess.run(sweep, check=True, timeout=200)
    assert len(finished()) == 3 and before.items() <= finished().items()
    before = finished()
    main(["sweep", f"--sweep-dir={tmp_path}", "--seed", "0..3", "--index=3"])
    assert len(finished()) == 4 and before.items() <= finished().items()


def test_a_failed_run_is_named_with_its_cause(tmp_path, capsys):
    with pytest.raises(SystemExit, match="0 of 1 tasks are finished, and 1 failed"):
        main(["sweep", f"--sweep-dir={tmp_path}", "--game=Pendulum-v1", "--method=replay"])
    assert "failed. Error: replay needs a choice" in capsys.readouterr().out


def test_ranges_are_searched_and_bad_trials_pruned(tmp_path, capsys):
    flags = [
        "sweep",
        f"--sweep-dir={tmp_path}",
        f"--game={TOYS}:Switches-v0",
        "--steps=1500",
        *QUICK,
    ]
    flags += [
        "--learning-rate=log:1e-7..1e-2",
        "--trials=8",
        "--epochs",
        "4",
        "5",
        "--eval-games=30",
    ]
    for index in [*range(8), 0]:
        main([*flags, f"--index={index}"])
    with pytest.raises(SystemExit, match="--allow"):
        main(flags[:2])
    main([*flags[:2], f"--allow={TOYS}"])
    journal = optuna.storages.journal.JournalFileBackend(str(tmp_path / "optuna.log"))
    study = optuna.load_study(study_name=None, storage=optuna.storages.JournalStorage(journal))
    assert len(study.trials) == 8
    pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    stopped = [run for run in tmp_path.glob("Switches*") if not summary(run)["finished"]]
    assert len(pruned) == len(stopped) > 0
    best = tomllib.loads((tmp_path / "best.toml").read_text())
    assert best["learning_rate"] == pytest.approx(study.best_params["learning_rate"], rel=1e-3)
    assert best["learning_rate"] > 1e-4
    main(["train", f"--config={tmp_path}/best.toml", f"--run-dir={tmp_path}/again"])
    assert summary(tmp_path / "again")["score"] == study.best_value
