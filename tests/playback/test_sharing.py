import base64
import hashlib
import json
import threading

import imageio_ffmpeg
import pytest
from flask import Flask, request
from huggingface_hub import ModelCard, constants, hf_api
from werkzeug.serving import make_server

import joyride
from helpers import TINY
from joyride.cli import main


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in for the Hub on this machine. Yields its files, by repository and name."""
    app, repos, private = Flask(__name__), {}, {}

    @app.post("/api/repos/create")
    def create():
        name = f"{request.json['organization']}/{request.json['name']}"
        repos.setdefault(name, {})
        private.setdefault(name, request.json.get("visibility") == "private")
        return {"url": f"{request.host_url}{name}"}

    @app.post("/api/validate-yaml")
    def validate():
        return {}

    @app.get("/api/models/<owner>/<name>")
    def about(owner, name):
        repo = f"{owner}/{name}"
        files = [{"rfilename": file} for file in repos[repo]]
        return {"id": repo, "private": private[repo], "siblings": files}

    @app.post("/api/models/<owner>/<name>/preupload/main")
    def preupload(owner, name):
        plain = {"uploadMode": "regular", "shouldIgnore": False}
        return {"files": [{"path": file["path"]} | plain for file in request.json["files"]]}

    @app.post("/api/models/<owner>/<name>/commit/main")
    def commit(owner, name):
        for line in map(json.loads, request.data.splitlines()):
            if line["key"] == "file":
                file = line["value"]
                repos[f"{owner}/{name}"][file["path"]] = base64.b64decode(file["content"])
        return {"commitUrl": f"{request.host_url}{owner}/{name}/commit/1", "commitOid": "1"}

    @app.get("/<owner>/<name>/resolve/main/<file>")
    def resolve(owner, name, file):
        if (data := repos.get(f"{owner}/{name}", {}).get(file)) is None:
            return "", 404, {"X-Error-Code": "RepoNotFound"}
        digest = hashlib.sha1(data).hexdigest()
        return data, {"ETag": digest, "X-Repo-Commit": digest}

    server = make_server("127.0.0.1", 0, app)
    threading.Thread(target=server.serve_forever).start()
    address = f"http://127.0.0.1:{server.port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(hf_api.api, "endpoint", address)
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10)
    monkeypatch.setenv("HF_TOKEN", "for-the-stand-in")
    monkeypatch.chdir(tmp_path)
    yield repos
    server.shutdown()


def test_a_pushed_policy_plays_from_the_hub_as_its_card_says(hub, tmp_path, capsys):
    settings = {"game": "CartPole-v1", "steps": 200, "single_process": True} | TINY
    first = joyride.train(run_dir=tmp_path / "secret project", **settings)
    joyride.train(init=first, tag="secret", memory="none", **settings)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/notes.txt").write_text("mine")
    main(["push", "--repo=me/pole", "--episodes=3", "--folder=out"])
    files = hub["me/pole"]
    assert files.keys() == {
        "model.safetensors",
        "README.md",
        "replay.mp4",
        "scores.json",
        "settings.toml",
    }
    assert not any(b"secret" in data for data in files.values())
    capsys.readouterr()
    for checkpoint in ("latest", "hf://me/pole", "out"):
        main(["play", f"--checkpoint={checkpoint}", "--json", "--episodes=3"])
        assert (played := json.loads(capsys.readouterr().out)) == json.loads(files["scores.json"])
    card = ModelCard(files["README.md"].decode())
    assert card.data.eval_results[0].metric_value.startswith(f"{played['mean']:.2f} +/-")
    assert "3 whole games from reset" in card.text and "hf://me/pole" in card.text
    assert imageio_ffmpeg.count_frames_and_secs("out/replay.mp4")[0] > 5
    joyride.train(init="hf://me/pole", **settings)

    for flags, message in (
        (["--folder=out"], "exists"),
        (["--repo=me/pole"], "has a README.md"),
        (["--repo=me/pole", "--private", "--overwrite"], "is public"),
        (["--repo=pole"], "owner/name"),
    ):
        with pytest.raises(SystemExit, match=message):
            main(["push", *flags])
    main(["push", "--repo=me/hidden", "--private", "--episodes=1"])
    with pytest.raises(SystemExit, match="hf://me/nothing: 404"):
        main(["play", "--checkpoint=hf://me/nothing"])
