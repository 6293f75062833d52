"""Where the adjuster ends when started with one actor, beside fixed worker counts."""

import numpy as np

from joyride.system.machine import usable_cores

from .harness import Options, report, train

ROUNDS = 2  # taken in turn: the best of several single timings is mostly the luckiest


def run(options: Options) -> None:
    cores, game = usable_cores(), {"game": options.games[0], "method": "ppo"}
    found = train(**game, start_actors=1, time=30 + 20 * cores)["workers"]
    one_each = {"actors": 1, "predictors": 1, "trainers": 1}
    fixed = [one_each | {"actors": n} for n in sorted({1, max(1, cores // 2), cores, cores + 1})]
    fixed += [one_each | {"actors": cores, kind: 2} for kind in ("predictors", "trainers")]
    fixed += [found] * (found not in fixed)

    def speed(counts: dict[str, int]) -> float:
        return train(**game, **counts, time=options.seconds + 5)["steps_per_second"]

    rates = np.mean([[speed(counts) for counts in fixed] for _ in range(ROUNDS)], axis=0)
    for counts, rate in zip(fixed, rates, strict=True):
        name = ", ".join(f"{kind} {count}" for kind, count in counts.items())
        report(name + " (the adjuster's)" * (counts == found), rate, max(rates))
