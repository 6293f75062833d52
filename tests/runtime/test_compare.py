import pytest
from PIL import Image

from joyride.runtime.cli import main


def write_run(folder, scores, **settings):
    folder.mkdir(parents=True)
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
        ["Pong", "ppo gamma=0.99", "2", "20k", "0:00:20", "14.6", "10.0 to 19.2", "100.0%"],
        ["Pong", "ppo gamma=0.5", "1", "1k", "0:00:01", "-20.7", "-20.7 to -20.7", "0.0%"],
        ["CartPole-v1", "ppo", "1", "1k", "0:00:01", "500.0", "500.0 to 500.0", ""],
    ]
    Image.open(tmp_path / "p.png").verify()
    with pytest.raises(SystemExit, match="no run in"):
        main(["compare", str(tmp_path / "nothing")])
