"""Finds the rooms in which gates or floors come and go by the clock, and when they do."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from ....envs.game import Game
from ..found_profile import FoundProfile
from .discovery import hold

LEAST_PIXELS = 40  # of one gray that come and go. A sprite's animation changes fewer
MOST_SWITCHES, AGREEMENT = 8, 0.9  # in a cycle; the share of its steps on which two cycles agree
TRIES, CYCLES = 24, 3  # states in a room from which to watch, until this many have lived to the end
DARES, DARE_STEPS = 8, 24  # states from which to look for a death; steps for each action
RECENT = 3  # steps since a switch that a stack of frames can tell
Cycle = NDArray[np.bool_]  # for each step of the clock, whether the thing is there


def with_cycles(profile: FoundProfile, game: Game, states: Sequence[bytes]) -> FoundProfile:
    """The profile with its clock, and a beat for each of these states' rooms that follows it."""
    clock = profile.counter if profile.beats else _find_clock(game, states)
    if clock is None:
        return profile
    rooms = defaultdict(list)
    for state in states:
        game.restore(state)
        rooms[profile.room(game.ram())].append(state)
    beats = dict(profile.beats)
    for room in rooms.keys() - beats.keys():
        cycle = None
        watched = (_watch(game, state, profile, *clock) for state in rooms[room][:TRIES])
        for a, b in combinations(islice((c for c in watched if c is not None), CYCLES), 2):
            switches = _switches(a).sum(0)
            agreement = np.mean(a == b, 0) * (switches > 0) * (switches <= MOST_SWITCHES)
            if agreement.max() > AGREEMENT:
                cycle = a[:, agreement.argmax()]
        if cycle is not None and any(_kills(game, state, profile) for state in rooms[room][:DARES]):
            beats[room] = _beats(cycle)
    return replace(profile, counter=clock, beats=beats)


def _find_clock(game: Game, states: Sequence[bytes]) -> tuple[int, int] | None:
    """The address of a byte that counts frames, and how many it counts in a step."""
    rises = []
    for state in states[:40]:
        game.restore(state)
        before = np.array(game.ram())
        game.advance(0)
        rises.append(np.array(game.ram()) - before)
    usual = np.median(rises, 0).astype(int)
    steady = np.mean(rises == usual, 0) * (usual > 1) * (usual <= 16)
    address = int(steady.argmax())
    return (address, int(usual[address])) if steady[address] > AGREEMENT else None


def _watch(
    game: Game, state: bytes, profile: FoundProfile, address: int, tick: int
) -> Cycle | None:
    """[steps, grays], from standing still. What only moves leaves each gray's area as it is."""
    game.restore(state)
    room, areas = profile.room(game.ram()), np.zeros((-(-256 // tick), 256))
    for _ in areas:
        game.advance(0)
        if profile.room(ram := game.ram()) != room or not profile.position(ram) or game.ended():
            return None
        areas[ram[address] // tick] = np.bincount(game.gray_screen().ravel(), minlength=256)
    low, high = np.quantile(areas, [0.1, 0.9], axis=0)
    return (areas > (low + high) / 2) & (high - low >= LEAST_PIXELS)


def _kills(game: Game, state: bytes, profile: FoundProfile) -> bool:
    """Whether holding some action is fatal. Where none is, what comes and goes is only scenery."""
    game.restore(state)
    lives = game.lives()
    for action in profile.actions or game.spec.actions:
        hold(game, state, action, DARE_STEPS)
        if game.lives() < lives or game.ended():
            return True
    return False


def _switches(cycle: Cycle) -> Cycle:
    return cycle != np.roll(cycle, 1, axis=0)


def _beats(cycle: Cycle) -> tuple[int, ...]:
    """What can be seen at each step: whether the thing is there, and whether it has just come."""
    half = len(cycle) // 2
    if np.mean(cycle == np.roll(cycle, half)) > AGREEMENT:
        cycle = cycle[:half]
    age = np.full(len(cycle), RECENT)
    for steps in reversed(range(RECENT)):
        age[np.roll(_switches(cycle), steps)] = steps
    return tuple((cycle * (RECENT + 1) + age).tolist())
