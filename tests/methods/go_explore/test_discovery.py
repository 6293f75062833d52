"""Working out a profile, checked against the hand-written ones and against known addresses."""

import random

import numpy as np
import pytest

from joyride.config import GameConfig, LearnerConfig
from joyride.envs import make_exact_game
from joyride.envs.profiles import Montezuma
from joyride.methods.go_explore.found_profile import FoundProfile
from joyride.methods.go_explore.robustify.curriculum import Curriculum
from joyride.methods.go_explore.robustify.guide import Guide
from joyride.methods.go_explore.robustify.task import RouteTask
from joyride.methods.go_explore.robustify.waypoints import Locator
from joyride.methods.go_explore.routes import follow
from joyride.methods.go_explore.search.cycles import with_cycles
from joyride.methods.go_explore.search.discovery import _find_rest, discover
from joyride.methods.go_explore.settings import RouteSettings
from joyride.methods.go_explore.trail import Tracker
from searching import practising, searched

MONTEZUMA = GameConfig("MontezumaRevenge")
FOUND = FoundProfile((3,), ((42, 1, 2), (43, -1, 318)), ((2, 4), (86, 255)))
CAR = FoundProfile((92,), ((63, 1, 4), (86, -1, 184)), ())  # PrivateEye's


def wandering(game, legs=60):
    rng = random.Random(0)
    return b"".join(bytes([rng.randrange(len(game.spec.actions))]) * 8 for _ in range(legs))


def discovered(rules, route=None):
    game = make_exact_game(rules)
    route = route or wandering(game)
    states = [game.save() for t in follow(game, None, route) if t.steps % 3 == 0]
    return discover(make_exact_game(rules), states, [route])


def test_what_is_found_of_montezuma_agrees_with_its_profile():
    search, game = searched(6000), make_exact_game(MONTEZUMA)
    states = [search.game_at(cell).save() for cell in search.archive.cells.values()]
    found = discover(make_exact_game(MONTEZUMA), states[:200], [])
    assert {"LEFT", "RIGHTFIRE"} < set(found.actions) <= set(Montezuma.actions)
    pairs, profile = [], Montezuma()
    for number, state in enumerate(states):
        game.restore(state)
        for _ in range(3):
            game.advance(number % 18)
        ram = game.ram()
        pairs.append((found.position(ram), None if profile.dying(ram) else profile.position(ram)))
    assert 0.1 < np.mean([theirs is None for _, theirs in pairs]) < 0.6
    assert np.mean([(ours is None) == (theirs is None) for ours, theirs in pairs]) > 0.9
    errors = [np.subtract(ours, theirs) for ours, theirs in pairs if ours and theirs]
    assert len(errors) > 50
    assert np.abs(errors).max() < 6


def test_values_that_a_wrong_room_byte_only_passes_through_do_not_fill_the_sample(monkeypatch):
    search, samples = searched(6000), []
    cells = [cell for cell in search.archive.cells.values() if cell.place]
    for room, cell in enumerate(cells[:6], 100):
        cell.place = cell.place._replace(room=room)
    passing = {search.game_at(cell).save() for cell in cells[:6]}
    monkeypatch.setattr(search, "_given", None)
    module = "joyride.methods.go_explore.search.search"
    monkeypatch.setattr(f"{module}.discover", lambda game, states, *_: samples.extend(states))
    search.discover()
    assert 0 < np.mean([state in passing for state in samples]) < 0.5


@pytest.mark.parametrize(("name", "addresses"), [("MsPacman", [10, 16]), ("Freeway", [14])])
def test_a_game_of_one_screen_has_a_place_and_no_rooms(name, addresses):
    found = discovered(GameConfig(name))
    assert [address for address, slope, _ in found.axes if slope] == addresses
    assert found.room_bytes == ()


def test_a_known_sign_of_a_jump_stays_until_states_in_control_refute_it():
    rams, free = np.zeros((100, 3), np.uint8), np.arange(100) >= 20
    rams[:20, 0], rams[60:, 2] = 1, 1
    assert _find_rest(rams, free, {}) == ((0, 0),)
    assert _find_rest(rams, free, {1: 0, 2: 0}) == ((1, 0), (0, 0))


def test_rooms_that_look_alike_are_told_apart():
    rules = GameConfig("PrivateEye")
    route = bytes([make_exact_game(rules).spec.actions.index("LEFT")]) * 250
    curriculum = Curriculum(Locator(None))
    curriculum.set_route(make_exact_game(rules), discovered(rules, route), route)
    rooms = [curriculum.course.stages[stage].name.split(",")[0] for stage in curriculum.stages]
    assert len(set(rooms)) == len(rooms) > 3


def test_gates_get_the_profiles_beat_and_an_enemy_gets_none():
    game, states = make_exact_game(MONTEZUMA), []
    for room in (1, 1, 7, 7):
        game._ale.setRAM(3, room)
        game._ale.setRAM(42, 77)
        for _ in range(5):
            game.advance(0)
        states.append(game.save())
    found = with_cycles(FOUND, game, states)
    assert list(found.beats) == [7]
    game.restore(states[-1])
    beats = []
    for _ in range(32):
        game.advance(0)
        beats.append((found.beat(game.ram()), Montezuma().beat(game.ram())))
    ours, theirs = (sorted(map(side.count, set(side))) for side in zip(*beats, strict=True))
    assert len(ours) == len(theirs) == 8
    assert np.abs(np.subtract(ours, theirs)).max() <= 1
    game.lives = lambda: 6
    assert not with_cycles(FOUND, game, states).beats


def test_what_moves_is_the_enemy_and_the_player_is_not():
    game = make_exact_game(MONTEZUMA)
    game._ale.setRAM(42, 110)
    game._ale.setRAM(43, 148)  # on the floor, along which the skull rolls
    tracker, errors = Tracker(game, FOUND), []
    for step in range(60):
        tracker.note(game.advance(3 + step // 2 % 2))
        if tracker.enemy and tracker.position and step > 3:
            errors.append(np.subtract(tracker.enemy, Montezuma().enemy(game.ram())))
    assert len(errors) > 10
    assert np.abs(errors).max() < 9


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
    locator, game, outcomes = Locator(None), paying(room, x), []
    route = bytes([game.spec.actions.index("RIGHT")]) * 100
    curriculum, guide = Curriculum(locator), Guide(locator, None)
    guide.follow(curriculum.set_route(paying(1, 22), CAR, route))
    guide.follow(practising(curriculum, []))
    assert curriculum.course.stages[curriculum.stages[1]].name.endswith("score 100")
    monkeypatch.setattr(guide, "note_outcome", lambda _, outcome: outcomes.append(outcome))
    task = RouteTask(game, None, guide, RouteSettings(), LearnerConfig(), 0)
    task.restart()
    next(action for action in route if task.step(action)[1])
    assert set(outcomes) == {outcome}
