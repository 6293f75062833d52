"""From what the user gave to the run's method, with no setting left on "auto" but the device."""

import sys
import time
from collections.abc import Iterable
from dataclasses import asdict, fields

from ...config import PRESETS, RULES, Config, GameConfig, UserError, Values, WorkerConfig
from ...envs import try_game
from ...envs.names import family
from ...envs.plugins import module_in
from ...envs.profiles import profile_for
from ...methods import built_in, method_named
from ...methods.base import Method
from ...networks.bodies import BODIES
from ...networks.devices import choose_device, choose_precision
from ..records import checkpoints
from .trust import allowed_by, require_allowed
from .user_code import carry_script
from .values import ENGINE, SECTIONS, build, check, flatten, override, settings_in

DEFAULT_STEPS = 10_000_000
FRAMES = ("frame_size", "frame_stack", "colour", "flatten")
LAYERS = ("model", "memory", "glimpse", "player_view", "two_frames", "separate_critic", "scenes")
SHAPE = (*LAYERS, *FRAMES)  # of the stored weights
LOADING_TIME = 5.0  # seconds for a group's games: an environment that is slow to load gets fewer
# Settings of a game that mean something only to some families.
ONLY_FOR = dict.fromkeys(("full_actions", "mode", "difficulty"), ("atari",)) | {
    "buttons": ("retro",),
    **dict.fromkeys(("flatten", "cell_function", "env_kwargs", "wrapper"), ("gym",)),
    **dict.fromkeys(("sticky", "noops", "profile"), ("atari", "retro")),
}


def resolve(given: Values, stored: Values | None = None, on_file: Values | None = None) -> Method:
    """To resume, `stored` is the checkpoint's, and `on_file` config.toml, which may be edited."""
    allowed, stored = allowed_by(given), stored or on_file or {}
    asked = override(on_file or {}, given)
    asked = {k: v for k, v in asked.items() if v != "auto" or k in ("device", "precision")}
    settings = {name: value for name, value in override(stored, asked).items() if value != "auto"}
    if "game" not in settings:
        raise UserError("Name a game, as in --game Pong.")
    if stored:
        kept = ("method", "seed", "optimizer", *SHAPE, *RULES)
        require_same(settings, stored, kept, "the run being resumed")
    require_allowed(settings, allowed)
    settings = carry_script(settings)
    if "method" not in settings:
        settings["method"] = _automatic_method(settings)
    kind = method_named(settings["method"])
    settings = _with_checked_method_settings(settings, kind)
    if stored:
        require_same(settings, stored, kind.fixed, "the run being resumed")
    else:
        for source, names in ({"init": SHAPE} | kind.borrows).items():
            _inherit(settings, source, names)
        require_allowed(settings, allowed)
    if "time" not in settings:
        settings.setdefault("steps", DEFAULT_STEPS)
    # A run that is resumed on other hardware keeps bfloat16 only if that has it too.
    moved = stored.get("precision") == settings.get("precision") == "bfloat16"
    config = build(_with_defaults(settings, kind, moved and "precision" not in given))
    method = kind(config, try_game(config.game).spec)
    _check_together(method)
    return method


def load_method(config: Config, allowed: Iterable[str], *only: str) -> Method:
    """Of settings that were resolved before. With `only`, no other setting's module is loaded."""
    settings = settings_in(config)
    require_allowed({name: settings[name] for name in only} if only else settings, allowed)
    config = build(carry_script(settings))
    return method_named(config.run.method)(config, try_game(config.game).spec)


def _automatic_method(settings: Values) -> str:
    """The last in the registry that suits: the more special ones come later."""
    if "init" in settings:
        config, _ = checkpoints.load(checkpoints.find(settings["init"]))
        settings = settings | {"method": config.run.method}
    return ["ppo", *(name for name, kind in built_in() if kind.suits(settings))][-1]


def _with_checked_method_settings(settings: Values, kind: type[Method]) -> Values:
    """Another built-in method's are dropped, so that one file or script can serve several."""
    own = {field.name for field in fields(kind.Settings)}
    if taken := own & ENGINE:
        raise UserError(f"{kind.__name__} declares {min(taken)}, which every method has already.")
    if strange := settings.keys() - own - ENGINE:
        others = {field.name for _, other in built_in() for field in fields(other.Settings)}
        settings = {name: v for name, v in settings.items() if name not in strange & others}
    return check(settings, *SECTIONS.values(), kind.Settings)


def _with_defaults(settings: Values, kind: type[Method], recheck_precision: bool) -> Values:
    kinds = [family(settings["game"])]
    rules = build(PRESETS.get(kinds[0], {}) | settings).game
    _check_game(rules)
    most_games = sys.maxsize
    if kinds == ["gym"]:
        spec, began = try_game(rules).spec, time.monotonic()
        try_game(rules)  # the first also paid for imports
        most_games = max(1, int(LOADING_TIME / (time.monotonic() - began + 1e-9)))
        kinds += [] if spec.visual or spec.picture else ["vector"]
    device = choose_device(settings.get("device", "auto"))
    if recheck_precision or "precision" not in settings:
        # A measurement could fall either way, and a single process promises the same result.
        plain = not recheck_precision and (settings.get("single_process") or "vector" in kinds)
        settings = settings | {"precision": "float32" if plain else choose_precision(device)}
    kinds.append(device.type)
    values = asdict(kind.Settings())
    values |= {k: v for name, preset in PRESETS.items() if name in kinds for k, v in preset.items()}
    own = kind.presets(settings, kinds) | kind.all_defaults()
    values |= check(own, *SECTIONS.values(), kind.Settings)
    values["group_size"] = min(values.get("group_size", WorkerConfig.group_size), most_games)
    return values | settings


def require_same(given: Values, stored: Values, names: tuple[str, ...], whose: str) -> None:
    for name in names:
        if name in given and given[name] != (was := stored.get(name)):
            raise UserError(f"{name} is {was} in {whose}, and cannot be {given[name]}.")


def _inherit(settings: Values, source: str, names: tuple[str, ...]) -> None:
    """Take settings from the checkpoint that the setting `source` names, and pin down its file."""
    if source in settings:
        part = "learner" if source == "init" else "search"
        config, state = checkpoints.load(path := checkpoints.find(settings[source], part))
        checkpoints.part_of(state, part)
        stored = flatten(config)
        require_same(settings, stored, names, str(path))
        missing = (name for name in names if name in stored and name not in settings)
        settings |= {name: stored[name] for name in missing} | {source: str(path)}


def default_rules(game: str) -> GameConfig:
    """The game as a run with no other settings plays it."""
    return build(PRESETS.get(family(game), {}) | {"game": game}).game


def _check_game(game: GameConfig) -> None:
    if game.frame_size % 4:
        raise UserError(f"frame_size must be a multiple of 4, not {game.frame_size}.")
    for name, families in ONLY_FOR.items():
        value = getattr(game, name)
        is_set = value is not None if name in ("mode", "difficulty") else value
        if is_set and family(game.game) not in families:
            raise UserError(f"{name} is only for {' and '.join(families)} games, not {game.game}.")
    profile_for(game)


def _check_together(method: Method) -> None:
    learner, spec = method.config.learner, method.spec
    if learner.model not in BODIES and not module_in(learner.model):
        names = ", ".join(BODIES)
        raise UserError(f"model must be one of {names} or module:Class, not {learner.model!r}.")
    if learner.minibatch > learner.batch:
        raise UserError(f"minibatch ({learner.minibatch}) must not exceed batch ({learner.batch}).")
    if learner.glimpse and not spec.visual:
        raise UserError(
            f"glimpse needs pictures alone, and {method.config.game.game} gives numbers."
        )
    if learner.player_view and not method.finds_player:
        raise UserError(f"player_view is for replay, and not for {method.config.run.method}.")
    if learner.player_view and not (spec.visual or spec.picture):
        raise UserError(f"player_view needs pictures, and {method.config.game.game} gives numbers.")
    if learner.separate_critic and (spec.visual or spec.picture or learner.memory != "none"):
        raise UserError("separate_critic is only for vectors, and for networks with no memory.")
