"""Train an agent, or search a game: `python train.py --game Pong`."""

import sys

if __name__ == "__main__":
    from joyride.cli import main

    main(["train", *sys.argv[1:]])
