"""From a game's name, as people type it, to its ROM."""

import difflib
import re
from functools import cache

from ale_py import roms

from ..config import UserError

TWO_PLAYER_ONLY = {"combat", "joust", "maze_craze", "warlords"}
NICKNAMES = {"montezuma": "MontezumaRevenge", "montezumasrevenge": "MontezumaRevenge"}


@cache
def rom_ids() -> dict[str, str]:
    """Every game's ROM by its name: {"MontezumaRevenge": "montezuma_revenge", ...}."""
    playable = sorted(set(roms.get_all_rom_ids()) - TWO_PLAYER_ONLY)
    return {rom.title().replace("_", ""): rom for rom in playable}


def game_name(typed: str) -> str:
    """The standard name of a game. A Gymnasium id names the game only, not its protocol."""
    names = {name.lower(): name for name in rom_ids()} | NICKNAMES
    bare = re.sub(r"^ale/|(noframeskip|deterministic)?-v\d+$", "", typed.strip().lower())
    letters = re.sub(r"[^a-z0-9]", "", bare)
    if letters in names:
        return names[letters]
    nearest = dict.fromkeys(names[n] for n in difflib.get_close_matches(letters, names, 3, 0.4))
    hint = f" The nearest are: {', '.join(nearest)}." if nearest else ""
    raise UserError(f"There is no game called {typed!r}.{hint}")
