"""Compare runs in a table and a plot: `python compare.py runs`."""

import sys

if __name__ == "__main__":
    from joyride.cli import main

    main(["compare", *sys.argv[1:]])
