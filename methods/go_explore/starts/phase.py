"""Search for a share of the budget, and learn for the rest from starts along the best route."""

from ..phase import SearchAndLearn
from .role import Lesson


class SearchAndStart(SearchAndLearn):
    def _end_search(self, spent: float) -> None:
        """With no route that scores, this is plain learning."""
        best = self.search.verify()
        self._teach(best.actions if best.score > 0 else b"")
        self._run.say(f"Training from starts along a route that reaches {best.score:,.0f}.")
        self._train(True)

    def _teach(self, actions: bytes) -> None:
        self._route = actions
        self._tell(Lesson(actions))
