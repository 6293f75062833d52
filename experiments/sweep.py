"""`sweep.py`: games, seeds and settings crossed or searched, in a folder that can be continued."""

from dataclasses import fields
from pathlib import Path

from ..config import SweepConfig, UserError, Values
from ..runtime.records.folder import RUNS, hold
from ..runtime.settings.trust import require_allowed
from ..runtime.settings.user_code import NAME_CODE
from ..runtime.settings.values import check, override, parse_toml, to_toml
from ..system.files import read_text, write_text
from .grid import PLAN, Grid, Tasks, turn
from .plan import Plan, digest, from_words, standard_names, values_of
from .sharing_cores import run_all
from .tuning import Tuning

MARK = "# The settings of the sweep in this folder. `sweep --sweep-dir` on it continues it.\n"
OWN = {field.name for field in fields(SweepConfig)}


def sweep(own: Values, flags: dict[str, list[str | bool]]) -> None:
    """`own` are the sweep's own options, and `flags` the words given for the runs' settings."""
    own = check(own, SweepConfig)
    given = _gather(SweepConfig(**own), from_words(flags))
    kept = check({k: given.pop(k) for k in OWN & given.keys()}, SweepConfig) | own
    options, plan = SweepConfig(**kept), Plan(given)
    default = RUNS / f"sweep-{digest(plan.lists | plan.ranges)}"
    folder = Path(options.sweep_dir).expanduser() if options.sweep_dir else default
    tasks: Tasks = Tuning(folder, plan, options.trials) if plan.ranges else Grid(folder, plan)
    given |= {name: kept[name] for name in ("trials", "cores") if name in kept}
    if options.list:
        finished = tasks.finished()
        for index, name in enumerate(tasks.names):
            print(index, name + " (finished)" * (index in finished))
    elif options.index is None:
        with hold(folder, ""):
            _store(folder, given)
            run_all(tasks, folder, options.cores)
    elif options.index < len(tasks.names):
        _store(folder, given)
        tasks.run(options.index)
    else:
        raise UserError(f"index must be from 0 to {len(tasks.names) - 1}, not {options.index}.")


def _gather(options: SweepConfig, flagged: Values) -> Values:
    """Flags over a file. With no game, that can be the folder's, trusted as a checkpoint is."""
    if options.config:
        return override(standard_names(parse_toml(Path(options.config).expanduser())), flagged)
    path = Path(options.sweep_dir or "", PLAN).expanduser()
    if "game" in flagged or not (options.sweep_dir and path.exists()):
        return flagged
    stored = standard_names(parse_toml(path))
    for name, value in stored.items():
        for one in values_of(name, value) if name in NAME_CODE and name not in flagged else ():
            require_allowed(check({name: one}), flagged.get("allow", ()), "sweep")
    return override(stored, flagged)


def _store(folder: Path, given: Values) -> None:
    """A file that says the same is left as it is, and one that a user wrote is never replaced."""
    path = folder / PLAN
    with turn(folder, PLAN):
        stored = standard_names(parse_toml(path)) if path.exists() else {}
        if {k: v for k, v in stored.items() if k in given or k not in OWN} == given:
            return
        if path.exists() and not read_text(path).startswith(MARK):
            raise UserError(f"{path} has other settings. Edit it, or give another --sweep-dir.")
        write_text(path, MARK + to_toml(given))
