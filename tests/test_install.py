import csv
import json
import os
import re
import subprocess
import sys

import pytest

from helpers import ROOT, TINY, TOYS, command


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT]
    subprocess.run(install, check=True)
    return site


def environment(site):
    return os.environ | {"PYTHONPATH": str(site), "PATH": f"{site}/bin:{os.environ['PATH']}"}


def test_the_installed_command_trains_and_plays_beside_a_users_own_modules(site, tmp_path):
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"bin", "joyride"}
    for name in ("config", "envs"):
        (tmp_path / f"{name}.py").write_text("OURS = False")

    def joyride(name, **settings):
        arguments = ["joyride", name, *command("", **settings)[2:]]
        return subprocess.check_output(arguments, cwd=tmp_path, env=environment(site), text=True)

    (tmp_path / "mine.py").write_text("from envs import OURS\nimport config\n" + TOYS.read_text())
    joyride("train", game="mine:Lock-v0", steps=200, actors=1, **TINY)
    assert len(json.loads(joyride("play", json=True, episodes=2, allow="mine"))["scores"]) == 2
    assert (site / "joyride/methods/preferences/labelling.html").exists()


def test_the_tutorial_runs_as_written_on_a_tiny_budget(site, tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    assert [kind for kind, _ in blocks] == ["python", "sh", "sh"]
    (tmp_path / "idea.py").write_text(blocks[0][1])
    script, count = re.subn(
        r"--seed \S+ --steps \S+", "--seed 0..1 --steps 1 --single-process", blocks[1][1]
    )
    assert count == 1
    subprocess.run(
        ["sh", "-ec", script + blocks[2][1]], cwd=tmp_path, env=environment(site), check=True
    )
    with (tmp_path / "idea.csv").open(newline="") as file:
        (row,) = (row for row in csv.DictReader(file) if "improvement" in row["statistic"])
    assert (row["settings"], row["runs"]) == ("idea.py:KLPenalty", "4")
    assert float(row["low"]) <= float(row["value"]) <= float(row["high"])
    assert r"\begin{tabular}" in (tmp_path / "idea.tex").read_text()
    assert (tmp_path / "idea.pdf").read_bytes().startswith(b"%PDF")
