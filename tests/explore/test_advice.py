import numpy as np
import pytest

from joyride.explore.advice import FADE, Advice, Result
from joyride.explore.waypoints import Waypoint

WAIT, WALK, BACK = range(3)
DISTANCES, PRIOR = {0: 3, 1: 2, 2: 1, 3: 0}, np.ones(3, np.float32)


def test_the_shortest_way_is_advised_and_the_advice_fades():
    advice, here = Advice(), Waypoint(0, 1)
    advice.note(BACK, Result(here, Waypoint(0, 0), 1))
    assert advice.at(here, DISTANCES, PRIOR) == 0  # nothing good is known yet
    advice.note(WALK, Result(here, Waypoint(0, 2), 1))
    assert advice.at(here, DISTANCES, PRIOR) == pytest.approx([0, 1, 0], abs=0.03)
    for _ in range(FADE - 2):
        advice.note(WAIT, Result(here, here, 1))
    assert advice.at(here, DISTANCES, PRIOR).sum() == pytest.approx(0.5)


def test_it_waits_at_a_closed_gate_even_when_death_comes_a_step_later():
    advice = Advice()
    closed, opened, inside = Waypoint(0, 1, 10), Waypoint(0, 1, 11), Waypoint(0, 2, 12)
    for _ in range(8):
        for here, then in ((closed, inside), (opened, Waypoint(0, 2, 13))):
            advice.note(WAIT, Result(here, here, 1))
            advice.note(WALK, Result(here, then, 1))
        for action in (WAIT, WALK, BACK):
            advice.note(action, Result(inside, None, 0))
    advice.at(inside, DISTANCES, PRIOR)
    assert [advice.at(at, DISTANCES, PRIOR).argmax() for at in (closed, opened)] == [WAIT, WALK]
