import random
from types import SimpleNamespace

import numpy as np
import pytest

from joyride.config import GameConfig, LearnerConfig
from joyride.envs import make_exact_game
from joyride.methods.go_explore.cells import PixelCells
from joyride.methods.go_explore.robustify.curriculum import Curriculum
from joyride.methods.go_explore.robustify.guide import Guide
from joyride.methods.go_explore.robustify.ram_bytes import _fleeting, place_bytes, room_byte
from joyride.methods.go_explore.robustify.task import RouteTask
from joyride.methods.go_explore.robustify.waypoints import Locator
from joyride.methods.go_explore.routes import follow
from joyride.methods.go_explore.settings import RouteSettings


def test_rooms_that_look_alike_are_told_apart_without_a_profile():
    rules = GameConfig("PrivateEye")
    left = make_exact_game(rules).spec.actions.index("LEFT")
    curriculum = Curriculum(Locator(PixelCells(11, 8, 8)), np.ones(18, np.float32))
    course = curriculum.set_route(make_exact_game(rules), None, bytes([left]) * 200)
    rooms = [curriculum.names[stage].split(",")[0] for stage in curriculum.stages]
    assert rooms[:4] == ["room 0", "room 31", "room 30", "room 29"]
    assert course.snapshots[curriculum.stages[0]][0].trail.steps == 1


@pytest.mark.parametrize("steps", [0, 1, 400])
def test_a_game_of_one_screen_has_no_rooms(steps):
    game = make_exact_game(GameConfig("Freeway"))
    assert room_byte(follow(game, None, bytes([1]) * steps)) is None


@pytest.mark.parametrize(
    ("name", "addresses"),
    [("MontezumaRevenge", (42, 43)), ("MsPacman", (10, 16)), ("Freeway", (14,))],
)
def test_the_players_place_is_found_by_steering(name, addresses):
    game, rng = make_exact_game(GameConfig(name)), random.Random(0)
    route = b"".join(bytes([rng.randrange(len(game.spec.actions))]) * 8 for _ in range(60))
    assert place_bytes(game, route) == addresses


def test_places_that_look_alike_are_told_apart_without_a_profile():
    rules = GameConfig("PrivateEye")
    right = make_exact_game(rules).spec.actions.index("RIGHT")
    curriculum = Curriculum(Locator(PixelCells(1, 1, 2)), np.ones(18, np.float32))
    curriculum.set_route(make_exact_game(rules), None, bytes([right]) * 100)
    assert curriculum.plan().distances.max() > 80


@pytest.mark.parametrize(("rooms", "fleeting"), [("aaacccb", {"b"}), ("aaabbbcccb", set())])
def test_a_room_that_is_crossed_on_the_way_out_is_not_fleeting(rooms, fleeting):
    route = [SimpleNamespace(stage=room, points=0) for room in rooms]
    route.append(SimpleNamespace(stage="b, with points", points=100))
    assert _fleeting(SimpleNamespace(locate=lambda step: step), route) == fleeting


def paying(room, x):
    """PrivateEye, with 100 points more for a car that drives rightwards over that spot."""
    game = make_exact_game(GameConfig("PrivateEye"))
    for name in ("step", "advance"):

        def play(action, usual=getattr(type(game), name)):  # noqa: B008
            usual(game, action)
            return 100 * (game.ram()[92] == room and x <= game.ram()[63] < x + 4)

        setattr(game, name, play)
    return game


@pytest.mark.parametrize(
    ("room", "x", "outcome"), [(1, 22, "passed"), (0, 132, "passed"), (1, 100, "strayed")]
)
def test_points_at_a_rooms_edge_may_come_on_either_side_of_it(room, x, outcome, monkeypatch):
    locator, game, outcomes = Locator(PixelCells(11, 8, 8)), paying(room, x), []
    route = bytes([game.spec.actions.index("RIGHT")]) * 100
    curriculum, guide = Curriculum(locator, np.ones(18, np.float32)), Guide(locator, None)
    guide.follow(curriculum.set_route(paying(1, 22), None, route))
    guide.follow(curriculum.plan()._replace(weights=[]))
    assert curriculum.names[curriculum.stages[1]].endswith("score 100")
    monkeypatch.setattr(guide, "note_outcome", lambda _, outcome: outcomes.append(outcome))
    task = RouteTask(game, None, guide, RouteSettings(), LearnerConfig(), 0)
    task.restart()
    next(action for action in route if task.step(action)[1])
    assert set(outcomes) == {outcome}
