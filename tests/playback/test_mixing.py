import itertools
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from warm import Program

import joyride
from helpers import TINY, command, wait_for
from joyride.config import PlayConfig, UserError
from joyride.playback.mixing import Mix
from joyride.playback.script import read_script, turns

ACTIONS = ("NOOP", "FIRE", "RIGHT")


def parsed(tmp_path, text, **how):
    (tmp_path / "s.txt").write_text(text, **how)
    return turns(read_script(tmp_path / "s.txt", ["Ann", "bob"], ACTIONS))


def test_a_script_as_windows_saves_it(tmp_path):
    text = "hop = right for 2, FIRE  # twice\n\n  HOP for 2,\nann for 1 step\nNOOP\nbob"
    script = parsed(tmp_path, text, encoding="utf-8-sig", newline="\r\n")
    assert list(itertools.islice(script, 11)) == [2, 2, 1, 2, 2, 1, "Ann", 0, "bob", "bob", "bob"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("JUMP", "no 'jump'"), ("FIRE for -3", "Expected NAME"), ("FIRE 3", "Expected NAME"),
        ("fire = RIGHT", "taken"), ("a b = FIRE", "Name a sequence"), ("a = a", "no 'a'"),
    ],
)  # fmt: skip
def test_a_mistake_names_its_line(line, message, tmp_path):
    with pytest.raises(UserError, match=f"s.txt, line 3: .*{message}"):
        parsed(tmp_path, f"# first\nFIRE\n{line}\n")


def test_policies_a_script_and_keys_take_turns(pong, tmp_path):
    (tmp_path / "s.txt").write_text("b for 2, LEFT, a for 1, FIRE for 99")
    serial = TINY | {"steps": 64, "single_process": True}
    other = joyride.train(game="Pong", method="replay", run_dir=tmp_path / "b", **serial)
    options = PlayConfig(policy=(f"a={pong}", f"b = {other}"), script=str(tmp_path / "s.txt"))
    window = SimpleNamespace(digit=0, buttons=set())
    game = Mix(options).play(0, window)
    assert [m.player for m in itertools.islice(game, 5)] == ["b", "b", "script", "a", "script"]
    played = []
    for window.digit, window.buttons in (
        (0, {"LEFT", "FIRE", "UP"}),
        (0, set()),
        (2, set()),
        (0, set()),
    ):
        played.append(next(game))
    assert [moment.player for moment in played] == ["keyboard", "keyboard", "b", "b"]
    assert [m.game.spec.actions[m.action] for m in played[:2]] == ["LEFTFIRE", "NOOP"]


@pytest.mark.skipif(not shutil.which("xdotool"), reason="no xdotool")
def test_a_real_key_takes_over_in_the_window(screen, tmp_path):
    env, picture = screen
    untrained = {"steps": 64, "learning_rate": 1e-9, "single_process": True}
    pong = joyride.train(game="Pong", run_dir=tmp_path / "run", **untrained, **TINY)

    def longest_bar():
        orange, row = bytes([0x3C, 0xA3, 0xF2]), 1280 * 4
        data = picture.read_bytes()[-900 * row :]
        return max(data[start : start + row].count(orange) for start in range(0, len(data), row))

    with Program(command("play.py", policy=f"a={pong}", render=True)[1:], cwd=tmp_path, env=env):
        assert wait_for(longest_bar) < 115  # a policy hedges, and a key does not
        keys = ["xdotool", "mousemove", "640", "450", "keydown", "Left"]
        subprocess.run(keys, env=env, check=True)
        wait_for(lambda: longest_bar() > 119, 30)
