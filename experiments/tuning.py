"""A sweep with ranges: Optuna chooses each trial's settings, and prunes those that fall behind."""

import math
import statistics
from pathlib import Path
from typing import Any

from ..config import UserError, Values
from ..envs.baselines import RANDOM_AND_HUMAN, human_normalised
from ..runtime.settings.values import to_toml
from ..system.extras import import_extra
from ..system.files import write_text
from .grid import StoppedError, finish_run, turn
from .plan import Plan, digest
from .runs import as_text

JOURNAL, BEST = "optuna.log", "best.toml"
EVALUATIONS = 4  # of each run, at which it can be pruned
FIRST_TRIALS = 4  # whose settings are random, and which are never pruned
AVERAGED = ("game", "seed")  # every trial runs all of these; from other lists it picks one


class Tuning:
    def __init__(self, folder: Path, plan: Plan, trials: int) -> None:
        self._folder, self._plan = folder, plan
        self._optuna = optuna = import_extra("optuna", "optuna")
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._name = digest(plan.lists | plan.ranges)  # other settings are another study
        plan.lists.setdefault("evaluations", [EVALUATIONS])
        self.names = [f"trial {index}" for index in range(trials)]

    def _study(self, seed: int = 0) -> Any:
        optuna = self._optuna
        with turn(self._folder, JOURNAL):
            journal = optuna.storages.journal.JournalFileBackend(str(self._folder / JOURNAL))
            self._storage = optuna.storages.JournalStorage(journal)
            return optuna.create_study(
                storage=self._storage,
                sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=FIRST_TRIALS),
                pruner=optuna.pruners.MedianPruner(FIRST_TRIALS),
                study_name=self._name,
                direction="maximize",
                load_if_exists=True,
            )

    def _trials(self, study: Any, *states: str) -> dict[int, Any]:
        """By their tasks."""
        found = study.get_trials(states=[self._optuna.trial.TrialState[name] for name in states])
        return {trial.user_attrs["task"]: trial for trial in found if trial.user_attrs}

    def finished(self) -> set[int]:
        if not (self._folder / JOURNAL).exists():
            return set()
        return self._trials(self._study(), "COMPLETE", "PRUNED").keys() & range(len(self.names))

    def run(self, index: int) -> None:
        with turn(self._folder, f"trial-{index}"):
            study = self._study(index)
            if index in self._trials(study, "COMPLETE", "PRUNED"):
                return
            trial, states = self._begin(study, index), self._optuna.trial.TrialState
            value = self._try(trial)
            study.tell(trial, value, states.PRUNED if value is None else states.COMPLETE)
        print("Pruned." if value is None else f"The trial's value is {value:,.4g}.")

    def _begin(self, study: Any, index: int) -> Any:
        if stopped := self._trials(study, "RUNNING").get(index):
            study_id = self._storage.get_study_id_from_name(self._name)
            find = self._storage.get_trial_id_from_study_id_trial_number
            return self._optuna.Trial(study, find(study_id, stopped.number))
        trial = study.ask()
        trial.set_user_attr("task", index)
        return trial

    def _choose(self, trial: Any) -> Values:
        chosen = {}
        for name, (low, high, log) in self._plan.ranges.items():
            if isinstance(low, int):
                chosen[name] = trial.suggest_int(name, low, high, log=log)
            else:
                rounded = float(f"{trial.suggest_float(name, low, high, log=log):.4g}")
                chosen[name] = min(max(rounded, low), high)
        for name, values in self._plan.lists.items():
            if len(values) > 1 and name not in AVERAGED:
                options = {as_text(value): value for value in values}
                chosen[name] = options[trial.suggest_categorical(name, list(options))]
        return chosen

    def _try(self, trial: Any) -> float | None:
        """The mean worth of its runs, or None if it is pruned."""
        worths: list[float] = []
        pruned = False

        def promising(evaluations: list[Values]) -> bool:
            nonlocal pruned
            step = len(worths) * settings["evaluations"] + evaluations[-1]["number"]
            worth = self._worth(settings["game"], evaluations[-1]["mean"])
            trial.report(statistics.fmean([*worths, worth]), step)
            return not (pruned := trial.should_prune())

        for settings in self._plan.runs(self._choose(trial)):
            summary = finish_run(self._folder, settings, self._plan, promising)
            if pruned:
                return None
            if not summary.get("finished"):
                raise StoppedError
            if summary["score"] is None:
                raise UserError("The run ended with no evaluation, so its trial has no value.")
            worths.append(self._worth(settings["game"], summary["score"]))
        return statistics.fmean(worths)

    def _worth(self, game: str, score: float) -> float:
        """On a scale on which the sweep's games can be averaged."""
        if len(games := self._plan.lists["game"]) == 1:
            return score
        if RANDOM_AND_HUMAN.keys() >= {*games}:
            return human_normalised(game, score) or 0.0
        return math.copysign(math.log1p(abs(score)), score)

    def conclusion(self) -> str:
        study = self._study()
        if not self._trials(study, "COMPLETE"):
            return "No trial is complete."
        chosen = self._choose(self._optuna.trial.FixedTrial(study.best_params))
        settings = next(self._plan.runs(chosen))
        kept = {k: v for k, v in settings.items() if k not in {*AVERAGED} & {*self._plan.varied}}
        write_text(self._folder / BEST, to_toml(kept))
        best = " ".join(f"{name}={as_text(value)}" for name, value in chosen.items())
        return (
            f"The best value, {study.best_value:,.4g}, came from {best}. "
            f"{len(self._trials(study, 'PRUNED'))} trials were pruned. "
            f"{self._folder / BEST} has its settings for --config."
        )
