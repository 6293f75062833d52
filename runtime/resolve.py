"""From what the user gave to the run's settings, with nothing left on "auto" but the device."""

import torch

from ..config import DEFAULT_STEPS, PRESETS, SEARCHED_GAMES, Config, UserError
from ..envs.profiles import PROFILES
from ..networks.devices import choose_device, choose_precision
from . import checkpoints
from .settings import Settings, build, flatten, override

# What the stored weights, states and routes depend on.
SHAPE = ("model", "scenes", "frame_size", "frame_stack", "colour")
RULES = ("game", "frame_skip", "full_actions", "mode", "difficulty")
CELLS = ("cells", "cell_width", "cell_height", "cell_depth")


def resolve(given: Settings, resumed: Config | None) -> tuple[Config, torch.device]:
    if resumed:
        given = _continued(given, flatten(resumed))
    if "game" not in given:
        raise UserError("Name a game, as in --game Pong.")
    settings = {name: value for name, value in given.items() if value != "auto"}
    device = choose_device(settings.get("device", "auto"))
    game = settings["game"]
    searched = game in SEARCHED_GAMES or "from_search" in settings
    settings.setdefault("method", "go-explore" if searched else "ppo")
    if "precision" not in settings:
        # A measurement could fall either way, and a single process promises the same result.
        repeatable = settings.get("single_process")
        settings["precision"] = "float32" if repeatable else choose_precision(device)
    if "time" not in settings:
        settings.setdefault("steps", DEFAULT_STEPS)
    if not resumed:
        _inherit(settings, "init", SHAPE)
        _inherit(settings, "from_search", (*RULES, *CELLS))
    settings.setdefault("cells", "ram" if game in PROFILES else "pixels")
    presets = PRESETS.get(device.type, {}) | PRESETS.get(settings["method"], {})
    config = build(presets | settings)
    _check_together(config)
    return config, device


def _continued(given: Settings, stored: Settings) -> Settings:
    given = {name: v for name, v in given.items() if v != "auto" or name in ("device", "precision")}
    require_same(given, stored, ("method", *SHAPE, *RULES, *CELLS), "the run being resumed")
    return override(stored, given)


def require_same(given: Settings, stored: Settings, names: tuple[str, ...], whose: str) -> None:
    for name in names:
        if name in given and given[name] != stored.get(name):
            raise UserError(
                f"{name} is {stored.get(name)} in {whose}, and cannot be {given[name]}."
            )


def _inherit(settings: Settings, source: str, names: tuple[str, ...]) -> None:
    """Take settings from the checkpoint that the setting `source` names, and pin down its file."""
    if source in settings:
        path = checkpoints.find(settings[source])
        stored = flatten(checkpoints.load(path)[0])
        require_same(settings, stored, names, str(path))
        settings |= {name: stored[name] for name in names if name in stored}
        settings[source] = str(path)


def _check_together(config: Config) -> None:
    game, learner = config.game, config.learner
    if game.frame_size % 4:
        raise UserError(f"frame_size must be a multiple of 4, not {game.frame_size}.")
    if learner.minibatch > learner.batch:
        raise UserError(f"minibatch ({learner.minibatch}) must not exceed batch ({learner.batch}).")
    if config.search.cells == "ram" and game.game not in PROFILES:
        raise UserError(f"cells can be ram only for games with a profile: {', '.join(PROFILES)}.")
