import itertools
import json
import shutil
import subprocess

import pytest

from helpers import VAULT, command, wait_for
from joyride.cli import main
from joyride.config import GameConfig
from joyride.envs import make_exact_game
from joyride.playback.keyboard import Recording
from joyride.runtime.settings.resolve import default_rules


def hold(recording, steps, *keys):
    for _ in range(steps):
        recording.obey({k for k in keys if not k.islower()}, {k for k in keys if k.islower()})
    return [step.action for step in recording.steps]


def test_what_is_paused_or_rewound_is_not_in_the_route():
    recording = Recording(make_exact_game(GameConfig("Freeway")))
    assert hold(recording, 5) == hold(recording, 2, "rewind") == []
    hold(recording, 20, "UP")
    screen = recording.game.screen()
    assert len(hold(recording, 3)) == 23
    hold(recording, 1, "pause")
    assert len(hold(recording, 9)) == 23
    hold(recording, 4, "DOWN")
    hold(recording, 7, "rewind")
    assert hold(recording, 9) == [1] * 20
    assert (recording.game.screen() == screen).all()
    actions = hold(recording, 180, "UP")
    replay = make_exact_game(GameConfig("Freeway"))
    assert sum(map(replay.advance, actions)) == recording.score > 0
    assert replay.ram() == recording.game.ram()


def test_a_game_with_no_noop_waits_for_keys_and_its_end_can_be_taken_back():
    recording = Recording(make_exact_game(default_rules(VAULT)))
    hold(recording, 1, "RIGHT", "1")
    assert hold(recording, 5) == [1]
    for key in itertools.islice(itertools.cycle("13"), 40):
        hold(recording, 1, "DOWN", key)
    hold(recording, 40, "RIGHT", "1")
    assert recording.game.ended()
    hold(recording, 1, "rewind")
    assert not recording.game.ended()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({}, "needs a display"),
        ({"save_route": "mine.json"}, "mine.json exists"),
        ({"save_route": "mine.mp4"}, "must end in .json"),
        ({"json": True}, "leave out json"),
    ],
)
def test_what_would_lose_a_game_is_refused_before_it(settings, reason, tmp_path, monkeypatch):
    (tmp_path / "mine.json").write_text("mine")
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(SystemExit, match=reason):
        main(["play", *command("", game="Freeway", **settings)[2:]])
    assert (tmp_path / "mine.json").read_text() == "mine"


@pytest.mark.skipif(not shutil.which("xdotool"), reason="no xdotool")
def test_real_keys_play_rewind_and_save(screen, tmp_path):
    env, picture = screen
    (tmp_path / "route.json").write_text("mine")

    def keys(*words):
        subprocess.run(["xdotool", "mousemove", "640", "450", *words], env=env, check=True)

    def shows_an_action():
        return picture.read_bytes().count(bytes([0x3C, 0xA3, 0xF2])) > 1000

    with subprocess.Popen(command("play.py", game="freeway"), cwd=tmp_path, env=env) as play:
        try:
            wait_for(lambda: keys("key", "Down") or shows_an_action())
            keys("keydown", "BackSpace")
            wait_for(lambda: not shows_an_action(), 30)
            keys("keyup", "BackSpace", "keydown", "Up")
            wait_for(shows_an_action, 30)
            keys("key", "Escape")
            assert play.wait(30) == 0
        finally:
            play.kill()
    route = json.loads((tmp_path / "route-2.json").read_text())
    assert (route["game"], set(route["actions"])) == ("Freeway", {1})
