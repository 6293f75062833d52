"""Numbers, times and text as they are shown."""

import re
from datetime import timedelta


def short(number: float) -> str:
    """950, 12.5k, 2.04M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.0f}"


def clock(seconds: float | None) -> str:
    return "?" if seconds is None else str(timedelta(seconds=round(seconds)))


def markdown(text: str) -> str:
    """As one line that shows as it is written, in a table too."""
    special = r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])"  # an underscore within a word is plain
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))
