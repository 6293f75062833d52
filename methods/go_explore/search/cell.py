"""One entry of the archive."""

from dataclasses import dataclass

from ..routes import Route
from ..trail import Place, Trail


@dataclass(slots=True, eq=False)
class Cell:
    key: int
    state: bytes  # packed
    trail: Trail
    progress: float
    area: int
    place: Place | None
    route: Route
    seen: int = 0  # rollouts that passed through it
    chosen: int = 0
    fruitless: int = 0  # times chosen since it led to something new
    deaths: tuple[int, ...] | None = ()  # when its rollouts died, while all did so at one step
    ticket: int = 0  # its valid entry in the selection's queue; 0 for none

    @property
    def worth(self) -> float:
        return self.trail.worth_on(self.place.level if self.place else 0)
