import numpy as np

from joyride.methods.go_explore.cells import NOVEL
from joyride.methods.go_explore.novelty import NoveltyTable, scene_of, squares_of
from searching import searched


def screen(player, enemy, wall=120):
    gray = np.zeros((160, 160), np.uint8)
    gray[:, wall : wall + 40] = 50
    gray[8:16, player : player + 8], gray[40:48, enemy : enemy + 8] = 100, 200
    return squares_of(gray)


def test_a_scene_changes_with_the_walls_and_not_with_the_sprites():
    assert scene_of(screen(0, 0)) == scene_of(screen(32, 16)) != scene_of(screen(0, 0, wall=80))


def test_a_new_pairing_of_old_places_is_no_news_until_the_score_is_higher():
    novelty = NoveltyTable()
    for squares in (screen(0, 0), screen(16, 16)):
        novelty.record(novelty.new_in(squares, 0, -5), -5, 1)
    assert not len(novelty.new_in(screen(0, 16), 0, -5))
    assert len(novelty.new_in(screen(32, 16), 0, -5)) == 1
    assert len(novelty.new_in(screen(0, 16), 0, -4)) == 400


def test_glimpses_add_up():
    novelty, left = NoveltyTable(), []
    for _ in range(3):
        left.append(len(news := novelty.new_in(screen(0, 0), 0, 0)))
        novelty.record(news, 0, 0.5)
    assert left == [400, 400, 0]


def test_new_sights_make_cells_mostly_where_the_player_is_in_control():
    cells = searched(4000, cells="pixels").archive.cells.values()
    novel, plain = ([bool(c.place) for c in cells if c.area & NOVEL == bit] for bit in (1, 0))
    assert len(novel) > 10
    assert np.mean(novel) > np.mean(plain) + 0.1  # a place is only known on the ground
