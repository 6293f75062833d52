"""Python programs, forked from a process that has loaded torch, which takes seconds each time.

Each is a real process in a session of its own. The tests of the install, of sweeps and of a killed
rank start Python afresh, and so show that nothing depends on what is loaded here.
"""

import contextlib
import functools
import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil


@functools.cache
def server():
    """A connection to this file's `serve`, which ends when that closes."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen([sys.executable, __file__], stdin=theirs)
    return ours, process


class Program(psutil.Process):
    """`python *arguments`, with as much of `Popen` as the tests use. `with` kills what is left."""

    def __init__(
        self, arguments, stdout=sys.__stdout__, stderr=sys.__stderr__, cwd=".", env=os.environ
    ):
        request = json.dumps([list(map(str, arguments)), os.path.abspath(cwd), dict(env)])
        self._news, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            files = [file.fileno() for file in (theirs, stdout, stderr)]
            socket.send_fds(server()[0], [request.encode()], files)
        self.returncode = None
        super().__init__(int(self._news.recv(20)))

    def poll(self):
        with contextlib.suppress(psutil.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._news], [], [], timeout)[0]:
                raise psutil.TimeoutExpired(timeout)
            with self._news:
                self.returncode = int(self._news.recv(20))
        return self.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(psutil.Error):
            for child in self.children(recursive=True):
                child.kill()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()


def serve():
    """Returns only in a new program's process, with its arguments."""
    requests = socket.socket(fileno=0)
    while (received := socket.recv_fds(requests, 2**17, 3))[0]:
        request, (news, stdout, stderr), *_ = received
        if not os.fork():  # a parent for the program, to tell how it ended
            if pid := os.fork():
                report_end(pid, news)
            os.setsid()
            os.write(news, b"%d" % os.getpid())
            requests.detach()
            for number, file in enumerate((os.open(os.devnull, os.O_RDONLY), stdout, stderr)):
                os.dup2(file, number)
            arguments, cwd, env = json.loads(request)
            os.chdir(cwd)
            os.environ.clear()
            os.environ.update(env)
            return arguments
        for file in (news, stdout, stderr):
            os.close(file)
    os._exit(0)


def report_end(pid, news):
    """As with `Popen`, the process stays a zombie until the test has asked how it ended."""
    end = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    with contextlib.suppress(OSError):
        os.write(news, b"%d" % (end.si_status if end.si_code == os.CLD_EXITED else -end.si_status))
        os.read(news, 1)
    os.waitpid(pid, 0)
    os._exit(0)


def load():
    from joyride.config import GameConfig
    from joyride.envs import make_game
    from joyride.playback import playing  # noqa: F401
    from joyride.runtime import assembly  # noqa: F401

    make_game(GameConfig("Pong"), 0)  # numba loads the rest of itself at its first call
    gc.freeze()


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parent.parent)
    load()
    sys.argv = serve()
    sys.orig_argv[1:] = sys.argv
    sys.path[:1] = [os.path.dirname(os.path.abspath(sys.argv[0]))]
    sys.path[1:1] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    if sys.argv[0] == "-m":
        runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")
