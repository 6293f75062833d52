"""Finds by experiment what a profile would tell: the room, the place and the useful actions."""

import random
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs.game import Game, Pixels
from ..found_profile import FoundProfile
from ..routes import follow

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
CUT, BUSY = 0.02, 4  # a cut changes this share of the screen, and this many times the usual share
HOLD = 3  # steps for which an action is tried
RARE = 0.05  # a share of the states that proves nothing
SURE = 0.8  # how often a byte must be right, such as about a cut
SPRITE = 8  # pixels: a larger error is of something else than the player


class Outcome(NamedTuple):
    """Of holding one action."""

    rams: Bytes  # [steps, addresses], after each
    screen: Pixels


def discover(
    game: Game, states: Sequence[bytes], routes: Iterable[bytes], before: FoundProfile | None = None
) -> FoundProfile | None:
    """From states and routes all over a newly made game. None if no byte follows the player."""
    at_cuts, rng = _change_at_cuts(game, routes), random.Random(0)
    wandered = [_wander(game, state, rng) for state in states]
    simplest = sorted(game.spec.actions, key=_buttons)
    plain = [name for name in simplest if _buttons(name) <= 1]
    tried = [[hold(game, state, name) for name in plain] for state in wandered]
    axes = _find_axes(tried)
    if not (steered := [address for address, slope, _ in axes if slope]):
        return None
    places = np.array([[outcome.rams[:, steered] for outcome in each] for each in tried])
    obeys = (places != places[:, :1]).any((1, 3)).T  # [HOLD, states]
    free = next(now for now in obeys if now.sum() >= SURE * obeys[-1].sum())  # some games lag
    at_rest = _find_rest(_rams(game, wandered), free, dict(before.at_rest if before else ()))
    actions = _enough_actions(game, [wandered[n] for n in np.flatnonzero(free)[:60]], simplest)
    return FoundProfile(_most_varied(_rams(game, states), at_cuts), axes, at_rest, actions)


def _change_at_cuts(game: Game, routes: Iterable[bytes]) -> NDArray[np.intp]:
    """The addresses that change when the screen cuts to another picture, and seldom otherwise."""
    start, changes = game.save(), np.zeros((2, len(game.ram())))  # between cuts, and at them
    for actions in routes:
        game.restore(start)
        steps = follow(game, None, actions)
        views = pairwise((game.gray_screen().copy(), np.array(game.ram())) for _ in steps)
        moves = [(np.mean(a != b), np.flatnonzero(x != y)) for (a, x), (b, y) in views]
        least = max(CUT, BUSY * np.median([share for share, _ in moves] or 0))
        for step, (_, addresses) in enumerate(moves):  # the screen may lead or follow by a step
            cut = any(share > least for share, _ in moves[max(0, step - 1) : step + 2])
            changes[int(cut), addresses] += 1
    return np.flatnonzero(changes[1] > SURE * changes.sum(0))


def _most_varied(rams: Bytes, addresses: NDArray[np.intp]) -> tuple[int, ...]:
    """Much changes with the room, such as the walls' colour, but its number tells most apart.

    While few rooms are known, many bytes do equally well. The one with the least values is first.
    """
    sameness = {a: (np.bincount(rams[:, a]) ** 2).sum() for a in addresses.tolist()}
    best = [address for address, same in sameness.items() if same == min(sameness.values())]
    return tuple(sorted(best, key=lambda address: rams[:, address].max()))


def _wander(game: Game, state: bytes, rng: random.Random) -> bytes:
    """An archive holds no deaths, which a few random steps bring in."""
    game.restore(state)
    action = rng.randrange(len(game.spec.actions))
    for _ in range(rng.randrange(8)):
        game.advance(action)
    return game.save()


def _rams(game: Game, states: Sequence[bytes]) -> Bytes:
    rams = []
    for state in states:
        game.restore(state)
        rams.append(np.array(game.ram()))
    return np.array(rams)


def hold(game: Game, state: bytes, action: str, steps: int = HOLD) -> Outcome:
    game.restore(state)
    rams = []
    for _ in range(steps):
        game.advance(game.spec.actions.index(action))
        rams.append(np.array(game.ram()))
    return Outcome(np.array(rams), game.gray_screen().copy())


def _find_axes(tried: list[list[Outcome]]) -> tuple[tuple[int, int, int], ...]:
    """The player is where two actions' screens differ. Some bytes that differ too say where."""
    pairs = [(a, b) for each in tried for a, b in pairwise(each)]
    pairs = [(a, b) for a, b in pairs if 0 < np.mean(a.screen != b.screen) < CUT]
    addresses = np.flatnonzero(np.any([a.rams[-1] != b.rams[-1] for a, b in pairs], 0))
    if not len(addresses):
        return ()
    values = np.array([a.rams[-1, addresses] / 2 + b.rams[-1, addresses] / 2 for a, b in pairs])
    spots = np.array([np.median(np.argwhere(a.screen != b.screen), 0) for a, b in pairs])
    return tuple(_fit_line(addresses, values, spots[:, axis]) for axis in (1, 0))


def _fit_line(
    addresses: NDArray[np.intp], values: NDArray[Any], spots: NDArray[Any]
) -> tuple[int, int, int]:
    """The address, slope and offset that fit best. Some games count upwards, or rows in twos."""
    slopes = np.array([0, 1, -1, 2, -2])
    offsets = spots[:, None] - slopes[:, None, None] * values  # [slopes, spots, addresses]
    usual = np.median(offsets, 1, keepdims=True)
    errors = abs(offsets - usual).clip(max=SPRITE).mean(1)
    slope, byte = np.unravel_index(errors.argmin(), errors.shape)
    return int(addresses[byte]), int(slopes[slope]), round(usual[slope, 0, byte])


def _find_rest(rams: Bytes, free: Mask, known: dict[int, int]) -> tuple[tuple[int, int], ...]:
    """Bytes that keep one value while the player is in control, as a jump's counter does.

    A sample can hold too few jumps to show one again, so the `known` ones stay unless refuted.
    """
    resting = np.sort(rams[free], 0)[free.sum() // 2]
    away = rams != resting
    possible = away[free].mean(0) <= 2 * RARE
    found = [a for a, value in known.items() if possible[a] and resting[a] == value]
    while True:
        left = ~away[:, found].any(1)
        gains = (away[left & ~free].sum(0) - away[left & free].sum(0)) * possible
        if gains.max() < RARE / 2 * len(rams):
            return tuple((address, int(resting[address])) for address in found)
        found.append(int(gains.argmax()))


def _enough_actions(game: Game, states: list[bytes], names: list[str]) -> tuple[str, ...]:
    """Those that often lead to a screen to which no earlier one does."""
    kept: dict[str, list[bytes]] = {}
    for name in names:
        screens = [hold(game, state, name).screen.tobytes() for state in states]
        news = [new not in old for new, *old in zip(screens, *kept.values(), strict=True)]
        if np.mean(news) > RARE:
            kept[name] = screens
    return tuple(kept)


def _buttons(action: str) -> int:
    """How many an action presses: Atari's are named like UPFIRE, and a console's like UP+B."""
    if "+" in action:
        return action.count("+") + 1
    return sum(map(action.count, ("UP", "DOWN", "LEFT", "RIGHT", "FIRE"))) or int(action != "NOOP")
