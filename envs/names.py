"""From a game's name, as people type it, to its standard name and family."""

import difflib
import importlib
import re
import unicodedata
from functools import cache

from ale_py import roms

from ..config import UserError
from .plugins import Given, module_in

TWO_PLAYER_ONLY = {"combat", "joust", "maze_craze", "warlords"}
NICKNAMES = {"montezuma": "MontezumaRevenge", "montezumasrevenge": "MontezumaRevenge"}
CONSOLES = (
    "32x|arcade|atari2600|gameboy|gamegear|gbadvance|gbcolor|genesis|n64|nes|nintendods|pcengine|"
    "saturn|scd|sms|snes"
)


@cache
def rom_ids() -> dict[str, str]:
    """Every game's ROM by its name: {"MontezumaRevenge": "montezuma_revenge", ...}."""
    playable = sorted(set(roms.get_all_rom_ids()) - TWO_PLAYER_ONLY)
    return {rom.title().replace("_", ""): rom for rom in playable}


def family(game: str) -> str:
    if game in rom_ids():
        return "atari"
    on_console = re.search(rf"-({CONSOLES})(-v\d+)?$", game.lower()) and not module_in(game)
    return "retro" if on_console else "gym"


def game_name(typed: str) -> str:
    """The standard name of a game. An Atari id names the game only, not its protocol."""
    if module_in(typed):
        return typed if isinstance(typed, Given) else typed.strip()
    typed = unicodedata.normalize("NFKC", typed).strip()
    names = {name.lower(): name for name in rom_ids()} | NICKNAMES
    letters = _letters(re.sub(r"^ale/|(noframeskip|deterministic)?-v[045]$", "", typed.lower()))
    if letters in names:
        return names[letters]
    others = importlib.import_module(f".{family(typed)}", __package__).game_ids()
    # Without its version, an id means the newest.
    names = {_letters(re.sub(r"-v\d+$", "", id_)): id_ for id_ in sorted(others)} | names
    names |= {_letters(id_): id_ for id_ in others}
    if _letters(typed) in names:
        return names[_letters(typed)]
    nearest = dict.fromkeys(names[n] for n in difflib.get_close_matches(letters, names, 3, 0.4))
    hint = f" The nearest are: {', '.join(nearest)}." if nearest else ""
    raise UserError(f"There is no game called {typed!r}.{hint}")


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
