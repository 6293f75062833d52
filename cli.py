"""The command line: `joyride train`, `joyride play` and `joyride compare`."""

import argparse
import sys
from collections.abc import Collection
from dataclasses import fields
from typing import Any, Literal, NoReturn, get_args, get_origin

from .config import PRESETS, Names, PlayConfig, Seconds, UserError, Values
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


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="joyride")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("train", help=EXAMPLES.partition("\n")[0], add_help=False)
    text = "Watch, score, record or export what a run found."
    command = commands.add_parser("play", help=text, description=text, allow_abbrev=False)
    _add_flags(command, PlayConfig)
    text = "Compare runs in a table and a plot."
    command = commands.add_parser("compare", help=text, description=text)
    command.add_argument("runs", nargs="+", help="run folders, or folders that hold them")
    command.add_argument("--plot", help="where to write the plot; comparison.png if not given")
    command.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    known, rest = parser.parse_known_args(arguments)
    given = vars(known if known.command == "train" else parser.parse_args(arguments))
    try:  # each is imported only now, as `--help` should not wait for it
        if (name := given.pop("command")) == "compare":
            from .experiments.compare import compare

            compare(**given)
        elif name == "train":
            given = _train_flags(rest)
            from .runtime.launch import launch

            launch(given)
        else:
            config = PlayConfig(**check(given, PlayConfig))
            from .playback.playing import play

            play(config)
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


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
        elif get_origin(kind) is Literal:
            options = {"metavar": "|".join(get_args(kind))}
        flag = "--" + field.name.replace("_", "-")
        parser.add_argument(flag, help=text.replace("%", "%%"), **options)
