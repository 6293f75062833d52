import pytest

from joyride.actors.tasks import WholeGame
from joyride.config import GameConfig
from joyride.envs import make_exact_game
from joyride.envs.profiles import PROFILES, profile_for


def test_pitfall_rooms_are_counted_and_numbered_in_walking_order():
    game, profile, episodes = (
        make_exact_game(GameConfig("Pitfall", max_frames=240)),
        PROFILES["Pitfall"](),
        [],
    )
    task = WholeGame(game, profile, episodes.append)
    task.restart()
    assert profile.room(game.ram()) == 0
    while not episodes:
        task.step(game.spec.actions.index("LEFT"))
    assert profile.room(game.ram()) == 254
    assert episodes[0].rooms == 2


def test_pitfalls_clock_runs_only_in_rooms_with_something_to_time():
    game, profile, clocks = make_exact_game(GameConfig("Pitfall")), PROFILES["Pitfall"](), set()
    assert profile.beat(game.ram()) is None
    while profile.room(game.ram()) == 0:
        game.advance(game.spec.actions.index("LEFT"))
    for _ in range(200):
        game.advance(0)
        clocks.add((profile.beat(game.ram()), profile.clock(game.ram())))
    beats, steps = map(set, zip(*clocks, strict=True))
    assert 4 < len(beats) < len(steps) <= 64


def test_montezuma_is_in_the_air_then_dying_after_walking_off_the_ledge():
    game, profile = make_exact_game(GameConfig("MontezumaRevenge")), PROFILES["MontezumaRevenge"]()
    assert (profile.room(game.ram()), profile.position(game.ram())) == (1, (81, 85))
    fell = False
    while game.lives() == 6:
        assert not profile.dying(game.ram())
        fell |= profile.position(game.ram()) is None
        game.advance(game.spec.actions.index("RIGHT"))
    assert fell
    assert profile.dying(game.ram())


def test_every_room_has_its_own_square():
    for name, rooms in (("MontezumaRevenge", 24), ("Pitfall", 255)):
        assert len({PROFILES[name]().map_square(room) for room in range(rooms)}) == rooms


@pytest.mark.parametrize("frame_skip", [2, 4, 8])
def test_a_profile_counts_in_the_runs_own_steps(frame_skip):
    config = GameConfig("MontezumaRevenge", frame_skip=frame_skip)
    profile, game, clocks = profile_for(config), make_exact_game(config), []
    for _ in range(128 // frame_skip):
        game.advance(0)
        clocks.append(profile.clock(game.ram()))
    assert sorted(clocks) == list(range(128 // frame_skip))
    assert not profile.overstayed(692 // frame_skip)  # the treasure room's own time
    assert profile.overstayed(720 // frame_skip)
