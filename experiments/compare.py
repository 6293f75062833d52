"""`compare.py`: runs as tables and plots."""

from pathlib import Path

from ..config import CompareConfig
from ..system.files import free_name, output_path, write_text
from .aggregate import aggregate
from .plots import SUFFIXES, plot
from .runs import find_experiments
from .tables import FORMATS, as_markdown


def compare(runs: list[str], options: CompareConfig) -> None:
    overwrite = options.overwrite
    tables = [output_path("table", name, tuple(FORMATS), overwrite) for name in options.table]
    plots = {
        "plot": options.plot or free_name(Path("comparison.png")),
        "profiles": options.profiles,
    }
    paths = {k: output_path(k, name, SUFFIXES, overwrite) for k, name in plots.items() if name}
    experiments = find_experiments(runs, list(options.tag), print)
    whole = aggregate(experiments, options.baseline)
    print(as_markdown(experiments, whole))
    for path in tables:
        write_text(path, FORMATS[path.suffix.lower()](experiments, whole))
        print(f"Wrote {path}")
    for kind, path in paths.items():
        plot(path, experiments, whole, curves=kind == "plot")
        print(f"Plotted in {path}")
