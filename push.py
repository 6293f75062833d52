"""Share a policy: `python push.py --checkpoint latest --repo owner/name`."""

import sys

if __name__ == "__main__":
    from joyride.cli import main

    main(["push", *sys.argv[1:]])
