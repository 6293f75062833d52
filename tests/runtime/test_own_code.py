"""The examples of docs/extending.md, and the rule that a checkpoint imports nothing by itself."""

import json
import re

import pytest

from helpers import ROOT, TINY, call, curve
from joyride.cli import main
from joyride.runtime.records import checkpoints


@pytest.fixture
def home(tmp_path):
    page = (ROOT / "docs" / "extending.md").read_text()
    for name, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(f"open('imported', 'w').close()\n{code}")
    return tmp_path


def test_the_examples_train_and_only_the_command_line_imports_them(home, monkeypatch):
    own = {
        "reward": "my_reward:Restless",
        "model": "my_network:Tiny",
        "profile": "my_profile:Freeway",
    }
    small = TINY | {"max_frames": 200, "actors": 1, "log_every": 0.1, "epochs": 1}
    result = call("train.py", home, game="Freeway", steps=400, run_dir="runs/a", **own, **small)
    assert result.returncode == 0, result.stderr
    assert curve(home / "runs/a", "mine/repeats")
    assert curve(home / "runs/a", "game/rooms")

    (home / "imported").unlink()
    monkeypatch.chdir(home)
    for arguments in (
        ["play"],
        ["train", "--resume"],
        ["train", "--game=Freeway", "--init=runs/a"],
    ):
        with pytest.raises(SystemExit, match="add --allow my_network"):
            main(arguments)
    assert not (home / "imported").exists()

    played = call("play.py", home, allow="my_network", json=True, episodes=1, max_frames=100)
    assert json.loads(played.stdout)["scores"] == [0]
    assert call("train.py", home, resume=True, steps=600, **own).returncode == 0
    state = checkpoints.load(checkpoints.find(home / "runs/a"))[1]
    assert state["rewards"]["my_reward:Restless"]["steps"] >= 600


def test_a_modifiers_exception_ends_the_run_with_its_traceback(tmp_path):
    code = (
        "class Bad:\n    def __init__(self, spec): pass\n    def __call__(self, u): return 1 / 0\n"
    )
    (tmp_path / "mine.py").write_text(code)
    result = call(
        "train.py", tmp_path, game="CartPole", reward="mine.py:Bad", run_dir="a", actors=1
    )
    assert result.returncode == 1
    assert re.search(r'mine.py", line 3.*ZeroDivisionError', result.stderr, re.DOTALL)
    assert checkpoints.latest(tmp_path / "a")
