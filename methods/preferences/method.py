"""PPO on a reward model that is fitted to a teacher's comparisons."""

from collections.abc import Collection
from pathlib import Path

from ...config import UserError, Values
from ...rewards.modifiers import Modifier
from ...rewards.streams import RewardStream
from ..base import Run
from ..ppo import PPO
from .fitting import Fitting
from .labels import FILE, Labels
from .modifier import LearnedReward, PreferenceSettings, Teacher, labels_due
from .reward_model import RewardModel
from .score_rows import score_bands


class Preferences(PPO):
    """PPO on a reward model that is fitted to comparisons of clips."""

    Settings = PreferenceSettings
    defaults = {"reward_clip": 0.0, "normalise_rewards": False}
    charts = PPO.charts | {
        "Labels": ["preferences/labels"],
        "Reward model's accuracy": ["preferences/held_out_accuracy"],
    }

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        top, bottom = score_bands(settings["game"])
        presets = super().presets(settings, kinds) | {"hide_top": top, "hide_bottom": bottom}
        return presets | ({"labels": 3000} if settings.get("teacher") == "synthetic" else {})

    def check(self, ranks: int) -> None:
        if ranks > 1:
            raise UserError("preferences has one teacher and one reward model: use one rank.")
        if self.settings.hide_top + self.settings.hide_bottom > 0.8:
            raise UserError("hide_top and hide_bottom must leave a fifth of the screen.")

    def filmed(self) -> bool:
        return self.settings.teacher == "human"

    def streams(self) -> list[RewardStream]:
        # An episode's end would tell the learner what the game thinks of its play.
        return [RewardStream(self.config.learner.gamma, episodic=False)]

    def modifiers(self, run: Run, standard: dict[str, Modifier]) -> dict[str, Modifier]:
        settings, spec, game = self.settings, self.spec, self.config.game.game
        length = max(1, min(round(settings.clip_time * spec.rate), self.config.learner.unroll))
        about = f"{game}, {len(spec.actions)} actions, {length} steps of {spec.frame}"
        seed = Path(settings.labels_from).expanduser() if settings.labels_from else None
        labels = self._labels = Labels(run.folder / FILE, about, seed)
        teacher = Teacher(labels)
        if settings.teacher == "human":
            from .labelling import HumanTeacher  # only this loads Flask

            teacher = HumanTeacher(labels, settings, run)
        model = RewardModel(spec, settings.hide_top, settings.hide_bottom).to(run.device)
        fitting = Fitting(model, labels, self.config.run.seed)
        reward = LearnedReward(settings, length, labels, fitting, teacher, run.budget.spent)
        return {"preferences": reward, **standard}

    def counts(self) -> dict[str, int]:
        return {"labels": len(self._labels)}

    def finish(self, run: Run, updates: int) -> None:
        if (
            not updates
            and run.budget.spent() == 1
            and len(self._labels) < labels_due(self.settings, 0)
        ):
            raise UserError(
                f"The budget ended with {len(self._labels)} usable labels, before the policy had "
                "learned anything. --resume with a larger budget goes on."
            )
