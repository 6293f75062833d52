"""The command line: `joyride train`, `play`, `sweep`, `compare` and `push`."""

import argparse
import atexit
import gc
import sys
from collections.abc import Collection
from dataclasses import fields
from typing import Any, Literal, NoReturn, get_args, get_origin

from .config import (
    PRESETS,
    CompareConfig,
    Keywords,
    Names,
    PlayConfig,
    PushConfig,
    Seconds,
    SweepConfig,
    UserError,
    Values,
)
from .methods import MODULES, method_named
from .runtime.settings.values import SECTIONS, Repeated, check, value_types

PLACEHOLDERS = {int: "N", float: "X", Seconds: "TIME", str: "TEXT"}
USAGE = "%(prog)s [options]"
COMMON = (
    "game", "method", "time", "steps", "seed", "run_dir", "resume", "config", "render", "device",
    "actors", "model",
)  # fmt: skip
EXAMPLES = f"""Train an agent, or search a game.

  python train.py --game MontezumaRevenge --time 45m
  python train.py --game CartPole-v1 --time 30s --method examples/kl_penalty.py:KLPenalty
  python train.py --resume --time 2h

--help all     lists every setting that all methods share
--help METHOD  lists a method's own: {", ".join(MODULES)}, or yours"""
SWEEPS = """Run games x seeds x settings. It takes train's flags, each with any number of values.

  python sweep.py --game Pong Breakout --seed 0..2 --epochs 2 4 --time 5m
  python sweep.py --game Hopper-v5 --time 2m --learning-rate log:1e-4..1e-2 --trials 30

With a range, Optuna searches it. The same command continues a sweep that was stopped."""
COMMANDS = {
    "play": ("Watch, score, record or export what a run found.", PlayConfig),
    "sweep": (SWEEPS, SweepConfig),
    "compare": ("Compare runs in tables and plots.", CompareConfig),
    "push": ("Write a policy with its card and a video, and upload it to the Hub.", PushConfig),
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="joyride")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("train", help=EXAMPLES.partition("\n")[0], add_help=False)
    for name, (text, options) in COMMANDS.items():
        layout, first = argparse.RawDescriptionHelpFormatter, text.partition("\n")[0]
        command = commands.add_parser(
            name, help=first, description=text, formatter_class=layout, allow_abbrev=False
        )
        _add_flags(command, options)
    commands.choices["compare"].add_argument("runs", nargs="+", help="runs, or folders of them")
    known, rest = parser.parse_known_args(arguments)
    given = vars(known if known.command in ("train", "sweep") else parser.parse_args(arguments))
    atexit.register(_collect_once)
    try:
        _run(given.pop("command"), given, rest)
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _collect_once() -> None:
    """On its way out Python collects several times, which takes a second with torch loaded."""
    gc.collect()
    gc.freeze()


def _run(command: str, given: Values, rest: list[str]) -> None:
    """Each command is imported only now, as `--help` should not wait for it."""
    if command == "train":
        given = _train_flags(rest)
        from .runtime.launch import launch

        launch(given)
    elif command == "sweep":
        from .experiments.sweep import sweep

        sweep(given, _sweep_flags(rest))
    elif command == "compare":
        from .experiments.compare import compare

        compare(given.pop("runs"), CompareConfig(**check(given, CompareConfig)))
    elif command == "push":
        from .playback.sharing import push

        push(PushConfig(**check(given, PushConfig)))
    else:
        config = PlayConfig(**check(given, PlayConfig))
        from .playback.playing import play

        play(config)


def _sweep_flags(arguments: list[str]) -> dict[str, list[str | bool]]:
    """The words after each flag. A flag with none is true, or false after --no-."""
    parser = argparse.ArgumentParser("joyride sweep", USAGE, add_help=False, allow_abbrev=False)
    words = [part for w in arguments for part in (w.split("=", 1) if w[:2] == "--" else [w])]
    for flag in dict.fromkeys(word for word in words if word.startswith("--")):
        parser.add_argument(flag, dest=flag[2:], action="extend", nargs="*")
    flags: dict[str, list[str | bool]] = {}
    for name, values in vars(parser.parse_args(words)).items():
        plain = name if values else name.removeprefix("no-")
        flags.setdefault(plain, []).extend(values or [plain == name])
    return flags


def _train_flags(arguments: list[str]) -> Values:
    """A method's own flags are taken as typed, since a resumed run's method is not yet known."""
    parser = argparse.ArgumentParser("joyride train", USAGE, add_help=False, allow_abbrev=False)
    parser.add_argument("-h", "--help", nargs="?", const="")
    for section in SECTIONS.values():
        _add_flags(parser, section)
    known, rest = parser.parse_known_args(arguments)
    if known.help is not None:
        _print_help((known.help or known.method or "auto").strip())
    for flag in {word.partition("=")[0] for word in rest if word.startswith("--")}:
        name = flag[2:].removeprefix("no-")
        parser.add_argument(flag, dest=name, action="append", nargs="?", const=name == flag[2:])
    given = vars(parser.parse_args(arguments)).items()
    return {k: Repeated(v) if isinstance(v, list) else v for k, v in given if k != "help"}


def _print_help(topic: str) -> NoReturn:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("joyride train", USAGE, formatter_class=layout, add_help=False)
    if topic in ("auto", "all"):
        parser.description = EXAMPLES
        for section in SECTIONS.values():
            group = parser.add_argument_group(section.__doc__ if topic == "all" else None)
            _add_flags(group, section, COMMON if topic == "auto" else None)
    else:
        method = method_named(topic)
        changed = [f"  {name} = {value}" for name, value in method.all_defaults().items()]
        parser.description = method.__doc__
        parser.epilog = "\n".join(["It sets:", *changed]) if changed else None
        _add_flags(parser, method.Settings)
    parser.print_help()
    sys.exit()


def _add_flags(parser: Any, section: Any, only: Collection[str] | None = None) -> None:
    """A flag that is not given is None, so that it does not override a file or a preset."""
    for field in (field for field in fields(section) if not only or field.name in only):
        kind = value_types(section)[field.name]
        defaults = [] if field.default in (None, "", ()) else [str(field.default)]
        defaults += [f"{name}: {p[field.name]}" for name, p in PRESETS.items() if field.name in p]
        text = field.metadata.get("help", "") + (f" ({'; '.join(defaults)})" if defaults else "")
        options: dict[str, Any] = {"metavar": PLACEHOLDERS.get(kind)}
        if kind is bool:
            options = {"action": argparse.BooleanOptionalAction}
        elif kind == Names:
            options = {"action": "append", "metavar": "TEXT"}
        elif kind is Keywords:
            options = {"action": "extend", "nargs": "+", "metavar": "NAME=VALUE"}
        elif get_origin(kind) is Literal:
            options = {"metavar": "|".join(get_args(kind))}
        flag = "--" + field.name.replace("_", "-")
        parser.add_argument(flag, help=text.replace("%", "%%"), **options)
