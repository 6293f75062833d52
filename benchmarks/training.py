"""Joyride beside Stable-Baselines3 on the same work: Nature CNN, one pass, sticky actions."""

import torch

from joyride.actors.actor import GROUPS
from joyride.config import PRESETS, LearnerConfig
from joyride.system.machine import usable_cores

from .harness import START_UP, VECTORS, Options, bare_emulator, on_every_core, peer, report, train


def run(options: Options) -> None:
    on_gpu = torch.cuda.is_available()
    minibatch = PRESETS["cuda"]["minibatch"] if on_gpu else LearnerConfig().minibatch
    games = 256 if on_gpu else 64
    for game in options.games:
        peers = {
            kind: peer(options, "sb3_ppo.py", kind, game, games, minibatch, options.seconds / 2)
            for kind in VECTORS
        }
        fastest = max(peers.values())
        for kind, rate in peers.items():
            report(f"{game}: Stable-Baselines3 PPO over {kind}", rate, fastest)
        for precision in ("auto", "float32"):
            same_work = {"model": "nature", "epochs": 1, "minibatch": minibatch, "adjust": False}
            if not on_gpu:
                same_work["group_size"] = max(1, games // GROUPS // usable_cores())
            seconds = options.seconds + START_UP
            result = train(game=game, method="ppo", precision=precision, time=seconds, **same_work)
            report(f"{game}: Joyride, precision {precision}", result["steps_per_second"], fastest)
        report(f"{game}: the bare emulator", on_every_core(bare_emulator, game, 2), fastest)
