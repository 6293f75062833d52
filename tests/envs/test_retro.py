import json
import random
import subprocess
import sys

import imageio_ffmpeg
import pytest

import joyride
from helpers import ROOT, TINY, summary
from joyride.cli import main
from joyride.config import GameConfig, UserError
from joyride.envs import make_game

stable_retro = pytest.importorskip("stable_retro")
GAME = "Airstriker-Genesis-v0"


def test_games_that_share_the_emulator_play_as_they_would_alone():
    rules = GameConfig(GAME, buttons="noop, b, left + B, RIGHT", frame_skip=6)
    actions = random.Random(0).choices(range(4), k=250)

    def play(games):
        return [[(g.step(a), g.frame.tobytes(), g.lives()) for g in games][-1] for a in actions]

    alone = play([make_game(rules, 1)])
    assert play([make_game(rules, 2), make_game(rules, 1)]) == alone
    assert sum(reward for reward, _, _ in alone) > 0
    assert make_game(rules, 0).spec.actions == ("NOOP", "B", "LEFT+B", "RIGHT")


def test_a_state_is_small_and_restoring_it_pays_nothing():
    game = make_game(GameConfig(GAME, buttons="NOOP,B"), 0)
    start, step = game.save(), 0
    while not game.step(step := 1 - step):
        assert not game.ended()
    scored = game.save()
    game.restore(start)
    game.step(0)
    game.restore(scored)
    assert game.step(0) == 0
    assert len(scored) < 50_000


def test_replay_trains_and_plays(tmp_path):
    joyride.train(game=GAME, method="replay", steps=300, actors=1, run_dir=tmp_path, **TINY)
    assert summary(tmp_path)["stored"] >= 300
    agent = joyride.load(tmp_path)
    assert len(agent.evaluate(2, rules=agent.rules(max_frames=200))["scores"]) == 2


@pytest.mark.go_explore
def test_go_explore_runs_and_its_route_replays(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("joyride.methods.go_explore.search.states.LEGS", 4)
    settings = {"method": "go-explore", "max_frames": 600, "actors": 1, "rollout": 15}
    settings |= {"buttons": "NOOP,B", "hold": 0, "frame_size": 36, "search_share": 0.5}
    joyride.train(game=GAME, steps=800, run_dir=tmp_path, **settings, **TINY)
    assert "Training from starts" in capsys.readouterr().out
    main(["play", f"--checkpoint={tmp_path}", "--route", "--json"])
    replayed = json.loads(capsys.readouterr().out)["route_score"]
    assert replayed == summary(tmp_path)["search"]["best_score"] > 0
    main(["play", f"--checkpoint={tmp_path}", f"--record={tmp_path}/a.mp4", "--max-frames=200"])
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == 50


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"game": "SonicTheHedgehog-Genesis"}, "python -m stable_retro.import"),
        ({"game": GAME, "buttons": "LEFT,FIRE"}, "no 'FIRE'. This console has B, A"),
    ],
)
def test_a_missing_rom_or_button_gets_its_remedy(settings, remedy):
    with pytest.raises(UserError, match=remedy):
        joyride.train(**settings)


def test_a_missing_extra_gets_its_command():
    code = "import sys; sys.modules['stable_retro'] = None\n"
    code += f"from joyride.cli import main; main(['train', '--game={GAME}'])"
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert result.stderr == "Error: Console games need stable-retro: pip install stable-retro\n"
