import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from joyride.config import UserError
from joyride.runtime.settings.values import check
from joyride.system.machine import processor_name, usable_cores

from . import (
    acting,
    adjuster,
    atari5,
    commands,
    experiments,
    learning,
    loops,
    other_games,
    ranks,
    search,
    training,
)
from .harness import Options

BENCHMARKS: dict[str, Callable[[Options], None]] = {
    "training": training.run,
    "acting": acting.run,
    "loops": loops.run,
    "commands": commands.run,
    "sweep": experiments.sweep,
    "compare": experiments.compare,
    "other-games": other_games.run,
    "ranks": ranks.run,
    "adjuster": adjuster.run,
    "search": search.run,
    "learning": learning.run,
    "atari5": atari5.run,
}


def duration(text: str) -> float:
    try:
        return check({"time": text})["time"]
    except UserError as error:
        raise argparse.ArgumentTypeError(error) from None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; all if none")
    parser.add_argument("--games", nargs="+", default=["Pong"], help="for the Atari comparisons")
    parser.add_argument("--seconds", type=float, default=20, help="length of one measurement")
    parser.add_argument("--budget", type=duration, default=120, help="of a scored run, like 10m")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="of scored runs")
    parser.add_argument("--method", default="auto", help="of scored runs")
    parser.add_argument("--lead", type=float, default=1, help="the peer gets this many times that")
    parser.add_argument("--keep", type=Path, help="a folder for those runs and their plot")
    parser.add_argument("--peer-python", help="an interpreter that already has the peer")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is called {', '.join(unknown)}")
    print(f"{processor_name()}, {usable_cores()} cores")
    with tempfile.TemporaryDirectory() as scratch:
        arguments.keep = arguments.keep or Path(scratch)
        options = Options._make(getattr(arguments, field) for field in Options._fields)
        for name in arguments.names or BENCHMARKS:
            print(f"\n{name}", flush=True)
            BENCHMARKS[name](options)


if __name__ == "__main__":
    main()
