import json
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from joyride.cli import main
from joyride.experiments.compare import _draw
from joyride.runtime.settings.trust import code_digest


def write_run(folder, scores, summary=None, **settings):
    folder.mkdir(parents=True)
    if summary:
        (folder / "summary.json").write_text(json.dumps({"versions": {"joyride": "1"}} | summary))
    lines = [f"{name} = {value!r}" for name, value in ({"method": "ppo"} | settings).items()]
    (folder / "config.toml").write_text("\n".join(lines))
    rows = [f"{n},{1000 * n},0,{score},9,\n" for n, score in enumerate(scores, 1)]
    (folder / "episodes.csv").write_text(
        "time,step,actor,score,length,rooms\n" + "".join(rows) + "99,9"
    )


def test_seeds_are_grouped_and_atari_scores_are_normalised(tmp_path, capsys):
    write_run(tmp_path / "runs/a", [-21] * 10 + [10] * 20, game="Pong", seed=1)
    write_run(tmp_path / "runs/b", [19.2] * 10, game="Pong", seed=2)
    write_run(tmp_path / "runs/c", [-20.7], game="Pong", gamma=0.5)
    write_run(tmp_path / "runs/d", [], game="Pong")
    write_run(tmp_path / "e", [500], game="CartPole-v1")
    main(
        [
            "compare",
            *(str(tmp_path / n) for n in ("runs", "runs/a", "e")),
            f"--plot={tmp_path}/p.png",
        ]
    )
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].endswith("d has finished no game, and is left out.")
    assert [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[3:6]] == [
        [
            "Pong",
            "ppo gamma=0.99",
            "2",
            "10k to 30k",
            "0:00:10 to 0:00:30",
            "14.6",
            "10.0 to 19.2",
            "100.0%",
        ],
        ["Pong", "ppo gamma=0.5", "1", "1k", "0:00:01", "-20.7", "-20.7 to -20.7", "0.0%"],
        ["CartPole-v1", "ppo", "1", "1k", "0:00:01", "500.0", "500.0 to 500.0", ""],
    ]
    Image.open(tmp_path / "p.png").verify()
    with pytest.raises(SystemExit, match="no run in"):
        main(["compare", str(tmp_path / "nothing")])


@pytest.fixture
def table(tmp_path, capsys):
    def rows():
        main(["compare", str(tmp_path), f"--plot={tmp_path}/p.png"])
        lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
        return [[cell.strip() for cell in line.split("|")[2:-1]] for line in lines[2:]]

    return rows


def test_only_whole_sticky_games_are_normalised_and_protocols_are_never_pooled(tmp_path, table):
    change = {"step": 5, "setting": "sticky", "from": 0.0, "to": 0.25}
    for name, settings in enumerate(
        [
            {},
            {"sticky": 0},
            {"max_frames": 500, "method": "a3c"},
            {"summary": {"changes": [change]}},
        ]
    ):
        write_run(tmp_path / str(name), [14.6], game="Pong", **settings)
    assert [(row[0], row[-1]) for row in table()] == [
        ("ppo max_frames=108000 sticky=0.25", "100.0%"),
        ("ppo max_frames=108000 sticky=0.0", ""),
        ("a3c max_frames=500 sticky=0.25", ""),
        ("ppo max_frames=108000 sticky=0.0, from step 5 0.25 version=1", ""),
    ]


def test_user_code_tells_runs_apart_a_backup_is_no_seed_and_steps_are_the_runs(tmp_path, table):
    for name, seed, code in (("a", 1, "aa"), ("b", 2, "aa"), ("c", 1, "bb")):
        summary = {"code": code, "steps": 50_000, "seconds": 70}
        write_run(tmp_path / name, [seed], summary, game="mine:Env-v0", seed=seed)
    shutil.copytree(tmp_path / "a", tmp_path / "a copy")
    assert [row[:4] for row in table()] == [
        ["ppo code=aa", "2", "50k", "0:01:10"],
        ["ppo code=bb", "1", "50k", "0:01:10"],
    ]


def test_the_digest_follows_a_users_module_and_what_it_imports(tmp_path):
    (tmp_path / "digested.py").write_text("import digested_helper")
    digests = set()
    for text in ("SCALE = 1", "SCALE = 2", "SCALE = 1"):
        (tmp_path / "digested_helper.py").write_text(text)
        digests.add(code_digest({"reward": (f"{tmp_path}/digested.py:Mine",)}))
    assert len(digests) == 2


def test_the_mean_has_no_cliff_where_a_seed_ends():
    axes = Figure().subplots()
    _draw(axes, [(np.array([0, 5]), np.array([9, 9])), (np.array([1, 10]), np.array([1, 1]))], "a")
    mean, *seeds = axes.lines
    assert set(mean.get_ydata()) == {5}
    assert [seed.get_xdata()[-1] for seed in seeds] == [5, 10]
