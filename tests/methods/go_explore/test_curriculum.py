import itertools
import random
from collections import Counter

import numpy as np
import pytest

import joyride
from helpers import TINY, curve, summary
from joyride.cli import main
from joyride.config import GameConfig, LearnerConfig
from joyride.envs import make_exact_game
from joyride.envs.profiles import Montezuma
from joyride.methods.go_explore.robustify import start_states
from joyride.methods.go_explore.robustify.course import survey
from joyride.methods.go_explore.robustify.curriculum import (
    MOST_SURCHARGE,
    MOST_WEIGHT,
    TOLL,
    Curriculum,
    Record,
)
from joyride.methods.go_explore.robustify.experience import stored_results
from joyride.methods.go_explore.robustify.graph import Graph
from joyride.methods.go_explore.robustify.guide import Findings, Guide
from joyride.methods.go_explore.robustify.scout import Scout
from joyride.methods.go_explore.robustify.task import LEAST_CHARGE, POINT_PAY, RouteTask
from joyride.methods.go_explore.robustify.waypoints import (
    FAILED,
    Locator,
    Result,
    Snapshot,
    Waypoint,
)
from joyride.methods.go_explore.search.phase import to_arrays, to_tensors
from joyride.methods.go_explore.settings import RouteSettings
from joyride.methods.go_explore.trail import Tracker
from joyride.runtime.records import checkpoints
from searching import practising, searched

RULES, LOCATOR, CONFIG = (
    GameConfig("MontezumaRevenge"),
    Locator(None),
    RouteSettings(episode_steps=10**6),
)
RIGHT = 3
BRIEF = TINY | {"teaching": "route", "frame_size": 36, "scenes": 1, "epochs": 1, "rollout": 10}


@pytest.fixture(scope="module")
def search():
    search = searched(15_600, seed=4)  # a lucky one
    while not {room for _, room in search.archive.rooms} - {0, 1, 2}:
        search = searched(search.steps + 10_000, stored=search.state())
    return search


@pytest.fixture
def lesson(search):
    """A curriculum for a route into the third room, and a task at the start of the game."""
    last = max(
        search.archive.cells.values(), key=lambda c: (c.place.room not in (0, 1, 2), c.trail.score)
    )
    curriculum, findings = Curriculum(LOCATOR), []
    guide, learner = Guide(LOCATOR, findings.append), LearnerConfig(gamma=1)
    task = RouteTask(make_exact_game(RULES), search.profile, guide, CONFIG, learner, 0)
    guide.follow(curriculum.set_route(make_exact_game(RULES), search.profile, last.route.actions()))
    guide.follow(practising(curriculum, []))
    task.restart()
    return curriculum, task, guide


def walk(task, actions):
    for action in actions:
        task.step(action)
        yield task._last.waypoint


def test_distances_take_the_shortest_moves_and_leave_out_dead_ends():
    graph = Graph()
    graph.add([(10, 20, 5), (20, 30, 5), (10, 30, 20), (20, 99, 1), (10, 20, 2), (10, 20, 4)])
    copy = Graph()
    copy.add(graph.moves().tolist())
    for each in (graph, copy):
        assert dict(zip(*each.towards(30), strict=True)) == {10: 7, 20: 5, 30: 0}


def test_following_the_route_pays_its_length_and_passes_every_stage(lesson, monkeypatch):
    curriculum, task, guide = lesson
    outcomes, paid = [], 0
    monkeypatch.setattr(guide, "note_outcome", lambda *outcome: outcomes.append(outcome))
    monkeypatch.setattr(task, "_config", RouteSettings(episode_steps=10**6, patience=10**4))
    for action in curriculum.actions:
        reward, over, cut = task.step(action)
        paid += reward
        if over:
            break
    assert (over, cut) == (True, False)
    assert outcomes == [(stage, "passed") for stage in curriculum.stages]
    assert (
        100 * CONFIG.progress_pay
        < paid
        < len(curriculum.actions) * CONFIG.progress_pay + 9 * POINT_PAY
    )


@pytest.mark.parametrize(
    ("action", "outcome", "cut"), [("RIGHT", "died", False), ("NOOP", "stalled", True)]
)
def test_a_death_ends_an_episode_and_a_stall_only_cuts_it(
    lesson, monkeypatch, action, outcome, cut
):
    curriculum, task, guide = lesson
    outcomes = []
    monkeypatch.setattr(guide, "note_outcome", lambda *outcome: outcomes.append(outcome))
    steps = (task.step(task.game.spec.actions.index(action)) for _ in range(CONFIG.patience + 2))
    assert next(step for step in steps if step[1]) == (
        0 if cut else -CONFIG.failure_penalty * LEAST_CHARGE,
        True,
        cut,
    )
    assert outcomes == [(curriculum.stages[0], outcome)]


def test_points_that_the_route_missed_are_paid_and_do_not_change_the_stage(lesson, monkeypatch):
    _, task, _ = lesson
    step = task.game.step
    monkeypatch.setattr(task.game, "step", lambda action: step(action) + 700)
    assert [task.step(0) for _ in range(3)] == [(POINT_PAY, False, False)] * 3


def test_points_that_the_route_comes_back_for_are_off_the_route(lesson, monkeypatch):
    curriculum, task, guide = lesson
    guide.stages[curriculum.stages[0]].left.add(700)
    step = task.game.step
    monkeypatch.setattr(task.game, "step", lambda action: step(action) + 700)
    reward, over, cut = task.step(0)
    assert (reward < 0, over, cut) == (True, True, False)


def visiting(visits):
    """A route of one step for each (room, points won, whether in mid-air)."""
    tracker = Tracker(make_exact_game(RULES), Montezuma())
    for room, won, in_air in visits:
        tracker.room, tracker.position = room, None if in_air else (80, 85)
        tracker.points += won
        tracker.score, tracker.steps = tracker.points, tracker.steps + 1
        yield tracker


def test_only_a_later_visit_to_the_same_room_leaves_points():
    visits = [(11, 0, False), (11, 50, False), (5, 300, False), (11, 0, False), (11, 200, True)]
    course, _ = survey(LOCATOR, visiting(visits))
    assert [stage.left for stage in course.stages.values()] == [{200}, {200}, set(), set(), set()]


@pytest.mark.parametrize(("rooms", "kept"), [("1113332", False), ("1112223332", True)])
def test_a_room_that_is_entered_just_before_points_count_is_no_stage(rooms, kept):
    visits = [(int(room), 0, False) for room in rooms] + [(2, 100, False)]
    course, steps = survey(Locator(None, found=Montezuma()), visiting(visits))
    assert (steps[-2].stage in course.stages) == kept


def test_a_stage_that_the_route_crosses_in_mid_air_is_on_the_route():
    guide = Guide(LOCATOR, None)
    course, steps = survey(LOCATOR, visiting([(18, 0, False), (17, 0, True), (17, 300, False)]))
    guide.follow(course)
    landed = LOCATOR.locate(next(visiting([(17, 0, False)])))
    assert landed.stage == steps[1].stage
    assert guide.on_route(landed.stage, finds=0)
    assert not guide.on_route(LOCATOR.stage(next(visiting([(19, 0, False)]))), finds=0)


def test_advice_outlasts_a_checkpoint(lesson):
    curriculum, task, guide = lesson
    here = next(w for w in walk(task, curriculum.actions) if np.sum(guide.advise(w)) > 0.5)
    fall = Result(*here[1:], FAILED, FAILED, FAILED, action=17, steps=3)
    curriculum.absorb(Findings(Counter({fall: 1000}), Counter(), []))
    resumed = Curriculum(LOCATOR, to_arrays(to_tensors(curriculum.state())))
    guide.follow(resumed.set_route(make_exact_game(RULES), Montezuma(), curriculum.actions))
    before, after = (stored_results(**each.state()["experience"]) for each in (curriculum, resumed))
    assert before == after and after[fall] == 1000
    guide.follow(resumed.plan())
    assert 0 < guide.advise(here).sum() < 0.2  # it has faded, after so many visits


def test_a_gem_that_the_route_leaves_is_off_the_route(lesson, monkeypatch):
    _, task, _ = lesson
    step = task.game.step
    monkeypatch.setattr(task.game, "step", lambda action: step(action) + 1000)
    monkeypatch.setattr(task._tracker, "loot", lambda: 0)
    reward, over, cut = task.step(0)
    assert (reward < 0, over, cut) == (True, True, False)


def test_the_same_items_from_other_rooms_are_off_the_route(lesson):
    _, task, _ = lesson
    task._tracker.finds = 1 << 7
    reward, over, cut = task.step(0)
    assert (reward < 0, over, cut) == (True, True, False)


def test_the_same_points_from_another_thing_in_the_room_are_off_the_route(lesson, monkeypatch):
    curriculum, task, guide = lesson
    outcomes = []
    monkeypatch.setattr(guide, "note_outcome", lambda *outcome: outcomes.append(outcome[1]))
    monkeypatch.setattr(task, "_config", RouteSettings(episode_steps=10**6, patience=10**4))
    key, door = (guide.stages[stage] for stage in curriculum.stages[1:3])
    assert key.loot == 0xC  # both doors
    guide.stages[curriculum.stages[2]] = door._replace(loot=door.loot ^ 0xC)  # the other one
    next(action for action in curriculum.actions if task.step(action)[1])
    assert outcomes == ["passed", "strayed"]


def test_a_shortcut_counts_until_it_proves_to_be_a_fluke(lesson):
    curriculum, _, guide = lesson
    start, goal = (pick(guide.distances, key=guide.distances.get) for pick in (max, min))

    def distance_after(end, times):
        result = Result(start, start, start, end, end, end, action=17, steps=1)
        curriculum.absorb(Findings(Counter({result: times}), Counter(), []))
        plan = curriculum.plan()
        return plan.distances[plan.nodes == start].item()

    assert distance_after(goal, 1) == distance_after(start, 3) == 1
    assert distance_after(FAILED, 500) == 1 + MOST_SURCHARGE
    assert [start, goal, 1 + MOST_SURCHARGE] in curriculum.state()["moves"].tolist()


def test_the_route_that_is_taught_fits_the_budget_if_any_that_scores_does(search):
    longest = search.worthiest(10**6).trail
    shorter = search.worthiest(longest.steps - 1).trail
    assert 0 < shorter.worth <= longest.worth
    assert shorter.steps < longest.steps
    assert search.worthiest(1).trail == longest


def test_a_route_to_a_later_level_is_taught_before_a_richer_one(search, monkeypatch):
    richest = search.worthiest(10**6)
    poorer = search.worthiest(richest.trail.steps - 1)
    monkeypatch.setattr(poorer, "trail", poorer.trail._replace(worth=0.6 * richest.worth))
    assert search.worthiest(10**6) is richest is not poorer
    monkeypatch.setattr(poorer, "place", poorer.place._replace(level=1))
    assert search.worthiest(10**6) is poorer


def test_only_fair_tests_are_played_at_the_play_temperature(lesson):
    curriculum, task, guide = lesson
    guide.follow(curriculum.plan())
    seen = set()
    for _ in range(50):
        task.restart()
        seen.add((task._fair, task.temperature))
    assert seen == {(True, LearnerConfig().temperature), (False, 1)}


def relaying(lesson, monkeypatch):
    curriculum, task, guide = lesson
    guide.follow(practising(curriculum, curriculum.stages))
    with monkeypatch.context() as patch:
        patch.setattr(start_states, "RELAY_CHANCE", 1)
        task.restart()
    monkeypatch.setattr(start_states, "RELAY_CHANCE", 0)
    monkeypatch.setattr(guide, "pick", lambda _: (None, False))
    return task


def test_a_relay_carries_its_own_lives_into_the_next_stage(lesson, monkeypatch):
    task = relaying(lesson, monkeypatch)
    monkeypatch.setattr(task, "_config", RouteSettings(episode_steps=1, patience=10**4))
    task.game._ale.setRAM(58, 2)
    task._tracker._lives = 0  # which is no death
    next(action for action in lesson[0].actions if task.step(action)[1])
    task.restart()
    assert (task._fair, task._tracker.points, task.game.lives()) == (True, 100, 3)


def test_a_relay_goes_on_with_its_next_life_and_gives_up_after_a_few(lesson, monkeypatch):
    monkeypatch.setattr(start_states, "RELAY_RESPAWN", 1)
    task, lives = relaying(lesson, monkeypatch), []
    while task._fair and len(lives) < 10:
        lives.append(task.game.lives())
        next(n for n in range(100) if task.step(RIGHT)[1])
        task.restart()
    assert lives == [6, 5, 4, 3]


def test_a_jump_is_paid_for_with_no_discount_at_all(search):
    guide, game = Guide(LOCATOR, lambda _: None), make_exact_game(RULES)
    curriculum = Curriculum(LOCATOR)
    actions = search.archive.best.route.actions()
    guide.follow(curriculum.set_route(make_exact_game(RULES), search.profile, actions))
    guide.follow(practising(curriculum, []))
    task = RouteTask(game, search.profile, guide, CONFIG, LearnerConfig(gamma=0), 0)
    task.restart()
    assert 0 < sum(task.step(action)[0] for action in actions[:60]) < 20


def test_more_stages_are_new_at_once_as_more_are_learned_and_fewer_at_the_end():
    curriculum, rooms = Curriculum(LOCATOR), range(60)
    curriculum.course, steps = survey(LOCATOR, visiting((room, 0, False) for room in rooms))
    curriculum.stages = [step.stage for step in steps]
    curriculum.records = {stage: Record() for stage in curriculum.stages}
    assert curriculum._within_reach(0) == 11
    passed = Counter({(stage, "passed"): 2000 for stage in curriculum.stages[:30]})
    curriculum.absorb(Findings(Counter(), passed, []))
    assert curriculum.mastered() == 30
    assert [curriculum._within_reach(spent) for spent in (0, 1)] == [45, 37]


def test_a_stage_is_practised_less_once_it_is_passed(lesson):
    curriculum, _, _ = lesson
    first, second = curriculum.stages[:2]
    curriculum.absorb(Findings(Counter(), Counter({(first, "passed"): 200}), []))
    stages = curriculum.plan().stages
    assert 0 < stages[first].weight < 0.1 < stages[second].weight == MOST_WEIGHT


def test_a_stage_out_of_play_is_not_practised(lesson, monkeypatch):
    monkeypatch.setattr("joyride.methods.go_explore.robustify.curriculum.AHEAD", 2)
    weights = [standing.weight for standing in lesson[0].plan().stages.values()]
    assert all(weights[:2]) and set(weights[2:]) == {0}


def test_where_most_attempts_stall_the_way_on_is_doubted(lesson):
    curriculum, _, guide = lesson
    node = max(guide.distances, key=guide.distances.get)

    def distance_after(outcome):
        stage = curriculum.stages[0]
        curriculum.absorb(
            Findings(Counter(), Counter({(stage, outcome): 200}), [(stage, node)] * 10)
        )
        plan = curriculum.plan()
        return plan.distances[plan.nodes == node].item()

    assert distance_after("passed") == guide.distances[node] < distance_after("stalled")
    assert distance_after("passed") > guide.distances[node] + 10 * TOLL  # on the nodes ahead too


def test_in_a_stage_that_stalls_the_shortest_way_takes_over_from_caution(lesson):
    curriculum, _, guide = lesson
    here, ahead = (Waypoint(curriculum.stages[0], n, n + 2, n + 4) for n in (1, 2))
    goal = min(guide.distances, key=guide.distances.get)
    results = {
        Result(*here[1:], *ahead[1:], RIGHT, 1): 20,
        Result(*here[1:], FAILED, FAILED, FAILED, RIGHT, 1): 80,
        Result(*ahead[1:], goal, goal, goal, RIGHT, 1): 20,
        Result(*here[1:], *here[1:], 0, 1): 100,
    }
    curriculum.absorb(Findings(Counter(results), Counter(), []))
    guide.follow(curriculum.plan())
    assert guide.advise(here)[RIGHT] < 0.1
    curriculum.absorb(Findings(Counter(), Counter({(here.stage, "stalled"): 200}), []))
    guide.follow(curriculum.plan())
    assert guide.advise(here)[RIGHT] > 0.8


def test_a_stage_that_stalls_keeps_its_advice_where_nothing_moves(lesson):
    curriculum, task, guide = lesson
    safe = (w for w in walk(task, curriculum.actions) if w.view == w.node)
    here = next(w for w in safe if np.sum(guide.advise(w)) > 0.5)
    before = guide.advise(here)
    curriculum.absorb(Findings(Counter(), Counter({(here.stage, "stalled"): 200}), []))
    guide.follow(curriculum.plan())
    assert np.array_equal(guide.advise(here), before)


def test_a_stall_is_practised_more_than_a_death_and_from_where_it_happened(lesson, monkeypatch):
    curriculum, task, guide = lesson
    first, second = curriculum.stages[:2]
    outcomes = {(first, "stalled"): 100, (second, "died"): 100}
    outcomes |= {(stage, "passed"): 900 for stage in (first, second)}
    curriculum.absorb(Findings(Counter(), Counter(outcomes), []))
    stages = curriculum.plan().stages
    assert stages[first].weight > 3 * stages[second].weight
    kept = []
    monkeypatch.setattr(guide, "keep", lambda _, kind, snapshot: kept.append((kind, snapshot)))
    next(n for n in range(200) if task.step(0)[1])
    assert [(kind, s.trail.steps) for kind, s in kept] == [("trouble", CONFIG.patience + 1)]


def test_a_view_of_an_enemy_takes_in_the_gaps_next_to_its_own():
    tracker, gaps = placed(1, 77), {}
    tracker.position, tracker.heading = (100, 172), 1
    for gap, tracker.steps in itertools.product(range(8, 24), range(3)):
        tracker.enemy = 100 - gap, 172
        gaps.setdefault(LOCATOR.locate(tracker).view, set()).add(gap)
    assert {14, 15, 16, 17} in gaps.values() and {12, 13, 14, 15} in gaps.values()


def placed(room, x):
    game = make_exact_game(RULES)
    tracker = Tracker(game, Montezuma())
    game._ale.setRAM(3, room)
    game._ale.setRAM(42, x)
    tracker.note(game.advance(0))
    return tracker


def scouted(tracker, action):
    guide, results = Guide(LOCATOR, None), []
    guide.note_results = results.extend
    Scout(tracker, guide, random.Random(0)).wait(Snapshot.of(tracker), [action])
    return results


def test_the_scout_sees_a_gates_whole_cycle_and_what_setting_off_does():
    results = scouted(placed(7, 98), RIGHT)
    waits = [r for r in results if r.action == 0]
    assert len({r.node for r in waits}) == 1
    assert len({r.state for r in waits}) == 32
    assert {r.end == FAILED for r in results if r.action == RIGHT} == {True, False}


def test_the_scout_reports_no_move_that_scores():
    tracker = placed(7, 98)
    advance = tracker.game.advance
    tracker.game.advance = lambda action: advance(action) + 1000 * (action == RIGHT)
    assert {r.action for r in scouted(tracker, RIGHT)} == {0}


def test_by_a_vanishing_floor_an_enemy_is_in_the_view_and_the_clock_in_the_situation():
    tracker = placed(18, 10)

    def waypoint(across, clock):
        tracker.position, tracker.enemy, tracker.heading = (100, 85), (100 + across, 85), 1
        tracker.clock, tracker.beat = clock, 7
        return LOCATOR.locate(tracker)

    here, nearer, later = waypoint(20, 15), waypoint(10, 15), waypoint(20, 25)
    assert nearer.state == here.state != later.state
    assert nearer.view != here.view == later.view


def test_where_the_route_has_ended_every_action_is_advised_and_none_is_paid(lesson):
    curriculum, task, guide = lesson
    guide.follow(practising(curriculum, curriculum.stages[-1:]))
    task._config = RouteSettings(episode_steps=5)
    task.restart()
    assert [task.step(0) for _ in range(6)] == [(0, False, False)] * 5 + [(0, True, True)]
    assert task.extras["advice"].sum() == pytest.approx(1)
    assert task.extras["advice"].max() < 0.2


@pytest.mark.usefixtures("unexamined")
@pytest.mark.parametrize(("taught", "searches_on"), [(10**6, True), (40, False)])
def test_a_policy_that_catches_up_sends_the_search_on_if_there_is_time_for_a_new_route(
    tmp_path, monkeypatch, capsys, taught, searches_on
):
    monkeypatch.setattr("joyride.methods.go_explore.robustify.phase.TAUGHT", taught)
    monkeypatch.setattr(Curriculum, "caught_up", lambda _: True)
    options = BRIEF | {"single_process": True, "search_share": 0.1}
    joyride.train(game="Asterix", steps=1500, run_dir=tmp_path, **options)
    before, _, after = capsys.readouterr().out.partition("Searching on.")
    assert "Training on a route" in before
    assert ("Training on a route" in after) == searches_on


@pytest.mark.usefixtures("unexamined")
@pytest.mark.parametrize(("taught", "least", "most"), [(40, 250, 500), (10**7, 750, 1000)])
def test_the_search_ends_early_with_a_route_that_fills_the_budget(
    tmp_path, monkeypatch, taught, least, most
):
    monkeypatch.setattr("joyride.methods.go_explore.robustify.phase.TAUGHT", taught)
    options = BRIEF | {"single_process": True, "search_share": 0.75}
    joyride.train(game="Asterix", steps="1k", run_dir=tmp_path, **options)
    assert least <= summary(tmp_path)["search"]["frames"] / 4 < most


@pytest.mark.usefixtures("unexamined")
@pytest.mark.parametrize(("pace", "routes"), [(10**6, 2), (20, 1)])
def test_a_resumed_run_changes_route_only_if_there_is_time(tmp_path, monkeypatch, pace, routes):
    options = BRIEF | {"single_process": True, "run_dir": tmp_path}
    joyride.train(game="Asterix", steps=100, **options)
    taught, set_route = [], Curriculum.set_route
    monkeypatch.setattr(Curriculum, "set_route", lambda *a: taught.append(a) or set_route(*a))
    monkeypatch.setattr("joyride.methods.go_explore.robustify.phase.WORTH_CHANGING", 0)
    monkeypatch.setattr("joyride.methods.go_explore.robustify.phase.TAUGHT", pace)
    steps = summary(tmp_path)["steps"] + 100
    joyride.train(resume=True, run_dir=tmp_path, steps=steps)
    assert len(taught) == routes


def test_a_run_resumes_in_either_phase_and_lends_its_search(tmp_path, monkeypatch):
    monkeypatch.setattr("joyride.methods.go_explore.robustify.guide.REPORT_EVERY", 1)
    options = BRIEF | {"game": "Alien", "log_every": 0.2, "actors": 1}
    options |= {"patience": 5, "episode_steps": 5, "drill_steps": 2}
    again = ["--resume", "--search-share=0.1", "--single-process"]
    run = joyride.train(steps=100, search_share=0.9, run_dir=tmp_path / "a", **options)
    for _ in range(2):
        steps = summary(run)["steps"] + 500
        before = checkpoints.load(checkpoints.find(run))[1]
        main(["train", f"--run-dir={run}", f"--steps={steps}", *again])
        after = checkpoints.load(checkpoints.find(run))[1]
        assert after["learner"]["steps"] > before["learner"]["steps"]
    assert after["curriculum"]["actions"] == before["curriculum"]["actions"] != []
    assert len(after["curriculum"]["moves"]) >= len(before["curriculum"]["moves"])
    tried = [each["curriculum"]["experience"]["results"][:, -1].sum() for each in (before, after)]
    assert tried[0] < tried[1]
    assert {value for _, value in curve(run, "route/training")} >= {1}
    assert "| 1 | room 0, score 0 |" in (run / "stages.md").read_text()
    agent = joyride.load(run)
    assert len(agent.evaluate(1, rules=agent.rules(max_frames=400))["scores"]) == 1

    other = joyride.train(from_search=run, steps=64, run_dir=tmp_path / "b", **options)
    assert summary(other)["search"]["frames"] == 0
    assert summary(other)["search"]["best_score"] == summary(run)["search"]["best_score"] > 0


def test_a_respawn_starts_where_the_new_life_does(lesson, monkeypatch):
    _, task, guide = lesson
    kept = []
    monkeypatch.setattr("joyride.methods.go_explore.robustify.start_states.RESPAWN_CHANCE", 1)
    monkeypatch.setattr(guide, "keep", lambda _, kind, snapshot: kept.append((kind, snapshot)))
    for wait in range(8):  # the death ends on each frame of a step in turn
        task.restart()
        for _ in range(wait):
            task.game._ale.act(0)
        while not task.step(task.game.spec.actions.index("RIGHT"))[1]:
            pass
    respawns = [snapshot for kind, snapshot in kept if kind == "respawn"]
    assert len(respawns) == 8
    for snapshot in respawns:
        task.game.restore(snapshot.state)
        assert (task.game.lives(), task.game.ram()[42], task.game.ram()[43]) == (5, 77, 235)


@pytest.mark.parametrize(("points", "respawns"), [(0, 1), (1000, 0)])
def test_no_life_starts_from_points_won_in_a_fatal_jump(lesson, monkeypatch, points, respawns):
    _, task, _ = lesson
    kept, step = [], task.game.step
    monkeypatch.setattr("joyride.methods.go_explore.robustify.start_states.RESPAWN_CHANCE", 1)
    monkeypatch.setattr(Scout, "respawn", lambda _: kept.append("respawn"))
    monkeypatch.setattr(
        task.game, "step", lambda a: step(a) + points * (not task._tracker.position)
    )
    while not task.step(RIGHT)[1]:
        pass
    assert task._tracker.dying
    assert len(kept) == respawns
