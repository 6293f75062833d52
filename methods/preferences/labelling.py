"""A person as the teacher: a page on this machine that shows two clips and takes a verdict."""

import io
import itertools
import logging
import os
import secrets
import socket
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import flask
from werkzeug.serving import make_server

from ...config import UserError
from ...system.video import write_gif
from ..base import Run
from .labels import VERDICTS, Clip, Labels
from .modifier import PreferenceSettings, Teacher, labels_due

READY = 3  # pairs, so that the next is there at once
UNDOABLE = 20  # labels
LOOPBACK = "127.0.0.1"
ADDRESS = ".labelling"  # in the run's folder: the port and the secret


class Question(NamedTuple):
    number: int
    clips: list[Clip]
    gifs: list[bytes | None]


def _listen(memo: Path, port: int) -> tuple[socket.socket, str]:
    """At the address of the run's last launch if possible, so that an open tab carries on."""
    last = memo.read_text().split() if memo.exists() else []
    # Another site in the same browser can reach the port, but cannot know the secret.
    last_port, secret = last if len(last) == 2 else (0, secrets.token_urlsafe(12))
    try:
        listener = socket.create_server((LOOPBACK, port or int(last_port)))
    except OSError as error:
        if port:
            raise UserError(f"port {port} cannot be used: {error.strerror}.") from None
        listener = socket.create_server((LOOPBACK, 0))
    with open(memo, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        print(listener.getsockname()[1], secret, file=file)
    return listener, secret


class HumanTeacher(Teacher):
    def __init__(self, labels: Labels, settings: PreferenceSettings, run: Run) -> None:
        self._labels, self._total, self._run = labels, settings.labels, run
        self._wanted, self._waiting = labels_due(settings, 0), True
        self._questions: deque[Question] = deque()
        self._answered: deque[tuple[int, Question]] = deque(maxlen=UNDOABLE)  # with their labels
        # A tab from before a resume must not take a new question for the one that it shows.
        self._numbers = itertools.count(time.time_ns() // 1000)
        self._changed = threading.Condition()
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        listener, secret = _listen(run.folder / ADDRESS, settings.port)
        with listener:
            port = listener.getsockname()[1]
            self._server = make_server(
                LOOPBACK, port, self._app(secret), True, fd=listener.fileno()
            )
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        run.say(f"Compare clips at http://{LOOPBACK}:{port}/{secret}/")

    def room(self, wanted: int, waiting: bool) -> int:
        self._wanted, self._waiting = wanted, waiting
        return self._room()

    def _room(self) -> int:
        return min(READY, self._wanted - len(self._labels)) - len(self._questions)

    def ask(self, left: Clip, right: Clip) -> None:
        clips = [clip._replace(screens=None) for clip in (left, right)]
        question = Question(next(self._numbers), clips, [self._gif(left), self._gif(right)])
        with self._changed:
            self._questions.append(question)

    def _gif(self, clip: Clip) -> bytes:
        assert clip.screens is not None
        data = io.BytesIO()
        write_gif(data, clip.screens, self._run.spec.rate)
        return data.getvalue()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._room() > 0 or not self._short(), timeout=2)

    def _short(self) -> bool:
        return len(self._labels) < self._wanted

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _state(self) -> dict[str, Any]:
        with self._changed:
            return {
                "question": self._questions[0].number if self._questions else None,
                "given": len(self._labels),
                "wanted": self._wanted,
                "total": self._total,
                "waiting": self._waiting and self._short(),
                "game": self._run.config.game.game,
                "undoable": bool(self._answered),
            }

    def _clip(self, number: int, side: int) -> flask.Response:
        with self._changed:
            gifs = [gif for q in self._questions if q.number == number for gif in q.gifs]
        if side >= len(gifs):
            flask.abort(404)
        return flask.Response(gifs[side], mimetype="image/gif")

    def _label(self, number: int, verdict: str) -> dict[str, Any]:
        with self._changed:
            # A second tab, or a second click, may answer a question that is gone.
            if self._questions and self._questions[0].number == number:
                question = self._questions[0]
                label = self._labels.add("human", verdict, question.clips, question.gifs)
                self._answered.append((label, self._questions.popleft()))
                self._changed.notify_all()
            return self._state()

    def _undo(self) -> dict[str, Any]:
        with self._changed:
            if self._answered:
                self._labels.remove(self._answered[-1][0])
                self._questions.appendleft(self._answered.pop()[1])
            return self._state()

    def _app(self, secret: str) -> flask.Flask:
        app = flask.Flask(__name__, static_folder=None)
        app.config["TRUSTED_HOSTS"] = [LOOPBACK, "localhost"]
        page = Path(__file__).with_name("labelling.html").read_text()
        app.add_url_rule(f"/{secret}/", "page", lambda: page)
        app.get(f"/{secret}/state")(self._state)
        app.get(f"/{secret}/clip/<int:number>/<int:side>")(self._clip)
        app.post(f"/{secret}/label/<int:number>/<any({', '.join(VERDICTS)}):verdict>")(self._label)
        app.post(f"/{secret}/undo")(self._undo)

        @app.before_request
        def refuse_other_sites() -> None:
            if flask.request.origin not in (None, flask.request.host_url.rstrip("/")):
                flask.abort(403)

        return app
