import subprocess
import sys
from dataclasses import fields

import pytest

import joyride
from helpers import ROOT, call
from joyride.cli import main
from joyride.config import Config, UserError
from joyride.runtime.settings.resolve import resolve
from joyride.runtime.settings.values import (
    SECTIONS,
    build,
    check,
    flatten,
    override,
    read_toml,
    to_toml,
)


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("steps", "2M", 2_000_000), ("steps", "1.1m", 1_100_000), ("steps", "500k", 500_000),
        ("steps", "1e6", 10**6), ("steps", 1e6, 10**6), ("steps", "1_000", 1000),
        ("time", "90", 90), ("time", "10m", 600), ("time", "1h30m", 5400), ("time", "5 min", 300),
        ("memory", "GRU", "gru"), ("learning-rate", "3e-4", 3e-4),
    ],
)  # fmt: skip
def test_values_as_people_write_them(name, typed, value):
    assert list(check({name: typed}).values()) == [value]


@pytest.mark.parametrize(
    "wrong",
    [
        {"steps": -1}, {"steps": 0}, {"steps": "2.5"}, {"steps": "lots"}, {"time": "1:30"},
        {"actors": 10**6}, {"actors": True}, {"gamma": "nan"}, {"gamma": 1.5}, {"gamma": "0,9"},
        {"colour": "yes"}, {"model": "huge"}, {"game": 3}, {"learning_rat": 1}, {"frame_size": 50},
        pytest.param({"cells": "observation", "method": "search"}, marks=pytest.mark.go_explore),
        {"minibatch": 4096, "batch": 1024}, {"method": "dqn"}, {"entropy": -1},
        {"buttons": "A,B"}, {"reward": [1]},
        {"batch": 2**20, "frame_size": 160, "colour": True},
    ],
)  # fmt: skip
def test_a_wrong_setting_is_refused_by_name_and_nothing_is_made(wrong, tmp_path):
    with pytest.raises(UserError, match=next(iter(wrong))):
        brief = {"game": "Pong", "steps": 1}  # in case it is not refused
        joyride.train(device="cpu", run_dir=tmp_path / "run", **brief | wrong)
    assert not (tmp_path / "run").exists()


def test_no_two_sections_share_a_name():
    names = [field.name for section in SECTIONS.values() for field in fields(section)]
    assert len(names) == len(set(names))


def test_a_runs_toml_gives_the_same_config_even_as_windows_saves_it(tmp_path):
    config = resolve(check({"game": "Pong", "method": "a3c", "time": "2m", "mode": 1})).config
    path = tmp_path / "config.toml"
    path.write_text(to_toml(flatten(config)), encoding="utf-8-sig", newline="\r\n")
    assert resolve(read_toml(path)).config == config != Config()


@pytest.mark.parametrize(
    ("text", "cause"), [("gamma = ", "line 1|end of"), ("format_version = 2", "format_version")]
)
def test_a_bad_file_is_named(text, cause, tmp_path):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(UserError, match=rf"bad\.toml.*({cause})"):
        read_toml(tmp_path / "bad.toml")


def test_what_is_given_beats_a_preset_and_a_new_budget_replaces_the_old():
    config = resolve({"game": "Pong", "method": "a3c", "epochs": 2, "device": "cpu"}).config
    assert (config.learner.epochs, config.method["gae_lambda"], config.run.steps) == (2, 1, 10**7)
    assert override({"steps": 5, "seed": 1}, {"time": 9}) == {"seed": 1, "time": 9}


def test_resuming_refuses_by_name_what_cannot_change():
    stored = flatten(build({"game": "Pong", "method": "ppo", "steps": 5}))
    assert resolve({"entropy": 0.5}, stored).settings.entropy == 0.5
    with pytest.raises(UserError, match="frame_stack is 4"):
        resolve({"frame_stack": 2}, stored)


def test_the_command_line_reports_an_error_without_a_traceback(tmp_path):
    result = call("train.py", tmp_path, game="Pongg")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: There is no game called 'Pongg'. The nearest are: Pong")


def test_help_and_actors_do_not_load_torch():
    code = "import sys, train, joyride.cli, joyride.actors.process\n"
    code += "sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
    text = call("train.py", ROOT, help=True).stdout
    assert len(text.splitlines()) < 40
    assert (text.count("python train.py"), "--game" in text, "--frame-size" in text) == (
        3,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        (["--help", "all"], "--frame-size"),
        (["--help", "rnd"], "--bonus-weight"),
        ([f"--method={ROOT}/examples/kl_penalty.py:KLPenalty", "-h"], "weight of the KL penalty"),
    ],
)
def test_more_settings_are_shown_on_request(flags, shown, capsys):
    with pytest.raises(SystemExit):
        main(["train", *flags])
    assert shown in capsys.readouterr().out


def test_another_methods_setting_is_passed_over():
    assert "labels" not in resolve({"game": "Pong", "method": "ppo", "labels": 5}).config.method
