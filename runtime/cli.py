"""The command line: `joyride train`, `joyride play` and `joyride compare`."""

import argparse
import sys
from dataclasses import fields
from typing import Any, Literal, get_args, get_origin

from ..config import PRESETS, Names, PlayConfig, Seconds, UserError
from .settings import SECTIONS, check, value_type

PLACEHOLDERS = {int: "N", float: "X", Seconds: "TIME", str: "TEXT"}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="joyride")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, text, sections in (
        ("train", "Train an agent, or search a game.", list(SECTIONS.values())),
        ("play", "Watch, score, record or export what a run found.", [PlayConfig]),
    ):
        command = commands.add_parser(
            name, help=text, description=text, usage="%(prog)s [options]", allow_abbrev=False
        )
        for section in sections:
            _add_flags(command, section)
    text = "Compare runs in a table and a plot."
    command = commands.add_parser("compare", help=text, description=text)
    command.add_argument("runs", nargs="+", help="run folders, or folders that hold them")
    command.add_argument("--plot", help="where to write the plot; comparison.png if not given")
    command.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    given = vars(parser.parse_args(arguments))
    # Imported only now: they load torch, which `--help` should not wait for.
    try:
        if (name := given.pop("command")) == "compare":
            from .compare import compare

            compare(**given)
        elif name == "train":
            from .launch import launch

            launch(given)
        else:
            config = PlayConfig(**check(given, PlayConfig))
            from .playing import play

            play(config)
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _add_flags(parser: argparse.ArgumentParser, section: Any) -> None:
    """A flag that is not given is None, so that it does not override a file or a preset."""
    group = parser.add_argument_group(section.__doc__)
    for field in fields(section):
        kind = value_type(field)
        defaults = [] if field.default in (None, "", ()) else [str(field.default)]
        defaults += [f"{name}: {p[field.name]}" for name, p in PRESETS.items() if field.name in p]
        text = field.metadata["help"] + (f" ({'; '.join(defaults)})" if defaults else "")
        options: dict[str, Any] = {"metavar": PLACEHOLDERS.get(kind)}
        if kind is bool:
            options = {"action": argparse.BooleanOptionalAction}
        elif kind == Names:
            options = {"action": "append", "metavar": "TEXT"}
        elif get_origin(kind) is Literal:
            options = {"metavar": "|".join(get_args(kind))}
        group.add_argument("--" + field.name.replace("_", "-"), help=text, **options)
