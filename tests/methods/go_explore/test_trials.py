import pytest

from joyride.config import GameConfig
from joyride.envs import make_game
from joyride.envs.profiles import Montezuma
from joyride.methods.go_explore.robustify.role import TrialGame


@pytest.mark.parametrize(
    ("rooms", "bonus", "length"), [(1, False, 31), (50, False, 80), (50, True, 11)]
)
def test_a_trial_lasts_while_it_finds_rooms_but_not_in_an_endless_bonus(
    rooms, bonus, length, monkeypatch
):
    monkeypatch.setattr(TrialGame, "PATIENCE", 29)
    profile, games = Montezuma(), []
    profile.in_bonus_room, profile.bonus_limit = lambda _: bonus, 10
    trial = TrialGame(make_game(GameConfig("MontezumaRevenge"), 0), profile, games.append)
    profile.room = lambda _: min(trial.steps, rooms)
    trial.restart()
    while not trial.step(0)[1]:
        pass
    assert [game.length for game in games] == [length]
