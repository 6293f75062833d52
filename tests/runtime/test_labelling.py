"""The labelling page of a real run, in a real browser."""

import contextlib
import io
import re
import shutil
import sqlite3

import psutil
import pytest
import torch
from PIL import Image

from helpers import Run, wait_for
from joyride.runtime import checkpoints


def stored(run):
    with contextlib.closing(sqlite3.connect(run.folder / "labels.db")) as db:
        return [verdict for (verdict,) in db.execute("SELECT verdict FROM labels")]


def reward_model(run):
    with contextlib.suppress(OSError):  # pruned while it was being read
        return checkpoints.load(checkpoints.find(run.folder))[1]["rewards"]["preferences"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")
def test_a_person_labels_and_the_reward_model_learns(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    settings = {"method": "preferences", "labels": 5, "upfront": 1, "actors": 1}
    with Run(tmp_path, **settings) as run, sync_playwright() as p:
        address = wait_for(lambda: re.search(r"http://\S+/", run.log.read_text()))[0]
        listening = [
            c.laddr.ip for c in run.process.net_connections() if c.status == psutil.CONN_LISTEN
        ]
        assert listening == ["127.0.0.1"]
        page = p.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        wait_for(lambda: checkpoints.latest(run.folder))
        untrained = wait_for(lambda: reward_model(run))

        def answer(act, given):
            expect(page.get_by_role("button", name="Tie")).to_be_enabled()
            act()
            expect(page.locator("#count")).to_have_text(f"{given} given, 5 wanted so far")
            assert len(stored(run)) == given  # before the page moved on

        answer(lambda: page.keyboard.press("ArrowLeft"), 1)
        expect(page.get_by_role("button", name="Tie")).to_be_enabled()
        second = page.get_by_alt_text("The left clip").get_attribute("src")
        with Image.open(io.BytesIO(page.request.get(address + second).body())) as gif:
            assert gif.info["loop"] == 0
            assert len(set(gif.convert("RGB").getpixel((3, 100)))) == 3  # not gray
        answer(lambda: page.keyboard.press("ArrowLeft"), 2)
        answer(lambda: page.keyboard.press("u"), 1)
        expect(page.get_by_alt_text("The left clip")).to_have_attribute("src", second)

        label = f"label/{second.split('/')[1]}/left"
        for status, url, headers in (
            (404, re.sub(r"[^/]+/$", "", address) + label, {}),
            (403, address + label, {"Origin": "http://elsewhere.example"}),
            (400, address + label, {"Host": "elsewhere.example"}),
        ):
            assert page.request.post(url, headers=headers).status == status

        answer(page.get_by_alt_text("The right clip").click, 2)
        answer(page.get_by_role("button", name="Tie").click, 3)
        answer(lambda: page.keyboard.press("ArrowDown"), 4)
        assert wait_for(lambda: reward_model(run))["steps"] == 0
        answer(lambda: page.keyboard.press("ArrowRight"), 5)
        expect(page.get_by_role("status")).to_contain_text("Enough for now")

        trained = wait_for(lambda: (m := reward_model(run)) and m["steps"] and m)
        assert not torch.equal(trained["model"]["last"], untrained["model"]["last"])
        run.wait_for_progress()  # with nobody labelling
        run.process.kill()
        expect(page.get_by_role("status")).to_contain_text("not answering")
    assert stored(run) == ["left", "right", "tie", "unsure", "right"]
