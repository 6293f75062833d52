import csv
import json
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy import stats

from joyride.cli import main
from joyride.envs.baselines import ATARI_5, RANDOM_AND_HUMAN
from joyride.experiments.estimates import Sample
from joyride.experiments.plots import draw_curves
from joyride.runtime.settings.code_digest import code_digest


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
        ["CartPole-v1", "ppo gamma=0.99", "1", "1k", "0:00:01", "500.0", "500.0 to 500.0", ""],
    ]
    Image.open(tmp_path / "p.png").verify()
    with pytest.raises(SystemExit, match="no run in"):
        main(["compare", str(tmp_path / "nothing")])


@pytest.fixture
def table(tmp_path, capsys):
    def rows():
        main(["compare", str(tmp_path), f"--plot={tmp_path}/p.png"])
        first = capsys.readouterr().out.partition("|\n\n")[0] + "|"
        lines = [line for line in first.splitlines() if line.startswith("|")]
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
    curves = [(np.array([0, 5]), np.array([9, 9])), (np.array([1, 10]), np.array([1, 1]))]
    draw_curves(axes, curves, "C0")
    assert set(axes.lines[0].get_ydata()) == {5}
    assert [seed[-1, 0] for seed in axes.collections[0].get_segments()] == [5, 10]


def evaluated(score, cut=0):
    return {"finished": True, "score": score, "evaluations": [{"cut": cut}]}


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_estimates_are_those_of_their_definitions(tmp_path, capsys):
    scores = np.random.default_rng(0).gamma(2, size=(2, 5, 5)).round(1)  # settings, games, seeds
    for (setting, game, seed), share in np.ndenumerate(scores):
        random, human = RANDOM_AND_HUMAN[name := list(ATARI_5)[game]]
        summary, folder = evaluated(random + share * (human - random)), f"{setting}{game}{seed}"
        write_run(tmp_path / folder, [0], summary, game=name, seed=seed, epochs=1 + setting)
    outputs = [
        f"--table={tmp_path}/t.csv",
        f"--plot={tmp_path}/a.pdf",
        f"--profiles={tmp_path}/b.svg",
    ]
    main(["compare", str(tmp_path), "--baseline=epochs=2", *outputs])
    rows = [row for row in read_csv(tmp_path / "t.csv") if row["game"] == "all"]
    iqm, better, five = ([float(r[k]) for k in ("value", "low", "high")] for r in rows[:3])
    assert iqm[0] == pytest.approx(stats.trim_mean(scores[0].ravel(), 0.25))
    interval = stats.bootstrap(
        scores[0], lambda *games: stats.trim_mean(np.concatenate(games), 0.25),
        n_resamples=2000, method="percentile", rng=0,
    ).confidence_interval  # fmt: skip
    assert iqm[1:] == pytest.approx([*interval], abs=0.05)
    assert better[0] == pytest.approx(stats.mannwhitneyu(*scores, axis=1).statistic.mean() / 25)
    assert better[1] < better[0] < better[2]
    logs = np.log1p(100 * scores[0].mean(1)) @ list(ATARI_5.values())
    assert five[0] == pytest.approx(np.expm1(logs))
    assert "Improvement is over ppo epochs=2." in capsys.readouterr().out
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert "Performance profile" in (tmp_path / "b.svg").read_text()


def test_a_game_weighs_the_same_however_many_runs_it_has():
    sample = Sample({"a": [0.0] * 9, "b": [1.0, 1.0, 1.0]}, np.random.default_rng(0))
    assert sample.iqm().value == pytest.approx(0.5)
    assert sample.profile(np.array([-1, 0, 1])).value == pytest.approx([1, 0.5, 0])


def test_evaluations_and_training_games_are_never_pooled(tmp_path, table):
    write_run(tmp_path / "a", [1], evaluated(14.6, cut=2), game="Pong", seed=1, sticky=0)
    write_run(tmp_path / "b", [], evaluated(14.6), game="Pong", seed=2, sticky=0)
    write_run(tmp_path / "c", [3], {"score": 3}, game="Pong", seed=3, sticky=0)
    assert [(row[0], row[1], row[4], row[-1]) for row in table()] == [
        ("ppo", "2", "14.6", "100.0%"),
        ("ppo scored=training games", "1", "3.00", ""),
    ]


def test_what_users_have_named_stays_text(tmp_path, capsys):
    game, tag = "=cmd:My_Env-v0", "<b>50% & $x$ | y [é]"
    for seed, tags in enumerate([[], [tag]]):
        write_run(tmp_path / str(seed), [1], evaluated(seed), game=game, tag=tags, seed=seed)
    tables = [f"--table={tmp_path}/t.{kind}" for kind in ("md", "csv", "tex")]
    main(["compare", str(tmp_path), f"--plot={tmp_path}/p.svg", *tables])
    assert r"\<b\>50% \& \$x\$ \| y \[é\]" in (tmp_path / "t.md").read_text()
    latex = (tmp_path / "t.tex").read_text()
    assert r"=cmd:My\_Env-v0 & ppo tag=\textless{}b\textgreater{}50\% \& \$x\$" in latex
    assert read_csv(tmp_path / "t.csv")[0]["game"] == f"'{game}"
    with pytest.raises(SystemExit, match="No run has the tag other"):
        main(["compare", str(tmp_path), "--tag=other"])
    with pytest.raises(SystemExit, match="exists"):
        main(["compare", str(tmp_path), *tables])
