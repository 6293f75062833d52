"""Where a game shows its score, so that a reward model can be kept from seeing it."""

from ...envs.names import family

AT_THE_BOTTOM = {
    "Alien", "Amidar", "Asterix", "Atlantis", "Atlantis2", "BankHeist", "BattleZone", "Berzerk",
    "Centipede", "Crossbow", "Darkchambers", "Defender", "ElevatorAction", "Enduro", "Entombed",
    "Et", "HauntedHouse", "Hero", "Kangaroo", "Klax", "Krull", "LostLuggage", "MsPacman",
    "NameThisGame", "Pacman", "Riverraid", "SirLancelot", "Tutankham", "VideoCube",
}  # fmt: skip
ELSEWHERE = {
    "CrazyClimber": (0.24, 0.0),
    "KeystoneKapers": (0.21, 0.0),
    "LaserGates": (0.0, 0.56),
    "SpaceWar": (0.22, 0.0),
}


def score_bands(game: str) -> tuple[float, float]:
    """The shares of the screen's height, at the top and at the bottom, that hold the score."""
    if family(game) != "atari":
        return 0.17, 0.17
    return ELSEWHERE.get(game, (0.0, 0.25) if game in AT_THE_BOTTOM else (0.17, 0.0))
