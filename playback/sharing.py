"""`joyride push`: a policy with its model card and a video, in a folder and on the Hub."""

import itertools
import json
import re
import shlex
import statistics
from pathlib import Path

import torch

from .. import __version__
from ..config import PushConfig, UserError, Values
from ..envs.game import RenderError
from ..envs.names import family
from ..runtime.records import checkpoints, shared
from ..runtime.records.checkpoints import to_stderr
from ..runtime.settings.trust import modules_in
from ..runtime.settings.user_code import NAME_CODE
from ..runtime.settings.values import build, flatten, to_toml
from ..system.extras import import_extra
from ..system.files import free_name, replacing, write_text
from ..system.text import clock, markdown
from ..system.video import write_video
from .agent import PLAYED_WITH, Agent
from .playing import score_with_progress

CARD, VIDEO, SCORES, SETTINGS = "README.md", "replay.mp4", "scores.json", "settings.toml"
FILES = shared.FILE, CARD, VIDEO, SCORES, SETTINGS
LONGEST_VIDEO = 300  # seconds


def push(options: PushConfig) -> None:
    repo = (options.repo or "").strip().removeprefix(shared.SCHEME).strip("/")
    for library in ("huggingface_hub", "safetensors"):
        import_extra(library, "hub")
    if options.repo is not None and not re.fullmatch(r"[\w.-]+/[\w.-]+", repo):
        raise UserError(f"repo must be owner/name, not {options.repo!r}.")
    config, state = checkpoints.load(path := checkpoints.find(options.checkpoint))
    to_stderr(f"Loaded {checkpoints.describe(path, state)}")
    agent = Agent(config, state, options.allow)
    default = re.sub(r"\W+", "-", f"joyride {config.game.game.rpartition(':')[2]}")
    folder = Path(options.folder).expanduser() if options.folder else free_name(Path(default))
    if not options.overwrite and (taken := [name for name in FILES if (folder / name).exists()]):
        raise UserError(f"{folder / taken[0]} exists. Name another folder, or add --overwrite.")
    if repo:
        _claim(repo, options)  # before the games, which can take minutes
    torch.set_num_threads(1)
    written = _write(folder, agent, state, options.episodes, repo)
    print(f"Wrote {folder}")
    if repo:
        with shared.hub(repo) as client:
            files = [client.CommitOperationAdd(name, folder / name) for name in written]
            client.create_commit(
                repo, files, commit_message=f"Push a policy from Joyride {__version__}"
            )
        print(f"Uploaded it. Play it with --checkpoint {shared.SCHEME}{repo}")


def _claim(repo: str, options: PushConfig) -> None:
    with shared.hub(repo) as client:
        client.create_repo(repo, private=options.private or None, exist_ok=True)
        about = client.model_info(repo)
    if options.private and not about.private:
        raise UserError(f"{repo} exists and is public, so nothing was uploaded.")
    taken = {file.rfilename for file in about.siblings or ()} & {*FILES}
    if taken and not options.overwrite:
        raise UserError(f"{repo} has a {min(taken)}. Name another, or add --overwrite.")


def _public(settings: Values) -> Values:
    """Without tags, and with only the names of the files that training read."""
    return {
        name: Path(value).name if isinstance(value, str) and name not in NAME_CODE else value
        for name, value in settings.items()
        if name not in ("tag", "track")
    }


def _write(folder: Path, agent: Agent, state: Values, episodes: int, repo: str) -> list[str]:
    result = score_with_progress(agent, agent.rules(), episodes)
    settings, steps = _public(flatten(agent.config)), checkpoints.steps_of_policy(state)
    header = checkpoints.header(settings) | {"steps": steps}
    with replacing(folder / shared.FILE) as file:
        file.write(shared.to_bytes(state["learner"]["policy"], header))
    write_text(folder / SCORES, json.dumps(result))
    write_text(folder / SETTINGS, to_toml(flatten(build(settings))))
    written = [shared.FILE, SCORES, SETTINGS, CARD]
    moments = agent.play(agent.rules(), range(1), 0)
    screens = (moment.game.screen() for moment in moments)
    try:
        rate = agent.spec.rate
        write_video(folder / VIDEO, itertools.islice(screens, int(LONGEST_VIDEO * rate)), rate)
        written.append(VIDEO)
    except RenderError as error:
        to_stderr(f"{error}. There is no video.")
    spent = f"{steps:,} steps" + f" in {clock(state.get('seconds'))}" * ("seconds" in state)
    write_text(folder / CARD, _card(agent, result, spent, repo))
    return written


def _card(agent: Agent, result: Values, spent: str, repo: str) -> str:
    config, rules, scores = agent.config, agent.rules(), result["scores"]
    game, method = (name.rpartition(":")[2] for name in (rules.game, config.run.method))
    score = f"{result['mean']:.2f} +/- {statistics.pstdev(scores):.2f}"
    task = {"type": "reinforcement-learning", "name": "reinforcement-learning"}
    entry = {"task": task, "dataset": {"name": game, "type": game}}
    index = {
        "name": method,
        "results": [entry | {"metrics": [{"type": "mean_reward", "value": score}]}],
    }
    tags = [game, "reinforcement-learning", "deep-reinforcement-learning"]
    # JSON is YAML too, and keeps any name as text.
    front = {"library_name": "joyride", "tags": tags, "model-index": [index]}
    protocol = [f"{len(scores)} whole games from reset", f"{rules.frame_skip} frames a step"]
    protocol += [f"sticky actions {rules.sticky:g}"] * (family(rules.game) != "gym")
    protocol.append(f"at most {rules.max_frames:,} frames")
    protocol.append(f"sampled at temperature {agent.player.temperature:g}")
    rows = {
        "score": f"mean {score}, median {result['median']:.2f}",
        "protocol": ", ".join(protocol),
        "training": f"{method}, seed {config.run.seed}, {spent}",
        "aids in training": ", ".join(agent.aids) or "none",
    }
    settings = flatten(config)
    own = dict.fromkeys(modules_in({name: settings[name] for name in PLAYED_WITH}))
    command = ["joyride", "play", "--checkpoint", shared.SCHEME + repo if repo else ".", "--json"]
    command += [word for module in own for word in ("--allow", module)]
    return "\n".join([
        "---", *(f"{key}: {json.dumps(value)}" for key, value in front.items()), "---", "",
        f"# {markdown(method)} on {markdown(game)}", "",
        f"A policy from Joyride {__version__}. `{SETTINGS}` has the settings of its run.", "",
        "| | |", "| --- | --- |",
        *(f"| {name} | {markdown(text)} |" for name, text in rows.items()), "",
        f"    {' '.join(shlex.join(command).split())}", "",
        *["It needs code of its author's, which is not in this repository.", ""] * bool(own),
    ])  # fmt: skip
