"""Other games, and memory, beside Stable-Baselines3 with the same batches and passes."""

from .harness import START_UP, Options, peer, report, train

# The game and the memory; the peer's games; the batch, minibatch and epochs of both.
WORK = [
    ("CartPole-v1", "none", 64, 1024, 256, 8),
    ("CartPole-v1", "lstm", 64, 1024, 256, 8),
    ("Pendulum-v1", "none", 64, 1024, 256, 8),
    ("Airstriker-Genesis-v0", "none", 8, 1024, 256, 1),
]


def run(options: Options) -> None:
    for game, memory, games, *sizes in WORK:
        name = game if memory == "none" else f"{game} with {memory}"
        theirs = peer(options, "sb3_other.py", game, memory, games, *sizes, options.seconds / 2)
        report(f"{name}: Stable-Baselines3 PPO", theirs, theirs)
        same = dict(zip(("batch", "minibatch", "epochs"), sizes, strict=True))
        same |= {"method": "ppo", "optimizer": "adam"}
        same_network = {"model": "nature"} if "Genesis" in game else {"unroll": sizes[0] // games}
        seconds = options.seconds / 2 + START_UP
        ours = train(game=game, memory=memory, time=seconds, **same, **same_network)
        report(f"{name}: Joyride", ours["steps_per_second"], theirs)
