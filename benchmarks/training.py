"""Joyride beside Stable-Baselines3 on the same work: Nature CNN, one pass, sticky actions."""

import subprocess
import sys
from pathlib import Path

import torch

from joyride.config import PRESETS, LearnerConfig

from .harness import ROOT, Options, bare_emulator, on_every_core, report, train

PEERS = Path(__file__).parent / "peers"
START_UP = 10  # seconds that Joyride is given on top, and that its rate leaves out


def peer_python() -> str:
    """The interpreter of the peer's own environment, made on first use."""
    home = ROOT / ".peers" / "sb3"
    if not (home / "done").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "-q", "-r", PEERS / "sb3.txt"], check=True)
        (home / "done").touch()
    return str(home / "bin/python")


def run(options: Options) -> None:
    python, on_gpu = options.peer_python or peer_python(), torch.cuda.is_available()
    minibatch = PRESETS["cuda"]["minibatch"] if on_gpu else LearnerConfig().minibatch
    for game in options.games:
        peers = {}
        for games in (128, 256) if on_gpu else (16, 64):
            arguments = [game, games, minibatch, options.seconds / 2]
            output = subprocess.check_output([python, PEERS / "sb3_ppo.py", *map(str, arguments)])
            peers[f"Stable-Baselines3 PPO, AtariVectorEnv of {games}"] = float(output.split()[-1])
        fastest = max(peers.values())
        for name, rate in peers.items():
            report(f"{game}: {name}", rate, fastest)
        for precision in ("auto", "float32"):
            same_work = {"model": "nature", "epochs": 1, "minibatch": minibatch, "adjust": False}
            seconds = options.seconds + START_UP
            result = train(game=game, method="ppo", precision=precision, time=seconds, **same_work)
            report(f"{game}: Joyride, precision {precision}", result["steps_per_second"], fastest)
        report(f"{game}: the bare emulator", on_every_core(bare_emulator, game, 5), fastest)
