from collections import Counter

import numpy as np
import pytest

from joyride.methods.go_explore.robustify.advice import FADE, Advice, Adviser
from joyride.methods.go_explore.robustify.experience import Experience
from joyride.methods.go_explore.robustify.waypoints import DEATH, Result, Waypoint

WAIT, WALK, BACK, CLIMB = range(4)


def plain(x):
    return Waypoint(0, x, x, x)


def advice_from(results, distances):
    """`results` are (start, action, end, times)."""
    experience, adviser = Experience(), Adviser(np.ones(4, np.float32))
    for start, action, end, times in results:
        experience.add(Counter({Result(*start[1:], *end[1:], action, 1): times}))
    for _ in range(5):
        sheets = adviser.advise(experience, *map(np.array, zip(*distances.items(), strict=True)))
    return Advice(*sheets)


def test_the_shortest_way_is_advised_and_the_advice_fades():
    here, distances = plain(2), {1: 2, 2: 1, 3: 0}
    results = [(here, BACK, plain(1), 1)]
    assert advice_from(results, distances).at(here) == 0  # nothing good is known yet
    results += [(here, WALK, plain(3), 1)]
    assert advice_from(results, distances).at(here) == pytest.approx([0, 1, 0, 0], abs=0.03)
    results += [(here, WAIT, here, FADE - 2)]
    assert advice_from(results, distances).at(here).sum() == pytest.approx(0.5)


def test_it_steps_onto_a_long_floor_only_when_that_has_just_appeared():
    """The floor lasts 21 steps of 30 and takes 20 to cross. Only its coming and going show."""
    edge, far, period = 2, 23, 30

    def at(x, clock):
        clock %= period
        if edge < x < far and clock > 20:
            return DEATH
        return Waypoint(0, x, 1000 * x + clock, -10 * x - (clock > 0) - (clock > 20))

    results = [
        (at(x, clock), action, at(max(1, x + move), clock + 1), 8)
        for x in range(1, far)
        for clock in range(period)
        for action, move in ((WAIT, 0), (WALK, 1), (BACK, -1))
        if at(x, clock) != DEATH
    ]
    advice = advice_from(results, {x: far - x for x in range(1, far + 1)})
    assert [advice.at(at(edge, clock)).argmax() for clock in (0, 5, 25)] == [WALK, WAIT, WAIT]
    shown, hidden = (advice.at(at(edge, clock)).sum() for clock in (0, 5))
    assert shown < 1 < 2 < hidden  # which outweighs the reward for setting off too late


@pytest.mark.parametrize(("deaths", "best"), [(250, WAIT), (10, WALK)])
def test_it_waits_out_a_whole_cycle_to_avoid_a_large_risk_but_not_a_small_one(deaths, best):
    """A gate is safe at one step in twenty, and all its steps show."""
    gate = [Waypoint(0, 1, 100 + clock, 100 + clock) for clock in range(20)]
    results = [(gate[0], WALK, plain(2), 1000)]
    for clock in range(1, 20):
        results += [(gate[clock], WAIT, gate[(clock + 1) % 20], 1000)]
        results += [
            (gate[clock], WALK, plain(2), 1000 - deaths),
            (gate[clock], WALK, DEATH, deaths),
        ]
        results += [(gate[clock], CLIMB, DEATH, 10)]
    assert advice_from(results, {1: 1, 2: 0}).at(gate[1]).argmax() == best


def test_beside_an_enemy_each_node_keeps_its_own_way_on():
    floor, ladder, below = Waypoint(0, 1, 50, 50), Waypoint(0, 2, 50, 50), plain(3)
    results = [
        (floor, WALK, plain(2), 90),
        (floor, CLIMB, plain(1), 9),
        (ladder, WALK, plain(4), 9),
        (ladder, CLIMB, below, 9),
        (floor, BACK, DEATH, 9),
    ]
    advice = advice_from(results, {1: 2, 2: 1, 3: 0, 4: 2})
    assert [advice.at(here).argmax() for here in (floor, ladder)] == [WALK, CLIMB]
    assert advice.at(ladder)[BACK] < 0.001
