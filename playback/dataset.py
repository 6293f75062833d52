"""`play.py --dataset`: a policy's games as a Minari dataset, for offline learning."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from ..actors.side_by_side import LocalGames
from ..config import SCORED_EPISODES, GameConfig, PlayConfig, UserError, Values
from ..envs import try_game
from ..envs.spaces import is_sentence
from ..runtime.scoring import play_games
from ..system.extras import import_extra
from .agent import Agent, waves

WAVE = 30  # games played side by side, whose observations are in memory until they end


def write_dataset(agent: Agent, rules: GameConfig, options: PlayConfig) -> list[float]:
    """Returns the games' scores."""
    minari, name = import_extra("minari", "minari"), (options.dataset or "").strip()
    try:
        namespace, *_ = minari.dataset.minari_dataset.parse_dataset_id(name)
    except (ValueError, TypeError) as error:
        raise UserError(f"dataset must be named like pong/mine-v0, not {name!r}.") from error
    path = minari.storage.get_dataset_path(name)
    if path.exists() and not (options.overwrite and (path / "data").is_dir()):
        raise UserError(f"dataset: {path} exists. Name another, or add --overwrite for a dataset.")
    seen, acted, spec = try_game(rules).gymnasium_terms()
    about = {"dataset_id": name, "minari_version": minari.__version__}
    about["algorithm_name"] = f"Joyride's {agent.config.run.method}"
    scores: list[float] = []
    # It is written beside its place, so that a failure leaves an older one whole.
    with tempfile.TemporaryDirectory(prefix=".", dir=minari.storage.get_dataset_path()) as scratch:
        data = Path(scratch, "data")
        storage = minari.dataset.minari_storage.MinariStorage.new(
            data, _storable(seen), acted, spec, jpeg_encoding=False
        )
        storage.update_metadata(about)
        for episode in _episodes(agent, rules, options):
            episode["observations"] = _columns(seen, episode["observations"])
            episode["actions"] = _columns(acted, episode["actions"])
            storage.update_episodes([minari.data_collector.EpisodeBuffer(**episode)])
            scores.append(sum(episode["rewards"]))
        if namespace and namespace not in minari.namespace.list_local_namespaces():
            minari.namespace.create_namespace(namespace)
        shutil.rmtree(path / "data", ignore_errors=True)
        path.mkdir(parents=True, exist_ok=True)
        data.rename(path / "data")
    return scores


def _episodes(agent: Agent, rules: GameConfig, options: PlayConfig) -> Iterator[Values]:
    """In the order in which they end."""
    seed = options.seed
    for wave in waves(options.episodes or SCORED_EPISODES, WAVE):
        with contextlib.closing(LocalGames(rules, seed, wave)) as games:
            steps: dict[int, list[Any]] = {n: [] for n in wave}
            seen = {n: [game.observation()] for n, game in games.games.items()}
            for played in play_games(agent.player, games, seed + wave.start, options.greedy):
                for (n, outcome), action in zip(
                    played.outcomes.items(), played.actions, strict=True
                ):
                    game = games.games[n]
                    cut = outcome.ended and game.timed_out()
                    steps[n].append((game.native(action), outcome.reward, outcome.ended > cut, cut))
                    seen[n].append(game.observation())
                    if outcome.ended:
                        names = "actions", "rewards", "terminations", "truncations"
                        columns = zip(
                            names, map(list, zip(*steps.pop(n), strict=True)), strict=True
                        )
                        yield dict(columns, observations=seen.pop(n), seed=seed + n, infos={})


def _storable(space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return spaces.Dict({key: _storable(part) for key, part in space.items()})
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(_storable, space))
    return spaces.Text(2**16) if is_sentence(space) else space


def _columns(space: Any, values: list[Any]) -> Any:
    """A value for each step, as one array for each part of the space."""
    if isinstance(space, spaces.Dict):
        return {key: _columns(part, [v[key] for v in values]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_columns(part, [v[n] for v in values]) for n, part in enumerate(space))
    return values if isinstance(values[0], str) else np.array(values, space.dtype)
