import os
import shutil
import signal
import subprocess

import pytest
import torch
from hypothesis import settings

from helpers import NO_DISPLAY, TINY, call
from joyride.methods import MODULES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # also under nohup

SEARCH = "joyride.methods.go_explore.search.search"
collect_ignore = [] if "go-explore" in MODULES else ["methods/go_explore"]


def pytest_runtest_setup(item):
    if item.get_closest_marker("go_explore") and collect_ignore:
        pytest.skip("go-explore has been removed")
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA")


@pytest.fixture(scope="session")
def pong(tmp_path_factory):
    """A finished run of real processes, in the default place under an awkward folder name."""
    home = tmp_path_factory.mktemp("mes expériences")
    settings = {"method": "ppo", "max_frames": 400, "log_every": 0.3, "clip_every": 1, "actors": 2}
    result = call("train.py", home, game="pong", steps="4k", **TINY, **settings)
    assert result.returncode == 0, result.stderr
    (run,) = (home / "runs").iterdir()
    (home / "stdout").write_text(result.stdout)
    return run


@pytest.fixture
def screen(tmp_path):
    """The environment of a virtual display, and the file that holds its picture."""
    if not shutil.which("Xvfb"):
        pytest.skip("no Xvfb")
    number, write_end = os.pipe()
    arguments = ["-displayfd", str(write_end), "-screen", "0", "1280x900x24", "-fbdir", tmp_path]
    server = subprocess.Popen(["Xvfb", *arguments], pass_fds=[write_end])
    os.close(write_end)
    with open(number) as reader:
        display = f":{reader.readline().strip()}"
    yield NO_DISPLAY | {"DISPLAY": display}, tmp_path / "Xvfb_screen0"
    server.terminate()
    server.wait()


@pytest.fixture
def one_process(monkeypatch):
    """For scoring a game that has been patched in, and that no other process would have."""
    monkeypatch.setattr("joyride.playback.agent.processes_for", lambda *_: 1)


@pytest.fixture(autouse=True)
def brief_searches(monkeypatch):
    """A search takes in whole jobs, so with long ones it overruns a small budget many times."""
    if not collect_ignore:
        monkeypatch.setattr(f"{SEARCH}.STATES", 40)
        monkeypatch.setattr(f"{SEARCH}.JOB_SIZE", 4)


@pytest.fixture
def unexamined(monkeypatch):
    """Whether a game restores, and what its bytes mean, take seconds to find out."""
    if not collect_ignore:
        monkeypatch.setattr("joyride.methods.go_explore.method.require_searchable", lambda _: None)
        monkeypatch.setattr(f"{SEARCH}.discover", lambda *_: None)
