"""Watch, score, record or export what a run found: `python play.py --checkpoint latest`."""

import sys

if __name__ == "__main__":
    from joyride.cli import main

    main(["play", *sys.argv[1:]])
