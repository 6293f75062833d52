"""Where a run came from: its command line, and the commit of the code that it was started in."""

import shlex
import subprocess
import sys
from typing import Any


def this_launch(steps: int) -> dict[str, Any]:
    return {"step": steps, "command": shlex.join(sys.orig_argv), "commit": _commit()}


def _commit() -> str | None:
    """Of the working directory. It ends in -dirty if a tracked file has been changed."""
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(describe, capture_output=True, text=True).stdout.strip() or None
    except FileNotFoundError:
        return None
