"""Run games x seeds x settings: `python sweep.py --game Pong Breakout --seed 0 1 2 --time 5m`."""

import sys

if __name__ == "__main__":
    from joyride.cli import main

    main(["sweep", *sys.argv[1:]])
