from types import SimpleNamespace

import pytest

from joyride.config import GameConfig
from joyride.envs import make_exact_game
from joyride.envs.profiles import PROFILES
from joyride.methods.go_explore.trail import Tracker


@pytest.mark.parametrize(
    "readings",
    [
        [(6, 146), (7, 149), (7, 4)],  # the room changes first
        [(6, 146), (6, 4), (7, 6), (7, 10)],  # the position does
        [(6, 146), (7, 149), (7, 149), (7, 4)],  # the position takes two steps to follow
    ],
)
def test_the_far_side_of_a_room_is_never_reported_on_the_way_out_of_it(readings, monkeypatch):
    game, ram = make_exact_game(GameConfig("MontezumaRevenge")), bytearray(128)
    ram[86], ram[43] = 255, 235
    ram[3], ram[42] = readings[0]
    monkeypatch.setattr(game, "ram", lambda: ram)
    tracker, places = Tracker(game, PROFILES["MontezumaRevenge"]()), []
    for ram[3], ram[42] in readings:
        tracker.note(0)
        places += [(tracker.room, tracker.position[0] - 4)] if tracker.position else []
    assert places == [readings[0], readings[-1]]


def test_a_quick_return_to_a_room_never_lands_on_its_far_side():
    ram = bytearray(128)
    ram[43], ram[86] = 235, 255
    game = SimpleNamespace(ram=lambda: ram, lives=lambda: 5)
    ram[3], ram[42] = 22, 144
    tracker, places = Tracker(game, PROFILES["MontezumaRevenge"]()), []
    for ram[3], ram[42] in ((23, 0), (22, 0), (22, 0), (22, 150)):
        tracker.note(0)
        places.append(tracker.position)
    assert places == [None, None, None, (154, 85)]
