"""A comparison as Markdown, LaTeX and CSV. In each, what users have named stays text."""

import csv
import io
import math
import re
import statistics
from collections.abc import Callable, Iterator

from ..envs.baselines import human_normalised
from ..system.text import clock, markdown, short
from .aggregate import FIVE, IMPROVEMENT, IQM, RAW, Aggregate
from .estimates import CONFIDENCE, Estimate
from .runs import UNEVALUATED, Experiments, Run

type Table = list[list[str]]  # the first row is its head
LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}",
    **{character: "\\" + character for character in "&%$#_{}"},
}  # fmt: skip


def _rows(experiments: Experiments) -> Iterator[tuple[str, str, list[Run]]]:
    for game in dict.fromkeys(game for games in experiments.values() for game in games):
        yield from ((game, name, own[game]) for name, own in experiments.items() if game in own)


def _human(game: str, runs: list[Run]) -> float | None:
    mean = statistics.fmean(run.score for run in runs)
    return human_normalised(game, mean) if all(run.standard for run in runs) else None


def _by_game(experiments: Experiments) -> Table:
    table = [["game", "settings", "runs", "steps", "time", "score", "range", "human-normalised"]]
    for game, name, runs in _rows(experiments):
        scores, human = [run.score for run in runs], _human(game, runs)
        steps = _span([short(steps) for steps in sorted(run.total_steps for run in runs)])
        times = _span([clock(seconds) for seconds in sorted(run.total_seconds for run in runs)])
        digits = 1 if max(map(abs, scores)) >= 10 else 2
        mean, low, high = (f"{f(scores):,.{digits}f}" for f in (statistics.fmean, min, max))
        share = "" if human is None else f"{human:.1%}"
        table.append([game, name, str(len(runs)), steps, times, mean, f"{low} to {high}", share])
    return table


def _span(ordered: list[str]) -> str:
    return " to ".join(dict.fromkeys([ordered[0], ordered[-1]]))


def _overall(whole: Aggregate) -> Table:
    forms = {IQM: ",.2f" if whole.scale == RAW else ".3f", IMPROVEMENT: ".2f", FIVE: ".1f"}
    columns = [name for name in forms if any(name in own for own in whole.estimates.values())]
    rows = (
        [name, *(_interval(own[c], forms[c]) if c in own else "" for c in columns)]
        for name, own in whole.estimates.items()
    )
    return [["settings", *columns], *rows]


def _interval(estimate: Estimate, form: str) -> str:
    value, low, high = (format(number, form) for number in estimate)
    return value if math.isnan(estimate.low) else f"{value} ({low} to {high})"


def _notes(experiments: Experiments, whole: Aggregate) -> list[str]:
    games = ", ".join(whole.games) if len(whole.games) < 9 else f"{len(whole.games)} games"
    notes = [f"IQM is the interquartile mean on {games} of the {whole.scale}."]
    if len(whole.estimates) > 1:
        notes.append(f"Improvement is over {whole.baseline}.")
    if any(sample.resampled for sample in whole.samples.values()):
        notes.append(f"In brackets are {CONFIDENCE:.0%} stratified bootstrap intervals.")
    if not all(sample.resampled for sample in whole.samples.values()):
        notes.append("An interval needs two runs or more of each game.")
    if others := len(experiments) - len(whole.estimates):
        notes.append(f"Left out of the second table, for lack of those games: {others} settings.")
    runs = [run for _, _, own in _rows(experiments) for run in own]
    if unscored := sum(run.settings["scored"] == UNEVALUATED for run in runs):
        notes.append(
            f"Runs with no last evaluation, scored on their last {UNEVALUATED}: {unscored}."
        )
    if cut := sum(run.cut for run in runs):
        notes.append(
            f"Games that a time budget cut, and that count with their points so far: {cut}."
        )
    used = ((run.settings["method"], ", ".join(run.aids)) for run in runs if run.aids)
    return notes + [f"Training with {method} used {aids}." for method, aids in dict.fromkeys(used)]


def as_markdown(experiments: Experiments, whole: Aggregate) -> str:
    lines = []
    for table in (_by_game(experiments), _overall(whole)):
        table = [[*map(markdown, row)] for row in table]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for row in [table[0], ["-" * width for width in widths], *table[1:]]:
            lines.append(f"| {' | '.join(c.ljust(w) for c, w in zip(row, widths, strict=True))} |")
        lines.append("")
    return "\n".join([*lines, *map(markdown, _notes(experiments, whole)), ""])


def as_latex(experiments: Experiments, whole: Aggregate) -> str:
    def text(cell: str) -> str:
        return "".join(LATEX.get(character, character) for character in " ".join(cell.split()))

    lines = []
    for table, names in ((_by_game(experiments), 2), (_overall(whole), 1)):
        head, *rows = (" & ".join(map(text, row)) + r" \\" for row in table)
        columns = "l" * names + "r" * (len(table[0]) - names)
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *rows, r"\hline"]
        lines += [r"\end{tabular}", ""]
    return "\n".join([*lines, *map(text, _notes(experiments, whole)), ""])


def as_csv(experiments: Experiments, whole: Aggregate) -> str:
    """One number to a row, unrounded. A mean's low and high are those of its runs."""
    rows: list[list[object]] = [["game", "settings", "runs", "statistic", "value", "low", "high"]]
    for game, name, runs in _rows(experiments):
        scored = f"score of {runs[0].settings['scored']}" if runs[0].settings["scored"] else "score"
        measures = {scored: "score", "steps": "total_steps", "seconds": "total_seconds"}
        for statistic, field in measures.items():
            values = [float(getattr(run, field)) for run in runs]
            spread = statistics.fmean(values), min(values), max(values)
            rows.append([game, name, len(runs), f"mean {statistic}", *spread])
    titles = {IQM: f"IQM of the {whole.scale}", IMPROVEMENT: f"{IMPROVEMENT} over {whole.baseline}"}
    for name, own in whole.estimates.items():
        count = sum(map(len, whole.samples[name].scores.values()))
        for statistic, estimate in own.items():
            numbers = ("" if math.isnan(number) else float(number) for number in estimate)
            rows.append(["all", name, count, titles.get(statistic, statistic), *numbers])
    csv.writer(text := io.StringIO()).writerows([*map(_not_a_formula, row)] for row in rows)
    return "\ufeff" * (not text.getvalue().isascii()) + text.getvalue()  # which tells Excel UTF-8


def _not_a_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-]", cell) else cell


FORMATS: dict[str, Callable[[Experiments, Aggregate], str]] = {
    ".md": as_markdown,
    ".csv": as_csv,
    ".tex": as_latex,
}
