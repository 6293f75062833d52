"""Gymnasium tasks and a console game beside Stable-Baselines3, with the same batches and passes."""

from .harness import START_UP, Options, peer, report, train

# The peer's games, then the batch, minibatch and epochs of both.
WORK = {
    "CartPole-v1": (64, 1024, 256, 8),
    "Pendulum-v1": (64, 1024, 256, 8),
    "Airstriker-Genesis-v0": (8, 1024, 256, 1),
}


def run(options: Options) -> None:
    for game, (games, *sizes) in WORK.items():
        theirs = peer(options, "sb3_other.py", game, games, *sizes, options.seconds / 2)
        report(f"{game}: Stable-Baselines3 PPO", theirs, theirs)
        same = dict(zip(("batch", "minibatch", "epochs"), sizes, strict=True))
        same_network = {"model": "nature"} if "Genesis" in game else {}
        ours = train(game=game, time=options.seconds / 2 + START_UP, **same, **same_network)
        report(f"{game}: Joyride", ours["steps_per_second"], theirs)
