"""`train.py --render`: the actors' games in a window. Closing it leaves the run going."""

from ...methods.base import Phase, Run


class LiveView:
    def __init__(self, run: Run, phase: Phase) -> None:
        from .window import Window  # only runs that render load pygame

        assert run.actors.setup.screens
        self._screens, self._phase = run.actors.setup.screens.view(), phase
        self._window = Window(f"Joyride: {run.config.game.game}")

    def draw(self) -> None:
        if self._window.open:
            games = [
                (f"actor {actor}", screen)
                for actor, screens in enumerate(self._screens)
                for screen in screens
                if screen.any()
            ]
            if tiles := self._phase.pictures() + games:
                self._window.show_grid(tiles)
