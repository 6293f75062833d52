"""No command replaces what it did not write, or something better with something worse."""

import contextlib
import csv
import json
import os
import pty
import shutil
import signal
import subprocess
import tomllib

import pytest
import torch

import joyride
from helpers import TINY, Run, command, summary, wait_for
from joyride.cli import main
from joyride.config import UserError
from joyride.learner.learner import Learner
from joyride.predictor.weights import Published
from joyride.runtime.records import checkpoints
from joyride.runtime.records.best import Best
from joyride.runtime.settings.values import build

SERIAL = TINY | {"game": "CartPole-v1", "single_process": True}
SCHEDULERS_SIGNALS = ("SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGXCPU")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original") / "run"
    joyride.train(steps=1500, run_dir=folder, **SERIAL)
    return joyride.train(steps=2000, run_dir=folder, resume=True)


@pytest.fixture
def run(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(original, tmp_path / "runs" / "a")


def resume(run, steps=2100, **settings):
    joyride.train(run_dir=run, resume=True, steps=steps, **settings)
    return checkpoints.load(checkpoints.find(run))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def damage(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("kept", "name"), [("best.pt", "best.pt"), ("latest.pt", "latest.pt"), ("best.pt", "final.pt")]
)
def test_a_run_continues_from_whichever_checkpoint_was_kept(kept, name, run):
    data, before = (run / "checkpoints" / kept).read_bytes(), torch.load(run / "checkpoints" / kept)
    shutil.rmtree(run / "checkpoints")
    (run / "checkpoints").mkdir()
    (run / "checkpoints" / name).write_bytes(data)
    after = resume(run, learning_rate=1e-9)[1]["learner"]
    assert after["version"] > before["learner"]["version"]
    assert torch.allclose(
        after["policy"]["head.weight"], before["learner"]["policy"]["head.weight"], atol=1e-6
    )
    assert name == "latest.pt" or (run / "checkpoints" / name).exists()


def test_records_without_a_checkpoint_are_not_started_over(run):
    shutil.rmtree(run / "checkpoints")
    before = contents(run)
    with pytest.raises(UserError, match="no checkpoint to continue from"):
        resume(run)
    assert contents(run) == before


def test_a_damaged_checkpoint_is_named_passed_over_and_kept(run, capsys):
    older, newest = sorted(run.glob("checkpoints/step-*"))
    for path in (newest, run / "checkpoints/latest.pt", run / "checkpoints/best.pt"):
        damage(path)
    rows = (run / "episodes.csv").read_text()
    main(["play", "--json", "--episodes=1"])
    said = capsys.readouterr().err
    assert f"{newest.name} is damaged" in said
    assert f"Loaded runs/a/checkpoints/{older.name} at step 1,5" in said
    assert resume(run, 1600, keep_checkpoints=1)[1]["learner"]["steps"] >= 1600
    assert newest.with_suffix(".damaged.pt").exists()
    assert (run / "episodes.old.csv").read_text() == rows


def test_latest_is_a_plain_file_and_renamed_checkpoints_are_never_pruned(run):
    mine = shutil.copy(run / "checkpoints/latest.pt", run / "checkpoints/step-0001 keep.pt")
    resume(run, keep_checkpoints=1)
    assert mine.exists()
    assert not any(path.is_symlink() or path.stat().st_nlink > 1 for path in run.rglob("*.pt"))


def test_a_short_resume_leaves_best_alone(run):
    before = (run / "checkpoints/best.pt").read_bytes()
    resume(run, learning_rate=1, decay=0)
    assert (run / "checkpoints/best.pt").read_bytes() == before
    resume(run, 2200, max_frames=100)  # whose scores are of another game
    assert (run / "checkpoints/best.old.pt").read_bytes() == before


def chosen(folder, scores):
    """The number of the game whose weights are in best.pt after these."""
    best = Best(checkpoints.Checkpoints(folder, build({"game": "Pong"})))
    for number, score in enumerate(scores):
        best.add(score, Published(number, {"game": torch.tensor(number)}), number)
        best.save({"learner": {"policy": {"game": torch.tensor(-1)}}})
    return int(torch.load(folder / "checkpoints/best.pt")["learner"]["policy"]["game"])


@pytest.mark.parametrize("lucky", [0, 25])
def test_one_lucky_game_does_not_fix_best(lucky, tmp_path):
    scores = list(range(60))
    scores[lucky] = 10**6
    assert chosen(tmp_path, scores) == 55


def test_best_holds_weights_from_before_a_collapse(tmp_path):
    assert chosen(tmp_path, [9] * 40 + [0] * 40) in range(30, 40)
    assert chosen(tmp_path, [100] * 19) in range(30, 40)  # too few to judge by


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize(
    "name", ["config.toml", "summary.json", "episodes.csv", "checkpoints/a.pt"]
)
def test_a_users_own_files_are_never_replaced(name, resumed, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("seed = 1\n")
    with pytest.raises(UserError, match=name.partition("/")[0]):
        joyride.train(steps=64, run_dir=tmp_path, resume=resumed, **SERIAL)
    assert contents(tmp_path) == {tmp_path / name: b"seed = 1\n"}


def test_a_config_file_inside_the_run_folder_is_not_taken_for_the_runs(tmp_path):
    (mine := tmp_path / "config.toml").write_text('game = "CartPole"  # mine\nmethod = "a3c"\n')
    with pytest.raises(UserError, match="not part of a run"):
        joyride.train(config=mine, run_dir=tmp_path, resume=True)
    for _ in range(2):
        settings = {"resume": True, "steps": 9, "single_process": True}
        joyride.train(config=mine, run_dir=tmp_path / "run", **settings)
        assert tomllib.loads((tmp_path / "run/config.toml").read_text())["epochs"] == 1
    assert "# mine" in mine.read_text()


def test_edits_to_a_runs_config_apply_and_stay(run):
    path = run / "config.toml"
    path.write_text(path.read_text().replace("entropy = 0.003", "entropy = 0.5  # try this"))
    assert resume(run)[0].method["entropy"] == 0.5
    assert "entropy = 0.5  # try this" in path.read_text()
    assert "steps = 2100" in path.read_text()
    (change,) = summary(run)["changes"]
    assert (change["setting"], change["from"], change["to"]) == ("entropy", 0.003, 0.5)
    with pytest.raises(UserError, match="seed is 0 in the run being resumed"):
        resume(run, seed=1)


@pytest.mark.parametrize("delimiter", ",;")
def test_episodes_that_a_spreadsheet_saved_are_continued(delimiter, run):
    path = run / "episodes.csv"
    before = path.read_text()
    header, *rows = csv.reader(before.splitlines())
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        comma = "," if delimiter == ";" else "."
        cells = [[cell.removesuffix(".0").replace(".", comma) for cell in row] for row in rows]
        csv.writer(file, delimiter=delimiter).writerows([[*header, "notes"], *cells])
    saved = path.read_bytes()
    resume(run, 2500)
    assert path.read_text().startswith(before)
    assert len(path.read_text().splitlines()) == 1 + summary(run)["episodes"] > 1 + len(rows)
    assert (run / "episodes.old.csv").read_bytes() == saved


@pytest.mark.parametrize(
    "arguments",
    [["play", "--record=a.gif"], ["play", "--export=a.pt2"], ["compare", ".", "--plot=a.png"]],
)
def test_an_output_replaces_a_file_only_if_told_to(arguments, run, tmp_path):
    (path := tmp_path / arguments[-1].partition("=")[2]).write_text("mine")
    with pytest.raises(SystemExit, match=r"exists.*--overwrite"):
        main(arguments)
    assert path.read_text() == "mine"
    main([*arguments, "--overwrite"])
    assert path.stat().st_size > 1000


def test_an_output_with_no_name_takes_a_free_one_and_an_export_is_a_pt2(run, tmp_path):
    (tmp_path / "comparison.png").write_text("mine")
    main(["compare", "runs"])
    assert (tmp_path / "comparison.png").read_text() == "mine"
    assert (tmp_path / "comparison-2.png").exists()
    with pytest.raises(UserError, match=r"must end in \.pt2"):
        joyride.load(run).export("x.h5")


def test_latest_passes_over_runs_with_nothing_to_play_and_over_backups(run, capsys):
    def launched(folder, when):
        (folder / f"events.out.tfevents.{when}.host").touch()

    resume(run)
    shutil.copytree(run, run.with_name("z-backup"), copy_function=shutil.copy)
    (crashed := run.with_name("crashed")).mkdir()
    shutil.copy(run / "config.toml", crashed)
    untrained = shutil.copytree(run, run.with_name("untrained"))
    for path in untrained.glob("checkpoints/*"):
        state = torch.load(path)
        state["learner"]["version"] = 0
        torch.save(state, path)
    launched(crashed, 2**33)
    launched(untrained, 2**32)
    main(["play", "--json", "--episodes=1"])
    out, said = capsys.readouterr()
    assert json.loads(out.splitlines()[-1])["mean"] > 0
    assert [line.split()[:3] for line in said.splitlines()[:2]] == [
        ["Passing", "over", "runs/crashed,"],
        ["Passing", "over", "runs/untrained,"],
    ]
    assert "Loaded runs/a/checkpoints/step-" in said
    assert f"at step {summary(run)['steps']:,}" in said
    assert checkpoints.find("best").parts == ("runs", "a", "checkpoints", "best.pt")


@pytest.mark.parametrize("name", SCHEDULERS_SIGNALS)
def test_each_signal_of_a_scheduler_stops_a_run_and_saves_it(name, tmp_path, monkeypatch):
    update, number = Learner.update, getattr(signal, name)
    monkeypatch.setattr(Learner, "update", lambda *a: signal.raise_signal(number) or update(*a))
    joyride.train(steps=6400, run_dir=tmp_path, **SERIAL)
    assert 0 < checkpoints.load(checkpoints.find(tmp_path))[1]["learner"]["version"] < 5


def test_schedulers_signals_to_every_process_save(tmp_path):
    """Any one of them that was not handled would end its process."""
    with Run(tmp_path, game="CartPole", actors=1, checkpoint_every=600) as run:
        wait_for(lambda: " games" in run.log.read_text().partition("Writing")[2])
        for process in [run.process, *run.process.children(recursive=True)]:
            for name in SCHEDULERS_SIGNALS:
                process.send_signal(getattr(signal, name))
        assert run.process.wait(30) == 0
    assert "Replacing" not in run.log.read_text()
    assert run.steps() > 0


def test_closing_the_terminal_saves(tmp_path):
    terminal, its_end = pty.openpty()
    arguments = command("train.py", game="CartPole", run_dir=tmp_path, actors=1, **TINY)
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
    with subprocess.Popen(["setsid", "--ctty", "--wait", *arguments], **ends) as process:
        try:
            os.close(its_end)
            shown = b""
            while b"after" not in shown:  # "score 20 after 5 games"
                shown += os.read(terminal, 4096)
            os.close(terminal)
            assert process.wait(30) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
    assert summary(tmp_path)["steps"] > 0
