"""From what the user gave to the run's settings, with nothing left on "auto" but the device."""

import time

from ..config import (
    DEFAULT_STEPS,
    PRESETS,
    SEARCHED_GAMES,
    Config,
    GameConfig,
    UserError,
    WorkerConfig,
)
from ..envs import try_game
from ..envs.game import Spec
from ..envs.names import family
from ..envs.plugins import module_in
from ..envs.profiles import PROFILES, profile_for
from ..envs.score_rows import score_bands
from ..networks.bodies import BODIES
from ..networks.devices import choose_device, choose_precision
from . import checkpoints
from .settings import Settings, build, flatten, override
from .trust import allowed_by, require_allowed

# What the stored weights, states and routes depend on.
SHAPE = (
    "model",
    "memory",
    "glimpse",
    "two_frames",
    "scenes",
    "frame_size",
    "frame_stack",
    "colour",
    "flatten",
)
RULES = ("game", "frame_skip", "full_actions", "mode", "difficulty", "buttons")
CELLS = ("cells", "cell_width", "cell_height", "cell_depth")
LOADING_TIME = 5.0  # seconds for a group's games: an environment that is slow to load gets fewer
# Settings of a game that mean something only to some families.
ONLY_FOR = dict.fromkeys(("full_actions", "mode", "difficulty"), ("atari",)) | {
    "buttons": ("retro",),
    "flatten": ("gym",),
    **dict.fromkeys(("sticky", "noops", "profile"), ("atari", "retro")),
}


def resolve(
    given: Settings, resumed: Config | None = None, on_file: Settings | None = None
) -> tuple[Config, Spec]:
    """`resumed` is the checkpoint's, and `on_file` the run's config.toml, which may be edited."""
    allowed, asked = allowed_by(given), given.keys()
    if resumed:
        given = _continued(override(on_file or {}, given), flatten(resumed))
    elif on_file:
        given = _continued(given, on_file)
    if "game" not in given:
        raise UserError("Name a game, as in --game Pong.")
    settings = {name: value for name, value in given.items() if value != "auto"}
    if not resumed:
        _inherit(settings, "init", SHAPE)
        _inherit(settings, "from_search", (*RULES, *CELLS))
    require_allowed(settings, allowed)
    game = settings["game"]
    searched = game in SEARCHED_GAMES or "from_search" in settings
    settings.setdefault("method", "go-explore" if searched else "ppo")
    settings.setdefault("cells", "ram" if game in PROFILES or "profile" in settings else "pixels")
    if "time" not in settings:
        settings.setdefault("steps", DEFAULT_STEPS)
    rules = build(PRESETS.get(family(game), {}) | settings).game
    _check_game(rules)
    kinds, loading = _vector_kinds(rules)
    device = choose_device(settings.get("device", "auto"))
    # A run that is resumed on other hardware keeps bfloat16 only if that has it too.
    moved = resumed and "precision" not in asked and settings.get("precision") == "bfloat16"
    if moved or "precision" not in settings:
        # A measurement could fall either way, and a single process promises the same result.
        plain = not moved and (settings.get("single_process") or kinds)
        settings["precision"] = "float32" if plain else choose_precision(device)
    presets = _presets(settings, {device.type, *kinds})
    games = presets.get("group_size", WorkerConfig.group_size)
    presets["group_size"] = max(1, min(games, int(LOADING_TIME / loading)))
    config = build(presets | settings)
    spec = try_game(config.game).spec
    _check_together(config, spec)
    return config, spec


def _vector_kinds(rules: GameConfig) -> tuple[list[str], float]:
    """The presets for a game that is observed as numbers, and the seconds it takes to load."""
    if family(rules.game) != "gym":
        return [], 1e-9
    spec, began = try_game(rules).spec, time.monotonic()
    try_game(rules)  # the first also paid for imports
    kinds = [] if spec.visual else ["vector", "continuous vector"][: 1 + spec.continuous]
    return kinds, time.monotonic() - began + 1e-9


def _presets(settings: Settings, known: set[str]) -> Settings:
    game, method = settings["game"], settings["method"]
    kinds = {*known, family(game), method, f"{method} on {settings['cells']}"}
    kinds.add(settings.get("teacher", ""))
    presets = {k: v for kind, preset in PRESETS.items() if kind in kinds for k, v in preset.items()}
    if method == "preferences":
        presets["hide_top"], presets["hide_bottom"] = score_bands(game)
    return presets


def _continued(given: Settings, stored: Settings) -> Settings:
    given = {name: v for name, v in given.items() if v != "auto" or name in ("device", "precision")}
    require_same(given, stored, ("method", "seed", *SHAPE, *RULES, *CELLS), "the run being resumed")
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
        path = checkpoints.find(settings[source], "learner" if source == "init" else "search")
        stored = flatten(checkpoints.load(path)[0])
        require_same(settings, stored, names, str(path))
        settings |= {name: stored[name] for name in names if name in stored}
        settings[source] = str(path)


def _check_game(game: GameConfig) -> None:
    if game.frame_size % 4:
        raise UserError(f"frame_size must be a multiple of 4, not {game.frame_size}.")
    for name, families in ONLY_FOR.items():
        value = getattr(game, name)
        is_set = value is not None if name in ("mode", "difficulty") else value
        if is_set and family(game.game) not in families:
            raise UserError(f"{name} is only for {' and '.join(families)} games, not {game.game}.")


def _check_together(config: Config, spec: Spec) -> None:
    learner = config.learner
    if learner.model not in BODIES and not module_in(learner.model):
        names = ", ".join(BODIES)
        raise UserError(f"model must be one of {names} or module:Class, not {learner.model!r}.")
    if learner.minibatch > learner.batch:
        raise UserError(f"minibatch ({learner.minibatch}) must not exceed batch ({learner.batch}).")
    if not profile_for(config.game) and config.search.cells == "ram":
        raise UserError(f"cells can be ram only for games with a profile: {', '.join(PROFILES)}.")
    if learner.glimpse and not spec.visual:
        raise UserError(f"glimpse needs pictures, and {config.game.game} gives numbers.")
