import gc
import random
import weakref
from collections import Counter

import numpy as np
import pytest

from joyride.methods.go_explore.cells import END, NOVEL
from joyride.methods.go_explore.novelty import NoveltyTable
from joyride.methods.go_explore.routes import Route
from joyride.methods.go_explore.search.archive import DOOMED_AFTER, LEADING, Archive
from joyride.methods.go_explore.search.cell import Cell
from joyride.methods.go_explore.search.rollouts import Rollout, Visit
from joyride.methods.go_explore.search.score_table import ScoreTable
from joyride.methods.go_explore.search.selection import (
    EDGE_BONUS,
    ROOM_STEPS,
    Counts,
    PixelFrontier,
    RamFrontier,
)
from joyride.methods.go_explore.settings import SearchSettings
from joyride.methods.go_explore.trail import Place, Trail

NOVELTY = NoveltyTable()


def visit(key, score=0, steps=1):
    return Visit(key, b"state", Trail(score, steps), score, key, None)


def rollout(actions, *visits, died=False):
    return Rollout(actions, {v.key for v in visits}, list(visits), died, False)


def new_archive(max_cells=100, rule=RamFrontier):
    root = Cell(*visit(0, steps=0), Route())
    return Archive(
        [root], rule(SearchSettings(), random.Random(0), NOVELTY), ScoreTable(64), max_cells
    )


def test_a_higher_score_then_a_shorter_route_replaces_a_cell():
    archive = new_archive()
    for actions, score, kept in (
        (b"aaa", 1, b"aaa"),
        (b"b", 0, b"aaa"),
        (b"ccc", 1, b"aaa"),
        (b"dd", 1, b"dd"),
        (b"eeeee", 2, b"eeeee"),
    ):
        archive.absorb(archive.root, rollout(actions, visit(7, score, len(actions))))
        assert archive.cells[7].route.actions() == archive.best.route.actions() == kept


def test_routes_share_prefixes_and_outlive_the_cells_they_passed():
    archive = new_archive()
    archive.absorb(archive.root, rollout(b"abcde", visit(1, steps=2), visit(2, steps=4)))
    first, second = archive.cells[1], archive.cells[2]
    assert second.route.parent is first.route
    archive.absorb(archive.root, rollout(b"z", visit(1)))
    archive.absorb(first, rollout(b"xy", visit(3, steps=4)))  # was under way when 1 was replaced
    assert [archive.cells[key].route.actions() for key in (1, 2, 3)] == [b"z", b"abcd", b"abxy"]
    assert first not in {archive.choose() for _ in range(200)}


def test_the_three_counts():
    archive = new_archive()
    for found in (1, 1, 1, 2, 2):
        archive.root.chosen += 1
        archive.root.fruitless += 1
        archive.absorb(archive.root, rollout(b"a", visit(found)))
    assert (archive.root.chosen, archive.root.fruitless) == (5, 1)
    assert (archive.cells[1].seen, archive.cells[2].seen) == (3, 2)


@pytest.mark.parametrize(
    ("lengths", "kept"), [([3] * DOOMED_AFTER, False), ([3, 5, 3, 3, 3, 3], True)]
)
def test_a_cell_that_dies_whatever_is_done_is_dropped(lengths, kept):
    archive = new_archive()
    archive.absorb(archive.root, rollout(b"a", visit(1)))
    cell = archive.cells[1]
    for length in lengths:
        archive.absorb(cell, rollout(b"a" * length, died=True))
    assert (1 in archive.cells) == kept


@pytest.mark.parametrize("rule", [RamFrontier, PixelFrontier])
def test_memory_is_bounded_and_the_start_and_the_best_stay(rule):
    class State:
        pass

    archive, alive = new_archive(100, rule), weakref.WeakSet()
    archive.absorb(archive.root, rollout(b"a", visit(1, score=9)))
    archive.best.seen = 10**9
    for key in range(2, 3000):
        alive.add(state := State())
        archive.absorb(archive.root, rollout(b"a", visit(key)._replace(state=state)))
        assert len(archive.cells) <= 100
    gc.collect()
    assert {0, 1} <= archive.cells.keys()
    assert len(alive) < 300


@pytest.mark.parametrize("rule", [Counts, PixelFrontier])
def test_cells_are_drawn_by_their_present_weights(rule):
    selection = rule(SearchSettings(seen_power=1), random.Random(0), NOVELTY)
    cells = [Cell(*visit(0), Route(), 1, key, key) for key in range(4)]
    for cell in cells:
        selection.enter(cell)
    cells[1].seen = 9  # a fall that the selection is not told of
    drawn = Counter(selection.choose() for _ in range(20_000))
    total = sum(map(selection.weight, cells))
    for cell in cells:
        assert drawn[cell] / 20_000 == pytest.approx(selection.weight(cell) / total, abs=0.01)
    assert drawn[cells[1]] < 0.6 * drawn[cells[3]]


def test_a_cell_is_favoured_until_its_items_get_as_far_as_others_have():
    selection = RamFrontier(SearchSettings(), random.Random(0), NOVELTY)

    def enter(items, x):
        cell = Cell(x, b"", Trail(), 0, 1, Place(0, 7, items, x, 80), Route())
        selection.enter(cell)
        return cell

    enter(items=0, x=16)
    behind = enter(items=1, x=8)
    assert selection.weight(behind) == EDGE_BONUS
    enter(items=1, x=16)
    assert selection.weight(behind) == 1


def test_a_room_tires_with_the_steps_from_it_in_that_level():
    selection = RamFrontier(SearchSettings(), random.Random(0), NOVELTY)
    places = Place(0, 7, 0, 16, 80), Place(0, 7, 1, 99, 80), Place(1, 7, 0, 16, 80)
    cells = [Cell(n, b"", Trail(), 0, n, place, Route()) for n, place in enumerate(places)]
    selection.note(cells[0], rollout(b"a" * ROOM_STEPS))
    assert list(map(selection.weight, cells)) == [0.25, 0.25, 1]


def test_choosing_looks_at_a_few_cells_however_many_there_are():
    class Watched(RamFrontier):
        looks = 0

        def weight(self, cell):
            self.looks += 1
            return super().weight(cell)

    selection = Watched(SearchSettings(), random.Random(0), NOVELTY)
    for key in range(20_000):
        selection.enter(Cell(*visit(key), Route()))
    selection.looks = 0
    for _ in range(100):
        selection.choose().seen += 1
    assert selection.looks < 500


def test_a_scene_full_of_cells_gets_no_more_rollouts_than_a_quiet_one():
    selection = PixelFrontier(SearchSettings(), random.Random(0), NOVELTY)
    for key in range(1000):
        selection.enter(Cell(*visit(key)._replace(area=2 if key < 25 else 4), Route()))
    drawn = Counter(selection.choose().area for _ in range(1000))
    assert drawn[2] == pytest.approx(500, abs=50)


def test_a_scene_of_one_cell_gets_few_rollouts():
    selection = PixelFrontier(SearchSettings(), random.Random(0), NOVELTY)
    for key in range(100):
        selection.enter(Cell(*visit(key)._replace(area=4 if key else 2), Route()))
    assert 20 < Counter(selection.choose().area for _ in range(1000))[2] < 200


def test_a_new_sight_is_favoured_until_it_has_often_been_seen():
    novelty, squares = NoveltyTable(), np.ones((1, 1), np.uint64)
    selection = PixelFrontier(SearchSettings(), random.Random(0), novelty)
    (sight,) = news = novelty.new_in(squares, 0, 0)
    cell = Cell(*visit(int(sight) + 1)._replace(area=NOVEL), Route())
    fresh = selection.weight(cell)
    for _ in range(9):
        novelty.new_in(squares, 0, 0, count=True)
    assert selection.weight(cell) == pytest.approx(fresh / 10)
    novelty.record(news, 100, 1)
    assert selection.weight(cell) == fresh


def test_leading_cells_pass_to_another_archive_unless_it_has_better():
    ours, theirs = new_archive(), new_archive()
    ours.absorb(ours.root, rollout(b"abc", visit(1, 5, 1), visit(2, 5, 2), visit(3, 0, 3)))
    theirs.absorb(theirs.root, rollout(b"z", visit(2, 9)))
    for cell in ours.take_leading():
        theirs.adopt(visit(cell.key, *cell.trail[:2]), cell.route)
    assert {key: cell.route.actions() for key, cell in theirs.cells.items()} == {
        0: b"",
        1: b"a",
        2: b"z",
    }
    assert not ours.take_leading()


def test_the_best_cell_passes_on_however_many_are_found_after_it():
    archive = new_archive()
    archive.absorb(archive.root, rollout(b"a", visit(END, 320)))
    for key in range(1, 2 * LEADING):
        archive.absorb(archive.root, rollout(b"b", visit(key, 310)))
    assert archive.cells[END] in archive.take_leading()
