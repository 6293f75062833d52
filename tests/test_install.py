import json
import os
import subprocess
import sys

from helpers import ROOT, TINY, TOYS, command


def test_the_installed_command_trains_and_plays_beside_a_users_own_modules(tmp_path):
    site, home = tmp_path / "site", tmp_path / "home"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT],
        check=True,
    )
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"bin", "joyride"}
    home.mkdir()
    for name in ("config", "envs"):
        (home / f"{name}.py").write_text("OURS = False")

    def joyride(name, **settings):
        env = os.environ | {"PYTHONPATH": str(site)}
        arguments = [site / "bin/joyride", name, *command("", **settings)[2:]]
        return subprocess.check_output(arguments, cwd=home, env=env, text=True)

    (home / "mine.py").write_text("from envs import OURS\nimport config\n" + TOYS.read_text())
    joyride("train", game="mine:Lock-v0", steps=200, actors=1, **TINY)
    assert len(json.loads(joyride("play", json=True, episodes=2, allow="mine"))["scores"]) == 2
    assert (site / "joyride/methods/preferences/labelling.html").exists()
