"""`train.py --render`: the actors' games in a window. Closing it leaves the run going."""

from .method import Method, Setup


class LiveView:
    def __init__(self, setup: Setup, method: Method) -> None:
        from .window import Window  # only runs that render load pygame

        assert setup.brief.screens
        self._screens, self._method = setup.brief.screens.view(), method
        self._window = Window(f"Joyride: {setup.config.game.game}")

    def draw(self) -> None:
        if self._window.open:
            games = [
                (f"actor {actor}", screen)
                for actor, screens in enumerate(self._screens)
                for screen in screens
                if screen.any()
            ]
            if tiles := self._method.pictures() + games:
                self._window.show_grid(tiles)
