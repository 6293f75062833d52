"""What people look at: the windows, on a virtual screen, and TensorBoard, in a browser."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from warm import Program

from helpers import NO_DISPLAY, TINY, command, wait_for

PONG_COURT, CHOSEN_BAR = (144, 72, 17), (0xF2, 0xA3, 0x3C)


def pixels_of(colour, picture):
    data = np.frombuffer(picture.read_bytes()[-1280 * 900 * 4 :], np.uint8).reshape(-1, 4)
    return (data[:, 2::-1] == colour).all(1).sum()


@pytest.mark.parametrize("script", ["train.py", "play.py"])
def test_render_shows_the_game_in_a_window(script, pong, screen, tmp_path):
    env, picture = screen
    settings = {"checkpoint": pong} if script == "play.py" else {"game": "Pong", **TINY}
    with Program(command(script, render=True, **settings)[1:], cwd=tmp_path, env=env):
        wait_for(lambda: pixels_of(PONG_COURT, picture) > 80_000)  # in training, several games
        if script == "play.py":
            wait_for(lambda: pixels_of(CHOSEN_BAR, picture))


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")
def test_tensorboard_shows_the_dashboard(pong):
    from playwright.sync_api import sync_playwright

    serve = [sys.executable, "-m", "tensorboard.main", "--logdir", pong, "--host=127.0.0.1"]
    serve += ["--port=0", "--load_fast=false"]
    env = NO_DISPLAY | {"PYTHONWARNINGS": ""}  # its server uses a deprecated library of its own
    with (
        subprocess.Popen(serve, stderr=subprocess.PIPE, text=True, env=env) as server,
        sync_playwright() as p,
    ):
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in server.stderr)
            address = next(match[0] for match in found if match)
            page = p.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(address + "#custom_scalars")
            page.get_by_text("Policy lag (updates)").first.wait_for(timeout=90_000)
            tags = page.request.get(address + "data/plugin/scalars/tags").json()["."]
            assert {"game/score", "learner/explained_variance", "workers/actors"} <= set(tags)
        finally:
            server.terminate()
