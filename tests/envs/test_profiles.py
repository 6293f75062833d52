from joyride.actors.tasks import WholeGame
from joyride.config import GameConfig
from joyride.envs import make_exact_game
from joyride.envs.profiles import PROFILES


def test_pitfall_rooms_are_counted_and_numbered_in_walking_order():
    game, profile, episodes = (
        make_exact_game(GameConfig("Pitfall", max_frames=240)),
        PROFILES["Pitfall"],
        [],
    )
    task = WholeGame(game, profile, episodes.append)
    assert profile.room(game.ram()) == 0
    while not episodes:
        task.step(game.spec.actions.index("LEFT"))
    assert profile.room(game.ram()) == 254
    assert episodes[0].rooms == 2


def test_montezuma_is_in_the_air_then_dying_after_walking_off_the_ledge():
    game, profile = make_exact_game(GameConfig("MontezumaRevenge")), PROFILES["MontezumaRevenge"]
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
        assert len({PROFILES[name].map_square(room) for room in range(rooms)}) == rooms
