"""`--track wandb`: a run's settings, curves and summary, mirrored to Weights & Biases."""

import uuid
from pathlib import Path

from ...config import Config, UserError, Values
from ...system.extras import import_extra
from ..settings.values import flatten

X_AXIS = "steps"  # in place of W&B's own, which could not go back to a resumed checkpoint's


class Mirror:
    """W&B's own environment variables choose the project, the entity and the mode."""

    def __init__(self, folder: Path, config: Config, name: str | None) -> None:
        """`name` is the one that an earlier launch of this run had."""
        wandb, self.name = import_extra("wandb", "wandb"), name or uuid.uuid4().hex
        try:
            self._run = wandb.init(
                project=wandb.setup().settings.project or "joyride",
                id=self.name,
                name=folder.name,
                dir=folder,
                config=flatten(config),
                tags=config.run.tag,
                resume="allow",
                allow_val_change=True,
                reinit="create_new",
                settings={"console": "off"},
            )
        except (wandb.Error, ValueError) as error:
            raise UserError(f"track: {error}") from error
        self._run.define_metric("*", step_metric=X_AXIS)

    def scalars(self, values: dict[str, float], steps: int) -> None:
        self._run.log(values | {X_AXIS: steps})

    def summary(self, values: Values) -> None:
        self._run.summary.update(values)

    def close(self) -> None:
        self._run.finish()
